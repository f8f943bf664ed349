"""OpenCode's sessions. Its rows change in place, so a reply is read only once it is finished."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from reverie.sources.common.databases import tables_of
from reverie.sources.common.live_files import ChangedSessions, Piece, is_live
from reverie.sources.files import InputFile
from reverie.sources.formats import opencode_stores as stores
from reverie.sources.formats.opencode_messages import Fields
from reverie.sources.formats.opencode_parser import NAME, OpenCodeParser
from reverie.sources.formats.opencode_stores import StoredMessage, StoredSession, time_of
from reverie.sources.records import Records, Skipped, one_line
from reverie.sources.source import Source


def _pieces(session: StoredSession) -> Iterator[Piece]:
    found = list(session.messages())
    yield from (message for message in found if isinstance(message, Skipped))
    messages = [message for message in found if isinstance(message, StoredMessage)]
    messages.sort(key=lambda message: time_of(message.fields))
    last = next((message for message in reversed(messages) if _is_reply(message)), None)
    if messages:
        yield one_line({"session": session.fields})
    for message in messages:
        if message is last and not _is_finished(message) and is_live(message.modified):
            yield None
        elif message.parts is None:
            yield one_line({"whole": message.fields})
        else:
            yield from _records_of(message.fields, message.parts())


def _is_reply(message: StoredMessage) -> bool:
    return message.fields.get("role" if message.parts else "type") in ("assistant", "compaction")


def _is_finished(message: StoredMessage) -> bool:
    fields = message.fields
    has_ended = isinstance(fields.get("time"), dict) and fields["time"].get("completed")
    return bool(has_ended or fields.get("error") or fields.get("status") == "completed")


def _records_of(fields: Fields, parts: Iterator[Fields | Skipped]) -> Iterator[bytes | Skipped]:
    time = fields.get("time")
    owner = {
        "id": fields.get("id"),
        "role": fields.get("role"),
        "prompt": fields.get("parentID"),
        "created": time.get("created") if isinstance(time, dict) else time,
        "summary": fields.get("summary") is True,
    }
    yield one_line({"of": owner, "message": fields})
    for part in parts:
        yield part if isinstance(part, Skipped) else one_line({"of": owner, "part": part})


class OpenCode(Source):
    name = NAME
    parser_type = OpenCodeParser
    version = 1
    precedence = 3
    side_files = re.compile(
        r"\.(?:db|vscdb)-(?:wal|shm|journal)$"
        r"|/opencode/(?:(?:bin|log|shell|snapshot|tool-output)/|auth\.json$|storage/(?:migration$|(?:project|session_diff|todo)/))"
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
            if file.path.endswith(".db"):  # The first release marked these as read, and passed over version 2's tables.
                file.stamp += " with session_message"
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
        tables = tables_of(file)
        return {"session", "message", "part"} <= tables or {"session_v2", "session_message"} <= tables

    def records(self, file: InputFile, position: bytes | None) -> Records:
        sessions = stores.tree_sessions(file) if file.members else stores.database_sessions(file)
        versioned = (
            one
            if isinstance(one, Skipped)
            else (str(one.fields.get("id")), f"{one.fields} {one.version}", _pieces(one))
            for one in sessions
        )
        return ChangedSessions(versioned, position)
