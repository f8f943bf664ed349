"""The gist of a message, in its own words."""

import re
from collections.abc import Callable, Iterator

from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.markdown import Line, read_lines, without_bold
from reverie.text.sentences import sentences

_READ_CHARACTERS = 6000
_STOPS = tuple(".!?:;。")
# What Markdown takes for prose, but is a stray row, a ruled line, a lone tag or a line of JSON.
_NOT_PROSE = lazy_pattern(r"""(?:\||`?[-=*_─]{3}|</?\w[^>]*>\s*$|`?★|[\[\]{}, ]+$|[\[{ ]*"[^"]*"\s*(?::|,$))""")
_ASIDE = lazy_pattern(r"^`?★.*?(?:^`?─{3}[^\n]*|\Z)", re.DOTALL | re.MULTILINE)  # Claude Code's explanatory style.
_NEXT_STEP = lazy_pattern(
    r"^(?:\w+[,!] |(?:now|first|next) )?(?:let me|let's|I'll now|now I(?:'ll| need| have))\b", re.I
)
_UNFINISHED = lazy_pattern(r"\b(?:be|is|are|was|were|at|to|by|with|from|like|this|these|following|run|includes?)$")
_FEWEST_WORDS = 5
_FILLER = lazy_pattern(
    r"(?:(?:all )?done|perfect|great|excellent|good|ok(?:ay)?|sure|you're (?:absolutely )?right)\W*$"
    r"|here(?:'s| is| are) (?:a |the |my |what)[^.:]{0,60}[.:]$",
    re.IGNORECASE,
)


def prose_sentences(text: str) -> Iterator[str]:
    """A message's sentences, without its code, tables, headings and list marks."""
    for line in _lines(text):
        yield from _sentences_in(line)


def gist(text: str, longest: int, wanted: Callable[[str], bool] = bool) -> str:
    """As many of the first wanted sentences as fit."""
    taken: list[str] = []
    for sentence in (sentence for line in _lines(text) for sentence in _sentences_in(line) or [""]):
        if not sentence or not wanted(sentence):
            _close_lead_in(taken)
        elif not _FILLER.match(sentence):
            has_said = any(not earlier.endswith(":") for earlier in taken)
            if has_said and sum(len(earlier) + 1 for earlier in taken) + len(sentence) > longest:
                break
            taken.append(" ".join(sentence.split()))
    if len(taken) > 1:
        _close_lead_in(taken)
    joined = "".join(sentence + (" " if sentence.endswith(_STOPS) else "; ") for sentence in taken)
    return clipped(joined.rstrip("; :"), longest)


def report(reply: str, longest: int, wanted: Callable[[str], bool] = bool) -> str:
    """The gist of what an agent says that it did or found, without its asides and what it is about to do."""
    return gist(_ASIDE.sub("", reply), longest, lambda sentence: wanted(sentence) and not _NEXT_STEP.match(sentence))


def _close_lead_in(taken: list[str]) -> None:
    """What a last sentence led in to is left out, so it stays only if it says something by itself."""
    while taken and taken[-1].endswith(":"):
        lead_in = taken.pop().removesuffix(":")
        if len(lead_in.split()) >= _FEWEST_WORDS and not _UNFINISHED.search(lead_in):
            taken.append(f"{lead_in}.")


def _lines(text: str) -> list[Line]:
    return [line for line in read_lines(text[:_READ_CHARACTERS]) if line.written.strip()]


def _sentences_in(line: Line) -> list[str]:
    if line.kind != "prose" or _NOT_PROSE.match(line.text):
        return []
    # A backslash is how a new line is typed in some terminals.
    return sentences(without_bold(line.text).removesuffix("\\"))


def clipped(text: str, longest: int) -> str:
    """One line of whole words. Remembered text on one line cannot pass for a heading or for another's line."""
    line = " ".join(text.split())
    return line if len(line) <= longest else f"{line[:longest].rsplit(' ', 1)[0]} …"
