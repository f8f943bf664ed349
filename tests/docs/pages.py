"""The manual's pages, and the examples in them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.M | re.S)
_COMMAND = re.compile(r"^.*<<'(\w+)'\n(?s:.*?)^\1$|^(?:.*\\\n)*.+", re.M)  # With its here-document or further lines.


class Command(NamedTuple):
    line: str
    shown: list[str]  # The output that the page gives.


def fenced(page):
    """(language, text) of each block."""
    return _BLOCK.findall((ROOT / page).read_text("utf-8"))


def blocks(page, language):
    return [text for its_language, text in fenced(page) if its_language == language]


def spans(page):
    """The code that stands within sentences and tables."""
    prose = _BLOCK.sub("", page.read_text("utf-8"))
    return [" ".join(span.split()).replace("\\|", "|") for span in re.findall("`([^`]+)`", prose)]


def commands(block):
    """In a block with prompts, the other lines are output. In one without, every line is a command."""
    found, has_prompts = [], block.startswith("$ ")
    for line in (match[0] for match in _COMMAND.finditer(block)):
        if has_prompts and not line.startswith("$ "):
            found[-1].shown.append(line)
        else:
            found.append(Command(line.removeprefix("$ "), []))
    return found
