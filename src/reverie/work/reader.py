"""Reading what a session did from a run of its events."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from reverie.hashing import key_of
from reverie.sessions.events import EventRow
from reverie.sessions.reading.queries import FullTexts
from reverie.store.schema.record import split_event_id
from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.calls import git_output
from reverie.work.calls.edits import Edit, edits_by_shell, edits_by_tool, pack_lines
from reverie.work.calls.endings import Ending, ending_of, output_in, script_endings
from reverie.work.calls.error_lines import error_lines, is_outright, signature, telling_line
from reverie.work.calls.shell import Command, commands_of, git_action, kind_of_check, only_shows
from reverie.work.calls.tools import (
    as_arguments,
    command_in,
    folder_in,
    open_tasks,
    path_in,
    purpose_of,
    scripted_commands,
)
from reverie.work.paths import Roots, is_absolute
from reverie.work.subagents import nested_events

_LONGEST_COMMAND = 200
_MOST_VARIANTS = 12
_SUBAGENT_TOOLS = ("Task", "Agent", "Skill")
_BRANCH = lazy_pattern(rb'"gitBranch": ?"([^"\\]{1,200})"')
_FOLDER = lazy_pattern(rb'"cwd": ?("(?:[^"\\]|\\.){1,1000}")')
_LOG_FILE = lazy_pattern(r"\.(?:log|txt|out|output|err)$")
_OWN_COMMAND = lazy_pattern(r"\breverie[ _]")
_REPORTED_FAILURE = lazy_pattern(r"\b[1-9]\d* (?:fail|error)|(?i:exit(?:ed with)?(?: code)?:? [1-9])|\bFAIL")


@dataclass
class Runs:
    """How one command fared."""

    passed: int = 0
    failed: int = 0
    last_sequence: int = 0
    last_failed: bool = False


@dataclass
class Deeds:
    """What the events that were read add to a session's rows."""

    branch: str | None
    tasks: dict[str, str]
    subjects: dict[str, set[str]]  # The hashes by which each of the session's commits is known so far.
    branches: dict[int, str] = field(default_factory=dict)
    edits: dict[int, list[tuple[str, bytes]]] = field(default_factory=dict)
    failed_calls: list[int] = field(default_factory=list)  # Their edits never happened.
    commits: list[tuple[int, str | None, str | None, str | None]] = field(default_factory=list)
    commands: dict[str, Runs] = field(default_factory=dict)
    errors: dict[int, tuple[int, str]] = field(default_factory=dict)


@dataclass
class _Call:
    event: EventRow
    arguments: dict[str, Any] = field(default_factory=dict)
    script: str = ""
    commands: list[Command] = field(default_factory=list)
    folder: str | None = None


class DeedReader:
    def __init__(
        self,
        texts: FullTexts,
        roots: Roots,
        deeds: Deeds,
        earlier_calls: Iterable[EventRow],
        streams: Mapping[int, str | None],
    ) -> None:
        """`earlier_calls` were read before, and their results may be still to come. `streams` is by chunk."""
        self._streams = streams
        self._variants: Counter[int] = Counter()
        self._texts = texts
        self._roots = roots
        self._deeds = deeds
        self._waiting: dict[str | None, _Call | EventRow] = {call.call_id: call for call in earlier_calls}

    def read(self, event: EventRow) -> None:
        if event.type in ("message", "tool_call") and event.stream is None:
            named = _BRANCH.search(self._texts.record(event) or b"")
            self._enter(event, named[1].decode(errors="replace") if named else None)
        if event.type == "tool_call":
            self._waiting[event.call_id] = call = self._call(event)
            self._note_edits(call)
        elif event.type == "tool_result":
            asked = self._waiting.pop(event.call_id, event)
            self._read_result(asked if isinstance(asked, _Call) else self._call(asked), event)

    def _enter(self, event: EventRow, branch: str | None) -> None:
        if branch and branch not in ("HEAD", self._deeds.branch) and event.stream is None:
            self._deeds.branch = self._deeds.branches[_sequence(event)] = branch

    def _call(self, event: EventRow) -> _Call:
        purpose = purpose_of(event.tool)
        if event.type != "tool_call" or purpose not in ("shell", "edit", "tasks"):
            return _Call(event)
        arguments = as_arguments(self._texts.of(event))
        script = command_in(arguments) if purpose == "shell" else ""
        folder = folder_in(arguments)
        if folder is None and (recorded := _FOLDER.search(self._texts.record(event) or b"")):
            with suppress(ValueError):
                folder = msgspec.json.decode(recorded[1], type=str)
        return _Call(event, arguments, script, commands_of(script), folder)

    def _note_edits(self, call: _Call) -> None:
        is_editor = purpose_of(call.event.tool) == "edit"
        edits: Iterable[Edit] = edits_by_tool(call.arguments) if is_editor else edits_by_shell(call.commands)
        for edit in edits:
            if path := self._roots.relative(edit.path, call.folder):
                self._deeds.edits.setdefault(_sequence(call.event), []).append((path, pack_lines(edit.written)))

    def _read_result(self, call: _Call, result: EventRow) -> None:
        purpose, deeds = purpose_of(call.event.tool), self._deeds
        if call.event.tool in _SUBAGENT_TOOLS and call.event.type == "tool_call":
            for nested in nested_events(self._records_between(call.event, result), result, self._streams.values()):
                self.read(nested)
        elif purpose == "edit" and result.failed:
            deeds.failed_calls.append(_sequence(call.event))
        elif purpose == "tasks" and result.stream is None and not result.failed:
            deeds.tasks = open_tasks(deeds.tasks, call.arguments, self._texts.of(result) or "")
        elif purpose == "read" and (result.failed or self._reads_log(call.event)):
            self._note_errors(result, error_lines(_clean(output_in(self._texts.of(result) or "")), only_outright=True))
        elif purpose in ("shell", "other") and not _OWN_COMMAND.search(call.script):
            for part, ending in _parts_of(call, self._texts.of(result) or "", failed=result.failed):
                self._read_ending(part, result, ending._replace(output=_clean(ending.output)))

    def _read_ending(self, call: _Call, result: EventRow, ending: Ending) -> None:
        failed, shows_files = ending.exit == "failed", only_shows(call.commands)
        errors = error_lines(ending.output, only_outright=shows_files or not (call.script or failed))
        self._note_errors(result, errors or (telling_line(ending.output) if failed and not shows_files else []))
        self._note_checks(call, result, ending, errors)
        self._note_git(call, result, ending, shows_files)

    def _records_between(self, first: EventRow, last: EventRow) -> Iterator[bytes]:
        for number in range(first.chunk or 0, (last.chunk or -1) + 1):
            if self._streams.get(number) == first.stream:
                start, end = (event.line if event.chunk == number else None for event in (first, last))
                yield from self._texts.lines(first.project_id, number)[start:end]

    def _reads_log(self, call: EventRow) -> bool:
        return bool(_LOG_FILE.search(call.text or "") and path_in(as_arguments(self._texts.of(call))))

    def _note_errors(self, result: EventRow, lines: list[str]) -> None:
        for line in lines:
            key, kind = key_of(line), signature(line)
            # A log may repeat one error at thousands of times or places.
            if key not in self._deeds.errors and self._variants[kind] < _MOST_VARIANTS:
                self._variants[kind] += 1
                self._deeds.errors[key] = _sequence(result), line

    def _note_checks(self, call: _Call, result: EventRow, ending: Ending, errors: list[str]) -> None:
        checks = [command for command in call.commands if kind_of_check(command.words)]
        if not checks or result.repeated or ending.exit == "unknown":
            return
        # A pipe or a semicolon hides a command's exit code, and then only its output can tell.
        hidden = ending.exit == "hidden" or not all(check.decides for check in checks)
        failed = ending.exit == "failed" or (hidden and _reports_failure(ending.output, errors))
        if failed and len(checks) > 1:
            return  # Any of them may be the one.
        for check in checks:
            folder = self._roots.relative(posixpath.join(".", check.folder), call.folder)
            text = " ".join(check.words)
            text = f"cd {folder} && {text}" if folder and folder != "." and not is_absolute(folder) else text
            if len(text) <= _LONGEST_COMMAND and text.isprintable():
                runs = self._deeds.commands.setdefault(text, Runs())
                runs.passed += not failed
                runs.failed += failed
                runs.last_sequence, runs.last_failed = _sequence(result), failed

    def _note_git(self, call: _Call, result: EventRow, ending: Ending, shows_files: bool) -> None:
        deeds, sequence, output = self._deeds, _sequence(result), ending.output
        if not shows_files:
            self._enter(result, git_output.branch_entered(output))
            for commit in git_output.commits_made(call.commands, output, failed=ending.exit in ("failed", "unknown")):
                self._enter(result, commit.branch)
                self._note_commit(sequence, commit.hash, commit.subject)
            if address := git_output.pull_request_opened(f"{call.event.tool} {call.script}", output):
                deeds.commits.append((sequence, None, None, address))
            latest = next(reversed(deeds.subjects), None)
            if latest and not deeds.subjects[latest] and (pushed := git_output.hash_pushed(output)):
                self._note_commit(sequence, pushed, latest)
        if deeds.subjects and any(git_action(command) == "log" for command in call.commands):
            for subject, hash_ in git_output.hashes_by_subject(output).items():
                if deeds.subjects.get(subject) == set():
                    self._note_commit(sequence, hash_, subject)

    def _note_commit(self, sequence: int, hash_: str | None, subject: str) -> None:
        known = self._deeds.subjects.setdefault(subject, set())
        if hash_ not in known:
            known.update(filter(None, [hash_]))
            self._deeds.commits.append((sequence, hash_, subject, None))


def _parts_of(call: _Call, result: str, *, failed: bool) -> list[tuple[_Call, Ending]]:
    """Each command of a script with its own ending if they pair off, and otherwise the call as a whole."""
    endings = script_endings(result)
    scripts = scripted_commands(call.arguments) if endings else []
    if not scripts or len(scripts) != len(endings):
        return [(call, ending_of(result, endings, failed=failed))]
    parts = [replace(call, script=script, commands=commands_of(script)) for script in scripts]
    return list(zip(parts, endings, strict=True))


def _reports_failure(output: str, errors: list[str]) -> bool:
    return any(map(is_outright, errors)) or bool(_REPORTED_FAILURE.search(output))


def _clean(output: str) -> str:
    return output.replace("\0", "")


def _sequence(event: EventRow) -> int:
    return split_event_id(event.id)[1]
