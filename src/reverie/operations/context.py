"""What every operation works with, and the one place that decides which projects a call reaches."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from reverie.config import Config, load_config
from reverie.config.sections import EmbeddingSettings
from reverie.errors import ReverieError
from reverie.moments import Clock, in_utc
from reverie.operations.arguments import When, moment, moment_ago
from reverie.operations.caller import Caller
from reverie.operations.notices import NO_HISTORY
from reverie.projects import catalog
from reverie.projects.catalog import DEFAULT, PERSONAL, Project, ensure_project, find_project
from reverie.projects.identity import keys_of, live_locations
from reverie.projects.locations import Location
from reverie.recall.views import Views
from reverie.store import Store
from reverie.team.membership import read_membership

if TYPE_CHECKING:
    from reverie.team.link import Link

Progress = Callable[[int, int], None]

NO_HISTORY_HERE = (
    f"{NO_HISTORY}. `reverie import` brings it in. To look in every project, ask for `all_projects` (`--all`)."
)


@dataclass
class Context:
    """The first argument of every operation."""

    home: Path
    config: Config
    store: Store
    views: Views
    clock: Clock
    caller: Caller
    progress: Progress  # Long operations report (done, total) here.

    def now(self) -> datetime:
        return in_utc(self.clock())

    def when(self, name: str, written: When, *, end_of_day: bool = False) -> datetime | None:
        """A time to look back to, which may be written as "yesterday" or "7d"."""
        return moment_ago(written, self.now(), end_of_day=end_of_day) or moment(name, written, end_of_day=end_of_day)

    def current_embedding(self) -> EmbeddingSettings:
        """What to embed with, as the file says now. A process that outlived a change of model would else undo it."""
        return load_config(self.home).embedding

    def link(self) -> "Link | None":
        """The way to the server that this machine has joined. A token's holder never gets to use it."""
        membership = read_membership(self.home) if self.caller.is_owner else None
        if membership is None:
            return None
        from reverie.team.link import Link

        return Link(membership, self.store, self.home, self.config.team.timeout_seconds)

    def readable(
        self, connection: Connection, project: str | None, all_projects: bool = False, *, with_personal: bool = False
    ) -> list[Project]:
        """The projects that a read covers. One that the caller may not see is like one that does not exist."""
        caller = self.caller
        if project is not None:
            found = [find_project(connection, project)]
        elif all_projects or caller.location is None:
            found = [*catalog.all_projects(connection)]
        else:
            found = [find_project(connection, self.default_target())]
            if found == [None] and caller.roams and not caller.location.is_repository:
                found = [*catalog.all_projects(connection)]
        if with_personal and project is None and caller.location:
            found.append(find_project(connection, PERSONAL))
        return [visible for visible in dict.fromkeys(found) if visible and self._may_reach(visible)]

    def existing(self, connection: Connection, project: str) -> Project:
        if found := self.readable(connection, project):
            return found[0]
        raise ReverieError("not_found", f"There is no project {project!r}.")

    def named_or_all(self, connection: Connection, project: str | None, all_projects: bool = True) -> list[Project]:
        """A name must exist, even an empty one: that is what a script passes when its variable is not set."""
        if project is None:
            return self.readable(connection, None, all_projects)
        return [self.existing(connection, project)]

    def writable(self, connection: Connection, project: str | Location | None) -> Project:
        """The project that a write goes to, created if it is new. It is not yet locked."""
        where = self.default_target() if project is None else project
        if where == PERSONAL and not self.caller.is_owner:
            raise ReverieError("permission_denied", f"The project {PERSONAL!r} stays on its owner's machine.")
        if self.caller.project_ids is None:
            found: Project | None = ensure_project(connection, where, self.now())
        else:
            found = find_project(connection, where)
        if found is None or not self._may_reach(found):
            raise ReverieError("permission_denied", "This token may write only to its own projects.")
        return found

    def default_target(self) -> str | Location:
        """A remote caller's location has no keys, since its paths mean nothing here, and only names a project."""
        location = self.caller.location
        return DEFAULT if location is None else location if location.keys else location.root

    def scope_notices(self, project: str | None, all_projects: bool, within: list[Project]) -> list[str]:
        """Why a read had nowhere to look."""
        if project is not None:
            return [] if within else [f"There is no project {project!r}."]
        if self.caller.location and not all_projects and all(found.name == PERSONAL for found in within):
            return [self._way_to_namesake() or NO_HISTORY_HERE]
        return []

    def _way_to_namesake(self) -> str | None:
        """History that was imported under the folder's name, or from its worktrees, knows nothing of the folder."""
        location = self.caller.location
        if location is None or not location.keys or location.names()[0] in (DEFAULT, PERSONAL):
            return None
        with self.store.read() as connection:
            found = self.readable(connection, location.names()[0])
            if not found or live_locations(keys_of(connection, found[0].id)):
                return None
        return (
            f"{NO_HISTORY}, but there is a project named {found[0].name!r}. If it is this "
            f"repository, `reverie projects merge . {quote(found[0].name)}` ties the two."
        )

    def _may_reach(self, project: Project) -> bool:
        """No token reaches `personal`, so serving one's own store does not publish it."""
        return self.caller.may_see(project.id) and (project.name != PERSONAL or self.caller.is_owner)
