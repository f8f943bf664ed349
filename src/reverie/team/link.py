"""A laptop's link to its server: which projects are shared, under what names, and sending their history."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Row, select

from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.projects.catalog import PERSONAL, Project, all_projects, find_project, free_name
from reverie.projects.locations import Location
from reverie.store import Store, upsert
from reverie.store.schema.team import shares
from reverie.team.client import PASSING, Client
from reverie.team.corrections import SENT, TOLD, follow_server, in_batches, marks_of, unsent_corrections
from reverie.team.membership import Membership
from reverie.team.outbox import mark_sent, parcels, unsent_sessions
from reverie.team.remotes import identity_of, remotes_of
from reverie.team.wire import Line, Match, Spent

_NOT_TIED = (
    "The server does not take {remote} for the project {name}, so teammates who clone it will not share this memory. "
    "On the server, run `reverie projects match {name} --remote {remote} --tie`, "
    "or `reverie projects merge` if that remote has a project already."
)


class Received(Struct):
    sessions: int = 0
    messages: int = 0


class Sent(Received):
    problems: list[str] = []


class Link:
    def __init__(self, membership: Membership, store: Store, home: Path, timeout: float) -> None:
        self.membership = membership
        self.client = Client(membership, timeout)
        self._store = store
        self._behind = home / "team-behind"  # It exists while history waits for the server to come back.

    def shared(self, connection: Connection) -> list[Project]:
        if self.membership.all_projects:
            chosen: list[Project | None] = [*all_projects(connection)]
        else:
            chosen = [find_project(connection, name) for name in self.membership.projects]
        personal = find_project(connection, PERSONAL)
        return [project for project in dict.fromkeys(chosen) if project and project != personal]

    def would_share(self, connection: Connection, where: str | Location) -> bool:
        """Whether a project that this machine does not have yet was chosen."""
        name = where if isinstance(where, str) else free_name(connection, where)
        return name != PERSONAL and (self.membership.all_projects or name in self.membership.projects)

    def server_name(self, project: Project) -> str:
        with self._store.read() as connection:
            known: str | None = connection.scalar(select(shares.c.name).where(shares.c.project_id == project.id))
            if known:
                return known
            remote = identity_of(connection, project.id, project.name)
        match: Match = self.client.call("match_project", {"project": project.name, "remote": remote}, Match)
        if match.name is None:
            raise ReverieError(
                "permission_denied", f"The server has no project for {project.name!r} that this token may use."
            )
        with self._store.write() as connection:
            row = {"project_id": project.id, "name": match.name}
            connection.execute(upsert(connection, shares).values(row).on_conflict_do_nothing())
        return match.name

    def send(self, progress: Callable[[int, int], None] = lambda _done, _total: None) -> Sent:
        """Send what the server lacks. Sending twice adds nothing, so it is safe to interrupt and to overlap."""
        with self._store.read() as connection:
            projects = {project.id: project for project in self.shared(connection)}
            unsent = unsent_sessions(connection, projects)
            corrections = unsent_corrections(connection, projects)
        sessions_of = _by_project(unsent)
        waiting = sorted({*sessions_of, *(project_id for project_id, its in corrections.items() if its.node_ids)})
        outcome, refusal, done = Sent(), None, set[int]()
        for project_id in [project_id for project_id, its in corrections.items() if not its.node_ids]:
            self._mark(project_id, {SENT: corrections.pop(project_id).sequence})
        if waiting:
            self._behind.touch()
        for project_id in waiting:
            try:
                name = self.server_name(projects[project_id])
                outcome.problems += self.tell_remotes(projects[project_id])
                for parcel in parcels(self._store, sessions_of[project_id]):
                    self._deliver(name, parcel.lines, parcel.usage, outcome)
                    self._mark(project_id, parcel.last_chunks)
                    done |= parcel.last_chunks.keys()
                    progress(len(done), len(unsent))
                if its := corrections.get(project_id):
                    for statements in in_batches(self._store, project_id, its.node_ids):
                        self.client.call("add_corrections", {"project": name, "statements": statements})
                    self._mark(project_id, {SENT: its.sequence})
            except ReverieError as error:
                if error.code in PASSING:
                    raise
                refusal = refusal or error  # One project's refusal does not hold back the others.
        self._behind.unlink(missing_ok=True)
        if refusal:
            message = f"{refusal} The history is kept on this machine; `reverie sync` sends it."
            raise ReverieError(refusal.code, message, **refusal.details)
        return outcome

    def tell_remotes(self, project: Project, *, again: bool = False) -> list[str]:
        """Have the server learn a repository's new remote, or a teammate's fresh clone would get a project of its own.

        Returns a warning for each remote that the server did not take.
        """
        with self._store.read() as connection:
            remotes, told = remotes_of(connection, project.id), marks_of(connection, TOLD).get(project.id)
        key = key_of("\0".join(remotes))
        if not remotes or (key == told and not again):
            return []
        name, warnings = self.server_name(project), []
        for remote in remotes:
            try:
                match: Match = self.client.call(
                    "match_project", {"project": name, "remote": remote, "tie": True}, Match
                )
            except ReverieError as error:
                if error.code != "invalid_argument":  # A server of the first release does not know `tie`.
                    raise
                return []
            if remote not in match.remotes:
                warnings.append(_NOT_TIED.format(name=name, remote=remote))
        self._mark(project.id, {TOLD: key})
        return warnings

    def follow(self, now: datetime) -> None:
        """Bring the laptop's copies in line with the server. If that fails, the next call makes up for it."""
        with self._store.read() as connection:
            shared = [project.id for project in self.shared(connection)]
        with suppress(ReverieError):
            follow_server(self._store, self.client, shared, now)

    def is_behind(self) -> bool:
        return self._behind.exists()

    def _mark(self, project_id: int, last_chunks: dict[int, int]) -> None:
        with self._store.write() as connection:
            mark_sent(connection, project_id, last_chunks)

    def _deliver(self, project: str, lines: list[Line], usage: list[Spent], outcome: Sent) -> None:
        try:
            added = self.client.call("add_history", {"project": project, "lines": lines, "usage": usage}, Received)
        except ReverieError as error:
            if not (lines or usage) or (error.code != "too_large" and "line" not in error.details):
                raise
            if len(lines) + len(usage) == 1:  # It can never go up, and must not hold back what follows it.
                session = lines[0].entry.conversation.session if lines else usage[0].session
                outcome.problems.append(f"One record of the session {session} stays on this machine only: {error}")
                return
            half = (len(lines) + len(usage)) // 2
            spare = max(half - len(lines), 0)
            self._deliver(project, lines[:half], usage[:spare], outcome)
            self._deliver(project, lines[half:], usage[spare:], outcome)
        else:
            outcome.sessions += added.sessions
            outcome.messages += added.messages


def _by_project(rows: list[Row[Any]]) -> defaultdict[int, list[Row[Any]]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.project_id].append(row)
    return grouped
