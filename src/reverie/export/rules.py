"""The rules and decisions that hold, as a block of an agent's instruction file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from reverie.briefing.lines import DECISIONS, RULES, BriefingLine
from reverie.briefing.quotations import inert
from reverie.errors import ReverieError
from reverie.files import replace_file
from reverie.text.rules_block import with_block

_FILE_IMPORT = re.compile(r"(`[^`]*`)|(?<!\S)(@[^\s`]+)")


def rules_text(lines: Sequence[BriefingLine]) -> str:
    """An agent obeys its instruction file, so only the user's own word goes in, and only while nothing contests it."""
    groups: dict[str, list[str]] = {"Rules": [], "Decisions": [], "Rejected approaches": []}
    for line in lines:
        labels = line.source.split(", ")
        is_contested = line.later or "disputed" in labels or "no longer in the code" in line.source
        if line.node and "user said" in labels and not is_contested and "unmerged branch" not in line.source:
            if line.section == RULES.heading:
                groups["Rules"].append(line.text)
            elif line.section == DECISIONS.heading:
                groups["Rejected approaches" if "rejected" in labels else "Decisions"].append(line.text)
    # The order is not the briefing's, which changes daily and would fill the file's history with noise.
    listed = {heading: "\n".join(f"- {_plain(text)}" for text in sorted(texts)) for heading, texts in groups.items()}
    return "\n\n".join(f"## {heading}\n\n{items}" for heading, items in listed.items() if items)


def update_file(path: Path, body: str) -> None:
    """The rest of the file, its mode and any link to it stay as they are."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ReverieError("invalid_argument", f"{path} is not a file.")
    before = target.read_bytes().decode(errors="surrogateescape") if target.exists() else ""
    try:
        after = with_block(before, body)
    except ValueError as error:
        raise ReverieError("conflict", f"{path} was left as it is: {error}.") from None
    if after == before:
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    target.touch()
    replace_file(target, after.encode(errors="surrogateescape"), keep_mode=True)


def _plain(text: str) -> str:
    """Escape text, so that it cannot end the block, open a comment, or make an agent read the file after an @."""
    return _FILE_IMPORT.sub(lambda found: found[1] or f"`{found[2]}`", inert(text).replace("<!--", "&lt;!--"))
