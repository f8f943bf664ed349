"""OpenCode's sessions. Its rows change in place, so a reply is read only once it is finished."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from reverie.hashing import key_of
from reverie.moments import system_clock
from reverie.sources.content import flattened, keyed, said, tool_call, tool_result
from reverie.sources.entries import Conversation, Entry, Event, TokenCount, Usage
from reverie.sources.files import InputFile
from reverie.sources.formats import opencode_stores as stores
from reverie.sources.formats.opencode_stores import StoredMessage, StoredSession, time_of
from reverie.sources.records import Records, Skipped, one_line
from reverie.sources.source import Source, TimedParser

_ABANDONED_AFTER = timedelta(hours=1)


class _Time(Struct):
    created: Any = None


class _Session(Struct):
    id: str
    parent: str | None = field(name="parentID", default=None)
    directory: str | None = None
    title: str | None = None
    time: _Time = field(default_factory=_Time)


class _Cache(Struct):
    read: TokenCount | None = 0
    write: TokenCount | None = 0


class _Tokens(Struct):
    input: TokenCount | None = 0
    output: TokenCount | None = 0
    reasoning: TokenCount | None = 0
    cache: _Cache = field(default_factory=_Cache)


class _Message(Struct):
    id: str
    model: str | None = field(name="modelID", default=None)
    tokens: _Tokens | None = None


class _Owner(Struct):
    """What a part repeats of its message."""

    id: str
    role: str
    prompt: str | None
    created: Any
    summary: bool


class _State(Struct):
    status: str | None = None
    input: Any = None
    error: Any = None


class _Part(Struct):
    id: str = ""
    type: str = ""
    text: str | None = None
    synthetic: bool | None = None
    tool: str | None = None
    call: str | None = field(name="callID", default=None)
    state: _State | None = None


class _Record(Struct):
    session: _Session | None = None
    of: _Owner | None = None
    message: _Message | None = None
    part: _Part | None = None


_decode = msgspec.json.Decoder(_Record, strict=False).decode


class OpenCodeParser(TimedParser):
    conversation: Conversation | None = None

    def parse(self, record: bytes) -> Entry:
        if record.startswith(b'{"session"'):
            self.conversation = None  # If this one cannot be read, its messages must not join the one before.
        line = _decode(record)
        if line.session:
            return self._opening(line.session)
        if self.conversation is None or line.of is None:
            raise ValueError("its session cannot be read")
        problem = self.follow_time(line.of.created)
        run_id = (line.of.prompt or line.of.id)[-12:]
        entry = Entry(self.conversation, self.at, message_id=line.of.id, run_id=run_id, problem=problem)
        if line.part:
            entry.events = _events(line.part, line.of, bool(self.conversation.stream))
            entry.key = keyed(f"{line.of.id} {line.part.id}", entry.events)
        elif line.message:
            entry.key = f"{line.of.id} {line.message.tokens}"
            entry.usage = _usage(line.message, bool(self.conversation.stream))
        return entry

    def _opening(self, session: _Session) -> Entry:
        stream = session.id if session.parent else None
        self.conversation = Conversation(
            OpenCode.name, session.parent or session.id, None, session.directory, stream=stream
        )
        problem = self.follow_time(session.time.created)
        title = None if stream or (session.title or "").startswith("New session - ") else session.title
        return Entry(self.conversation, self.at, key=f"{session.id} {title}", title=title, problem=problem)


def _usage(message: _Message, subagent: bool) -> Usage | None:
    tokens = message.tokens
    if tokens is None or tokens == _Tokens():
        return None
    output = (tokens.output or 0) + (tokens.reasoning or 0)
    counts = tokens.input or 0, output, tokens.cache.read or 0, tokens.cache.write or 0
    return Usage(message.id, message.model or "unknown", *counts, subagent=subagent)


def _events(part: _Part, owner: _Owner, subagent: bool) -> list[Event]:
    if part.type == "tool" and part.state:
        call = tool_call(part.tool or "tool", part.state.input, part.call, "part/state/input")
        if part.state.status == "error":
            return [call, tool_result(part.call, "part/state/error", flattened(part.state.error))]
        return [call, tool_result(part.call, "part/state/output")]
    if not part.text:
        return []
    if part.type == "reasoning":
        return [Event("thinking", "assistant", pointer="part/text")]
    if part.synthetic or owner.summary or part.type != "text":
        return [Event("injected", "system", pointer="part/text")]
    return said("agent" if subagent and owner.role == "user" else owner.role, part.text, "part/text")


class _ChangedSessions:
    """The records of the sessions that differ from when the position was saved."""

    resumed = False
    line = None

    def __init__(self, sessions: Iterable[StoredSession | Skipped], position: bytes | None) -> None:
        self._sessions = sessions
        self._versions: dict[int, int] = msgspec.msgpack.decode(position) if position else {}
        self.waiting = False

    def __iter__(self) -> Iterator[bytes | Skipped]:
        for session in self._sessions:
            if isinstance(session, Skipped):
                yield session
                continue
            name, version = key_of(str(session.fields.get("id"))), key_of(f"{session.fields} {session.version}")
            if self._versions.get(name) == version:
                continue
            found = list(session.messages())
            yield from (message for message in found if isinstance(message, Skipped))
            messages = [message for message in found if isinstance(message, StoredMessage)]
            messages.sort(key=lambda message: time_of(message.fields))
            last = next((message for message in reversed(messages) if message.fields.get("role") == "assistant"), None)
            if messages:
                yield one_line({"session": session.fields})
            for message in messages:
                if message is last and _is_streaming(message):
                    self.waiting = True
                else:
                    yield from _records_of(message)
            if last is None or _is_finished(last):
                self._versions[name] = version

    def position(self) -> bytes:
        return msgspec.msgpack.encode(self._versions)


def _is_finished(message: StoredMessage) -> bool:
    time = message.fields.get("time")
    return bool((isinstance(time, dict) and time.get("completed")) or message.fields.get("error"))


def _is_streaming(message: StoredMessage) -> bool:
    """A file's time is the machine's, so it is compared with the machine's clock."""
    recent = message.modified is not None and abs(system_clock() - message.modified) < _ABANDONED_AFTER
    return recent and not _is_finished(message)


def _records_of(message: StoredMessage) -> Iterator[bytes | Skipped]:
    fields, time = message.fields, message.fields.get("time")
    owner = {
        "id": fields.get("id"),
        "role": fields.get("role"),
        "prompt": fields.get("parentID"),
        "created": time.get("created") if isinstance(time, dict) else time,
        "summary": fields.get("summary") is True,
    }
    yield one_line({"of": owner, "message": fields})
    for part in message.parts():
        yield part if isinstance(part, Skipped) else one_line({"of": owner, "part": part})


class OpenCode(Source):
    name = "opencode"
    parser_type = OpenCodeParser
    precedence = 3
    side_files = re.compile(
        r"\.(?:db|vscdb)-(?:wal|shm|journal)$"
        r"|/opencode/(?:(?:bin|log|snapshot|tool-output)/|auth\.json$|storage/(?:migration$|(?:project|session_diff|todo)/))"
    )

    def usual_paths(self) -> Iterator[Path]:
        data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "opencode"
        if chosen := os.environ.get("OPENCODE_DB"):
            yield data / Path(chosen).expanduser()
        yield from sorted(data.glob(stores.DATABASES))
        yield from (data / "storage" / kind for kind in ("session", "message", "part"))

    def gather(self, files: list[InputFile]) -> list[InputFile]:
        """A tree's files are read as one, since none of them means anything alone."""
        files = super().gather(files)
        trees: defaultdict[str, list[InputFile]] = defaultdict(list)
        kinds: defaultdict[str, set[str]] = defaultdict(set)
        for file in files:
            if file.path.endswith(".json") and (place := stores.TREE_FILE.fullmatch(file.posix_path)):
                trees[place["root"]].append(file)
                kinds[place["root"]].add(place["kind"])
        joined = [
            InputFile.folder(root, members)
            for root, members in trees.items()
            if len(kinds[root]) > 1 or root.endswith("/opencode/storage")
        ]
        taken = {member for tree in joined for member in tree.members}
        return [*(file for file in files if file not in taken), *joined]

    def recognises(self, file: InputFile) -> bool:
        if file.members:
            return all(stores.TREE_FILE.fullmatch(member.posix_path) for member in file.members)
        if not file.head.startswith(b"SQLite format 3\0") or file.name.endswith(".vscdb"):
            return False
        if file.archive:
            raise OSError("a database cannot be opened inside a zip; unpack it first")
        return stores.is_database(file.path)

    def records(self, file: InputFile, position: bytes | None) -> Records:
        sessions = stores.tree_sessions(file) if file.members else stores.database_sessions(file)
        return _ChangedSessions(sessions, position)
