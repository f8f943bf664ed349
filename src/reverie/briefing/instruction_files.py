"""What an agent's instruction files say already, so that its briefing need not."""

import re
import zlib
from contextlib import suppress
from pathlib import Path

from reverie.briefing.later_words import add_later_words
from reverie.briefing.lines import NOTES, Line, Request
from reverie.text.gists import prose_sentences
from reverie.text.lazy_patterns import lazy_pattern

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
MOST_KEYS = 5000

_READ_BYTES = 100_000
_COMMENT = lazy_pattern(r"<!--.*?-->", re.DOTALL)
_CODE = lazy_pattern(r"`([^`\n]+)`|^\s*\$? ?([^#\n]+)")


def said_in_files(root: Path) -> list[int]:
    """A key for each sentence and command. A laptop sends its server these, and not the files."""
    keys: set[int] = set()
    for name in INSTRUCTION_FILES:
        with suppress(OSError):
            if (root / name).is_file():
                with (root / name).open(encoding="utf-8", errors="replace") as file:
                    lines = _COMMENT.sub("", file.read(_READ_BYTES)).splitlines()
                keys.update(_key(sentence) for line in lines for sentence in prose_sentences(line))
                keys.update(_key(code) for line in lines for found in _CODE.findall(line) for code in found if code)
    return sorted(keys)[:MOST_KEYS]


def is_said(request: Request, text: str) -> bool:
    keys = [_key(sentence) for sentence in prose_sentences(text)] if request.already_said else []
    return bool(keys) and request.already_said.issuperset(keys)


def without_repeats(request: Request, lines: list[Line]) -> list[Line]:
    """No agent reads all of these files, so one line says where the rest is."""
    said = [line for line in lines if line.node and is_said(request, line.text)]
    add_later_words(request, said)  # The file does not know that the user has changed their mind since.
    needless = {id(line) for line in said if not line.later and "no longer" not in " ".join(line.labels)}
    kept = [line for line in lines if id(line) not in needless]
    if repeated := len(needless):
        kept.insert(0, Line(NOTES, f"AGENTS.md, CLAUDE.md or GEMINI.md has {repeated} more, not repeated here."))
    return kept


def _key(sentence: str) -> int:
    return zlib.crc32(re.sub(r"[\W_]+", "", sentence.casefold()).encode(errors="replace"))
