"""What a tool is for, and where its arguments keep things. Agents name the same few tools in many ways."""

import re
import shlex
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

import msgspec

from reverie.text.lazy_patterns import lazy_pattern

Purpose = Literal["shell", "edit", "tasks", "read", "second-hand", "other"]

_PURPOSES: list[tuple[Purpose, re.Pattern[str]]] = [
    ("second-hand", lazy_pattern(r"reverie|web|fetch|^(?:task|skill)$|agent$|planmode|question|ask_?user")),
    ("tasks", lazy_pattern(r"todo_?write|write_?todos|update_?(?:plan|todo)|^task_?(?:create|update)$|^todo$")),
    ("shell", lazy_pattern(r"bash|shell|terminal|^exec|(?:run|execute)_?(?:command|cmd)|^(?:cmd|command|execute)$")),
    (
        "edit",
        lazy_pattern(
            r"edit|write(?!_stdin)|replace|patch|diff$|^create(?:_?file)?$|insert|(?:save|delete)_?file|file(?:created|deleted)"
        ),
    ),
    ("read", lazy_pattern(r"read|view|grep|glob|search|find|list|^ls$|^cat$")),
]
_PATHS = ("file_path", "filePath", "path", "notebook_path", "target_file", "absolute_path", "filename", "TargetFile")
_FOLDERS = ("workdir", "cwd", "dir_path", "directory", "working_directory")
_SCRIPTED_COMMAND = lazy_pattern(r"""\b(?:cmd|command)["']?\s*:\s*("(?:[^"\\]|\\.)*")""")
_SCRIPTED_PATCH = lazy_pattern(r'"\*\*\* Begin Patch(?:[^"\\]|\\.)*"')


@lru_cache(1024)
def purpose_of(tool: str | None) -> Purpose:
    name = (tool or "").lower()
    if "reverie" not in name:
        name = name.rpartition("__")[2]
    if name.endswith("workspacediff"):
        return "read"
    return next((purpose for purpose, pattern in _PURPOSES if pattern.search(name)), "other")


def as_arguments(value: object) -> dict[str, Any]:
    """A call's arguments, which some agents write as a string of JSON and others as bare text."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(value, type=dict[str, Any])
        return {"input": value}
    return value if isinstance(value, dict) else {}


def first_text(arguments: dict[str, Any], *names: str) -> str | None:
    return next((value for name in names if isinstance(value := arguments.get(name), str) and value), None)


def path_in(arguments: dict[str, Any]) -> str | None:
    return first_text(arguments, *_PATHS)


def folder_in(arguments: dict[str, Any]) -> str | None:
    return first_text(arguments, *_FOLDERS)


def command_in(arguments: dict[str, Any]) -> str:
    """The shell's input, given as text, as the arguments of `bash -lc`, or within a script that calls tools."""
    command = arguments.get("command") or arguments.get("cmd") or arguments.get("CommandLine")
    if isinstance(several := arguments.get("commands"), list):
        return "\n".join(map(str, several))
    if isinstance(command, list):
        words = [str(word) for word in command]
        return words[2] if len(words) == 3 and words[1] in ("-c", "-lc", "-Command") else shlex.join(words)
    if isinstance(command, str):
        return command
    script = first_text(arguments, "input") or ""
    if "tools." not in script:
        return script
    patches = [f"apply_patch <<'END_OF_PATCH'\n{patch}\nEND_OF_PATCH" for patch in _literals(_SCRIPTED_PATCH, script)]
    return "\n".join([*scripted_commands(arguments), *patches])


def scripted_commands(arguments: dict[str, Any]) -> list[str]:
    """The shell's inputs within a script that calls tools, in order."""
    return _literals(_SCRIPTED_COMMAND, first_text(arguments, "input") or "")


def _literals(pattern: re.Pattern[str], script: str) -> list[str]:
    with suppress(ValueError):
        return [msgspec.json.decode(literal, type=str) for literal in pattern.findall(script)]
    return []


def open_tasks(tasks: dict[str, str], arguments: dict[str, Any], output: str) -> dict[str, str]:
    """The unfinished items of an agent's task list, after a call that writes the list or one of its items."""
    listed = arguments.get("todos") or arguments.get("plan")
    if isinstance(listed, list):
        items = [item for item in listed if isinstance(item, dict) and not _is_finished(item)]
        texts = (first_text(item, "content", "step", "description", "title") for item in items)
        return {str(number): text for number, text in enumerate(texts) if text}
    if (subject := first_text(arguments, "subject")) and (created := re.match(r"Task #(\w+) created", output)):
        return tasks | {created[1]: subject}
    if _is_finished(arguments):
        return {number: text for number, text in tasks.items() if number != str(arguments.get("taskId"))}
    return {} if arguments.get("todos") == [] else tasks


def _is_finished(item: dict[str, Any]) -> bool:
    return item.get("status") in ("completed", "done", "cancelled", "deleted")
