"""The gist of a message, in its own words."""

import re
from collections.abc import Callable, Iterator

from reverie.text.sentences import sentences

_READ_CHARACTERS = 6000
_FENCED = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.DOTALL | re.MULTILINE)
_NOT_PROSE = re.compile(r"\s*(?:[#|>]|[-=*_─]{3}|</?\w[^>]*>\s*$|`?★)")
_LIST_MARK = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+(?:\[[ xX]\]\s+)?")
_FILLER = re.compile(
    r"(?:(?:all )?done|perfect|great|excellent|good|ok(?:ay)?|sure|you're (?:absolutely )?right)\W*$"
    r"|here(?:'s| is| are) (?:a |the |my |what)[^.:]{0,60}[.:]$",
    re.IGNORECASE,
)


def prose_sentences(text: str) -> Iterator[str]:
    """A message's sentences, without its code, tables, headings and list marks."""
    for line in _FENCED.sub("", text[:_READ_CHARACTERS]).splitlines():
        if line.strip() and not _NOT_PROSE.match(line):
            mark = _LIST_MARK.match(line)
            yield from sentences(line[mark.end() if mark else 0 :].replace("**", ""))


def gist(text: str, longest: int, wanted: Callable[[str], bool] = bool) -> str:
    """As many of the first wanted sentences as fit."""
    found = ""
    for sentence in prose_sentences(text):
        if _FILLER.match(sentence) or not wanted(sentence):
            continue
        if found and len(found) + len(sentence) >= longest:
            break
        found += (" " if found.endswith(tuple(".!?:;。")) or not found else "; ") + " ".join(sentence.split())
    return clipped(found, longest).rstrip(":")


def clipped(text: str, longest: int) -> str:
    """One line of whole words."""
    line = " ".join(text.split())
    return line if len(line) <= longest else f"{line[:longest].rsplit(' ', 1)[0]} …"
