"""The characters that JSON can spell and a database cannot hold."""

import re

from reverie.text.lazy_patterns import lazy_pattern

SUSPECT_ESCAPE = r"\\u(?:0000|[dD][89a-fA-F])"
_SUSPECT_ESCAPE = lazy_pattern(SUSPECT_ESCAPE.encode())
_ESCAPE = lazy_pattern(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..|\\u0000)", re.IGNORECASE)


def storable(record: bytes) -> bytes:
    """The record with NULs and unpaired surrogates replaced: JSON allows them, and databases do not."""
    if not _SUSPECT_ESCAPE.search(record):
        return record
    return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], record)
