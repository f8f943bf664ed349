"""The marked block that Reverie keeps in an agent's instruction file."""

import re

from reverie.text.lazy_patterns import lazy_pattern

START = "<!-- reverie:rules:start (`reverie export --format rules` rewrites this block) -->"
END = "<!-- reverie:rules:end -->"

_START = lazy_pattern(r"^<!-- reverie:rules:start.*-->", re.MULTILINE)
_END = lazy_pattern(f"^{END}", re.MULTILINE)


def with_block(document: str, body: str) -> str:
    """The document with a new block in place of the old, or at its end. Raises ValueError if the marks do not pair."""
    newline = "\r\n" if "\r\n" in document else "\n"
    block = f"{START}\n{body}\n{END}".replace("\n", newline)
    starts, ends = list(_START.finditer(document)), list(_END.finditer(document))
    if not starts and not ends:
        final_newlines = document[len(document.rstrip("\r\n")) :].count("\n")
        gap = newline * max(2 - final_newlines, 0) if document else ""  # A blank line goes before the block.
        return f"{document}{gap}{block}{newline}"
    if len(starts) != 1 or len(ends) != 1 or ends[0].start() < starts[0].start():
        raise ValueError("it must have one `reverie:rules:start` mark, and one `reverie:rules:end` mark after it")
    return document[: starts[0].start()] + block + document[ends[0].end() :]


def without_block(document: str) -> str:
    """What Reverie wrote must not come back to it as a note."""
    start = _START.search(document)
    end = start and _END.search(document, start.end())
    return document[: start.start()] + document[end.end() :] if start and end else document
