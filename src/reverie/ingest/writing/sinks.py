"""Where batches of records go: into the store, or only into a count."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from sqlalchemy import Connection, select

from reverie.hashing import key_of
from reverie.ingest.lost_folders import save_exclusions
from reverie.ingest.parsed_records import ParsedRecord, without_erased
from reverie.ingest.router import Router, Target
from reverie.ingest.saved_positions import session_at
from reverie.ingest.writing.first_release_lines import without_first_release_lines
from reverie.ingest.writing.writer import Added, write_records
from reverie.moments import Clock
from reverie.projects.catalog import Project, find_project, free_name
from reverie.sessions.hidden.erased_lines import any_refused
from reverie.sessions.line_keys import holders_of, stream_key
from reverie.sessions.skeletons import removed_keys
from reverie.sources.entries import Conversation
from reverie.store import Store, put_rows
from reverie.store.schema.record import cursors, sessions
from reverie.text.terms import Analyser, packed_text

Positions = Sequence[dict[str, Any]]


class Sink(Protocol):
    added: dict[str, Added]  # The keys are the projects' names.

    @property
    def import_id(self) -> str | None:
        """None for a sink that writes nothing."""

    def take(
        self, parsed_records: Sequence[ParsedRecord], positions: Positions = (), analyse: Analyser = packed_text
    ) -> None:
        """Take records, together with the rows of `cursors` that say how far their files are read."""


class StoreSink:
    def __init__(
        self, store: Store, router: Router, clock: Clock, writable: Callable[[Connection, Target], Project]
    ) -> None:
        self._store = store
        self._router = router
        self._clock = clock
        self._writable = writable
        self._only_erased: set[str] = set()
        self.import_id = f"imp_{secrets.token_hex(6)}"
        self.added: dict[str, Added] = {}

    def take(
        self, parsed_records: Sequence[ParsedRecord], positions: Positions = (), analyse: Analyser = packed_text
    ) -> None:
        now = self._clock()
        with self._store.write(keeps_briefings=not parsed_records) as connection:
            targets: dict[Target, Project] = {}
            parents: dict[tuple[str, str], Project] = {}
            homes: dict[Conversation, Project] = {}
            batches: defaultdict[Project, list[ParsedRecord]] = defaultdict(list)
            for parsed in self._without_erased_conversations(connection, parsed_records):
                conversation = parsed.entry.conversation
                if conversation not in homes:
                    name, target = (conversation.source, conversation.session), self._router.target(conversation)
                    parent = parents.get(name) if conversation.stream else None
                    project = parent or self._router.parent_project(connection, conversation) or targets.get(target)
                    if project is None:
                        project = targets[target] = self._writable(connection, target)
                    homes[conversation] = parents[name] = project
                batches[homes[conversation]].append(parsed)
            landed = {
                project: write_records(connection, project.id, batches[project], self.import_id, now, analyse)
                for project in sorted(batches)
            }
            self._only_erased.update(*(added.only_erased for added in landed.values()))
            save_exclusions(connection, self._router.excluded_checkouts.values())
            _save_positions(connection, [self._without_erased_state(position) for position in positions])
        for project, added in landed.items():
            self.added.setdefault(project.name, Added()).count(added)

    def _without_erased_conversations(
        self, connection: Connection, parsed_records: Sequence[ParsedRecord]
    ) -> Sequence[ParsedRecord]:
        """One that has only erased lines must not create a project, or tie its folder to one."""
        if not any_refused(connection):
            return parsed_records
        erased = set()
        for conversation, offered in _by_conversation(parsed_records).items():
            # One line nearly always settles it, and the writer checks them all again under the project's lock.
            if not any(_allowed(connection, self._router, lines) for lines in (offered[-1:], offered)):
                erased.add(conversation)
                self._only_erased.add(conversation.session)
        return [parsed for parsed in parsed_records if parsed.entry.conversation not in erased]

    def _without_erased_state(self, cursor: dict[str, Any]) -> dict[str, Any]:
        """A position holds a folder and a branch. Without one, a file that changes is read from its start."""
        if self._only_erased and session_at(cursor["position"]) in self._only_erased:
            return cursor | {"position": b""}
        return cursor


class PreviewSink:
    """Counts what `StoreSink` would add, and writes nothing."""

    import_id = None

    def __init__(self, store: Store, router: Router) -> None:
        self._store = store
        self._router = router
        self._planned: dict[str, Project] = {}  # Projects that do not exist yet, by their strongest key.
        self._homes: dict[Conversation, tuple[Project, int]] = {}
        self._sessions: dict[tuple[int, str], int] = {}
        self._holders: defaultdict[int, defaultdict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        self.added: dict[str, Added] = {}

    def take(
        self, parsed_records: Sequence[ParsedRecord], positions: Positions = (), analyse: Analyser = packed_text
    ) -> None:
        with self._store.read() as connection:
            for conversation, offered in _by_conversation(parsed_records).items():
                batch = _allowed(connection, self._router, offered)
                if not batch:
                    continue
                if conversation not in self._homes:
                    self._homes[conversation] = self._home(connection, conversation)
                self._count(connection, *self._homes[conversation], batch)

    def _home(self, connection: Connection, conversation: Conversation) -> tuple[Project, int]:
        target = self._router.target(conversation)
        project = self._router.parent_project(connection, conversation) or find_project(connection, target)
        project = project or self._planned_project(connection, target)
        parent_stream = stream_key(conversation.session)
        session_id = (
            self._sessions.get((project.id, conversation.session))
            or connection.scalar(
                select(sessions.c.id).where(
                    sessions.c.project_id == project.id, sessions.c.external_id == conversation.session
                )
            )
            or min(holders_of(connection, project.id, [parent_stream])[parent_stream], default=None)
        )
        if session_id is None:
            session_id = -len(self._sessions) - 1
            self.added.setdefault(project.name, Added()).sessions += 1
        for alias in filter(None, (conversation.session, conversation.stream)):
            self._sessions[project.id, alias] = session_id
        return project, session_id

    def _planned_project(self, connection: Connection, target: Target) -> Project:
        if isinstance(target, str):
            key = f"name:{target}"
        else:  # Worktrees that are gone have only their repository's folder in common.
            key = target.keys[0] if target.is_repository else f"path:{target.root}"
        if key not in self._planned:
            taken = [planned.name for planned in self._planned.values()]
            name = target if isinstance(target, str) else free_name(connection, target, taken)
            self._planned[key] = Project(-len(self._planned) - 1, name)
        return self._planned[key]

    def _count(self, connection: Connection, project: Project, session_id: int, batch: Sequence[ParsedRecord]) -> None:
        added, holders = self.added.setdefault(project.name, Added()), self._holders[project.id]
        keys = [(parsed.key(), key_of(parsed.entry.origin or "")) for parsed in batch]
        for key, stored in holders_of(connection, project.id, {key for pair in keys for key in pair}).items():
            holders[key] |= stored
        for key in removed_keys(connection, session_id):
            holders[key].add(session_id)
        for parsed, (key, origin) in zip(batch, keys, strict=True):
            entry = parsed.entry
            if session_id not in holders[key]:
                added.records += 1
                if not (entry.origin and holders[origin]):
                    added.messages += sum(event.type == "message" for event in entry.events)
                holders[key].add(session_id)
                holders[origin].add(session_id)


def _by_conversation(parsed_records: Sequence[ParsedRecord]) -> dict[Conversation, list[ParsedRecord]]:
    grouped = defaultdict(list)
    for parsed in parsed_records:
        grouped[parsed.entry.conversation].append(parsed)
    return grouped


def _allowed(connection: Connection, router: Router, offered: Sequence[ParsedRecord]) -> Sequence[ParsedRecord]:
    """Those of one conversation's lines that nobody has erased. Its project need not exist."""
    conversation = offered[0].entry.conversation
    project = router.parent_project(connection, conversation) or find_project(connection, router.target(conversation))
    project_id = project.id if project else 0
    return without_erased(connection, project_id, without_first_release_lines(connection, project_id, offered))


def _save_positions(connection: Connection, positions: Positions) -> None:
    put_rows(connection, cursors, sorted(positions, key=lambda position: position["file"]))
