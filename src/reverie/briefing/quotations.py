"""Handing remembered text to an agent as data."""

import re

from reverie.sources.injected import OWN_TAG
from reverie.text.lazy_patterns import lazy_pattern

_INVISIBLE = lazy_pattern("[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u2028-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")
# Any closing tag, and opening tags of the kind that agents' harnesses use. `Vec<T>` and `a < b` stay readable.
_TAG_START = lazy_pattern(r"[<＜](?=\s{0,20}(?:/|system|[a-z]{1,40}[-_]))", re.IGNORECASE)


def quoted(text: str) -> str:
    """The text inside Reverie's tag, which it cannot close. Whatever is in that tag is never indexed or digested."""
    return f"<{OWN_TAG}>\n{inert(text)}\n</{OWN_TAG}>"


def inert(text: str) -> str:
    """The text without tags and hidden characters."""
    return _TAG_START.sub("&lt;", _INVISIBLE.sub("", text))
