"""The pieces that secrets' patterns are built from. Each matches plain text, and the same text inside JSON."""

from typing import Any, NamedTuple

import re2

QUOTE = r"""(?:\\*["'`])"""
SPACE = r"(?:[ \t]|\\+t)"
BREAK = r"(?:\r?\n|(?:\\+r)?\\+n)"


class Found(NamedTuple):
    """Where a secret lies in a text."""

    start: int
    end: int
    kind: str


def compiled(pattern: str, *, captures: bool = True) -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # Match bytes, valid or not.
    options.max_mem = 24 << 20
    options.never_capture = not captures
    return re2.compile(pattern.encode(), options)
