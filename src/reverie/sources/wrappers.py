"""Blocks that are wrapped whole in a tag. Harnesses add new ones in every release, so no list of names would do."""

import re
from itertools import islice

from reverie.text.lazy_patterns import lazy_pattern

_TAG = r"<([A-Za-z][\w:.-]{0,80})(?:\s[^<>]{0,2000})?>"
_OPENING = lazy_pattern(rf"^[ \t]*{_TAG}", re.MULTILINE)
_NEXT_OPENING = lazy_pattern(rf"\s*{_TAG}")
_MOST_BLOCKS = 200  # Each costs a pass over the text at worst.
_LINE_END = lazy_pattern(r"[ \t]*(?:\r?\n|\Z)")


def is_wrapped(text: str) -> bool:
    """Whether the text is nothing but such blocks."""
    if not text.endswith(">"):
        return False
    place = 0
    for _ in range(_MOST_BLOCKS):
        opening = _NEXT_OPENING.match(text, place)
        end = opening and _end_of(text, opening)
        if not end or end == len(text):
            return bool(end)
        place = end
    return False


def without_wrapped_blocks(text: str) -> str:
    """The text without the blocks that a harness put on lines of their own around it.

    Beside a person's words, only a name with a hyphen or an underscore counts, since people paste HTML and XML.
    """
    if "</" not in text:
        return text
    kept, start, unclosed = [], 0, set()
    fences, counted = 0, 0
    for opening in islice(_OPENING.finditer(text), _MOST_BLOCKS):
        name = opening[1]
        if opening.start() < start or name in unclosed or not ("_" in name or "-" in name):
            continue
        fences += text.count("```", max(counted, start), opening.start())
        counted = opening.start()
        if fences % 2:
            continue
        end = _end_of(text, opening)
        if end is None or not _LINE_END.match(text, end):
            unclosed.add(name)
            continue
        kept.append(text[start : opening.start()])
        start = end
    rest = "".join([*kept, text[start:]]).strip()
    return "" if is_wrapped(rest) else rest


def _end_of(text: str, opening: re.Match[str]) -> int | None:
    """Where the block closes. If tags of its name do not balance, that is at the last closing one."""
    depth, end = 1, None
    for tag in re.compile(rf"<(/?){re.escape(opening[1])}(?:>|\s)").finditer(text, opening.end()):
        depth += -1 if tag[1] else 1
        end = tag.end() if tag[1] else end
        if depth == 0:
            break
    return end
