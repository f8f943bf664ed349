"""The files that a call changed, and the lines that it wrote there."""

import posixpath
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.calls.shell import Command, git_action, unquoted
from reverie.work.calls.tools import first_text, path_in

_NEW_TEXT = (
    "new_string",
    "newString",
    "new_str",
    "newText",
    "new_text",
    "replace",
    "content",
    "contents",
    "file_text",
    "new_source",
    "code_edit",
    "text",
    "CodeContent",
)
_OLD_TEXT = ("old_string", "oldString", "old_str", "oldText", "old_text", "search")
_PATCHED_FILE = lazy_pattern(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)|\+\+\+ b/(.+)")
_REPLACEMENT = lazy_pattern(r"^[<-]{5,} SEARCH\n(.*?)^={5,}\n(.*?)^[>+]{5,} REPLACE", re.DOTALL | re.MULTILINE)
_LAYOUT = lazy_pattern(r"[\s;,'\"]+")
_MOST_LINES = 4000


class Edit(NamedTuple):
    path: str
    written: list[str]


def line_key(line: str) -> int | None:
    """A line's identity, whatever a formatter does to its spaces, quotes and semicolons. A blank line has none."""
    bare = _LAYOUT.sub("", line)
    return zlib.crc32(bare.encode(errors="replace")) if bare else None


def pack_lines(lines: Iterable[str]) -> bytes:
    keys = list(dict.fromkeys(filter(None, map(line_key, lines))))[:_MOST_LINES]
    return struct.pack(f"<{len(keys)}I", *keys)


def unpack_lines(packed: bytes) -> set[int]:
    return set(struct.unpack(f"<{len(packed) // 4}I", packed))


def edits_by_tool(arguments: dict[str, Any]) -> list[Edit]:
    patch = first_text(arguments, "input", "patch", "patchText", "diff") or ""
    if patched := _patched(patch):
        return patched
    path = path_in(arguments)
    if path is None or arguments.get("command") == "view":
        return []
    parts = arguments.get("edits")
    changes = [part for part in parts if isinstance(part, dict)] if isinstance(parts, list) else [arguments]
    pairs = _REPLACEMENT.findall(patch or first_text(arguments, "content") or "") or [
        (first_text(it, *_OLD_TEXT) or "", first_text(it, *_NEW_TEXT) or "") for it in changes
    ]
    return [Edit(path, [line for old, new in pairs for line in _added(old, new)])]


def edits_by_shell(commands: list[Command]) -> Iterator[Edit]:
    """Only what a command says outright. The files that a script or a glob reaches cannot be known."""
    for command in commands:
        if command.program == "apply_patch":
            found = _patched(command.document or unquoted(command.words[-1]))
        else:
            found = [Edit(path, command.document.splitlines()) for path in _targets(command)]
        for edit in found:
            if edit.path and not re.search(r"[*?$`{\n]|^-|^/dev/", edit.path):
                yield edit._replace(path=posixpath.join(command.folder, edit.path))


def _targets(command: Command) -> list[str]:
    operands = [unquoted(word) for word in command.words[1:] if not word.startswith("-")]
    if command.program in ("cat", "echo", "printf"):
        return command.writes
    if command.program == "tee" and command.document:
        return operands
    if command.program in ("sed", "perl") and any(re.match(r"-p?i|--in-place", word) for word in command.words):
        return [path for path in list(filter(None, operands))[1:] if re.fullmatch(r"[\w@./ -]+\.\w+", path)]
    if git_action(command) in ("mv", "rm") and "--cached" not in command.words:
        return [path for path in operands[1:] if posixpath.splitext(path)[1]]
    return []


def _added(old: str, new: str) -> list[str]:
    kept = set(old.splitlines())
    return [line for line in new.splitlines() if line not in kept]


def _patched(patch: str) -> list[Edit]:
    edits: list[Edit] = []
    for line in patch.splitlines():
        if header := _PATCHED_FILE.match(line):
            edits.append(Edit((header[1] or header[2]).strip(), []))
        elif edits and line.startswith("+"):
            edits[-1].written.append(line[1:])
    return edits
