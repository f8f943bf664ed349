"""All that is known of where each project's repository is, or was."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import msgspec
from sqlalchemy import Connection, func, select

from reverie.lifecycle.joins.clues import Clues
from reverie.projects.catalog import DEFAULT, PERSONAL, Project
from reverie.projects.identity import live_locations
from reverie.projects.locations import Location, portable, values_of
from reverie.projects.worktrees import is_managed, repository_folder
from reverie.store.schema.projects import project_clues
from reverie.store.schema.record import project_keys, projects, sessions


@dataclass(eq=False)
class Profile:
    project: Project
    created_at: datetime
    keys: set[str]
    clues: Clues
    folders: dict[str, datetime] = field(default_factory=dict)  # Where its sessions ran, and when the last did.
    branches: set[str] = field(default_factory=set)
    messages: int = 0

    @cached_property
    def live(self) -> list[Location]:
        return live_locations(self.keys)

    @cached_property
    def roots(self) -> set[str]:
        """The folders that stand for its repository. A project that only has a name has none."""
        if self.live:
            return {place.root for place in self.live}
        paths = values_of(self.keys, "path") or (set(self.folders) if self.keys - self._names else set())
        roots = set(map(repository_folder, paths))
        return {root for root in roots if not any(root.startswith(f"{other}/") for other in roots)}

    @cached_property
    def remotes(self) -> set[str]:
        in_use = {place.value("remote") for place in self.live} - {""}
        return in_use or values_of(self.keys, "remote") | set(self.clues.remotes)

    @cached_property
    def former_remotes(self) -> set[str]:
        return (values_of(self.keys, "former") | values_of(self.keys, "remote")) - self.remotes

    @cached_property
    def is_only_worktrees(self) -> bool:
        return not self.live and all(map(is_managed, self.roots))

    @property
    def _names(self) -> set[str]:
        return {key for key in self.keys if key.startswith("name:")}

    def joined_with(self, other: "Profile", project: Project) -> "Profile":
        pairs = zip(msgspec.structs.astuple(self.clues), msgspec.structs.astuple(other.clues), strict=True)
        return Profile(
            project,
            min(self.created_at, other.created_at),
            self.keys | other.keys,
            Clues(*(sorted({*ours, *theirs}) for ours, theirs in pairs)),
            self.folders | other.folders,
            self.branches | other.branches,
            self.messages + other.messages,
        )


def read_profiles(connection: Connection) -> list[Profile]:
    keys = defaultdict(set)
    for key, project_id in connection.execute(select(project_keys.c.key, project_keys.c.project_id)):
        keys[project_id].add(key)
    clues: dict[int, object] = dict(connection.execute(select(project_clues)).all())
    listed = select(*projects.c["id", "name", "created_at"]).where(projects.c.name.not_in([DEFAULT, PERSONAL]))
    profiles = {
        row.id: Profile(
            Project(row.id, row.name), row.created_at, keys[row.id], msgspec.convert(clues.get(row.id, {}), Clues)
        )
        for row in connection.execute(listed.order_by(projects.c.id))
    }
    places = sessions.c["project_id", "folder", "branch"]
    size, latest = func.sum(sessions.c.messages), func.max(sessions.c.updated_at)
    totals = select(places.project_id, places.folder, places.branch, size, latest).group_by(*places).order_by(latest)
    for project_id, folder, branch, messages, updated_at in connection.execute(totals):
        if profile := profiles.get(project_id):
            if folder:
                profile.folders[portable(folder)] = updated_at
            if branch and branch != "HEAD":
                profile.branches.add(branch)
            profile.messages += messages
    return list(profiles.values())
