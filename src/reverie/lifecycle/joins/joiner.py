"""Comparing projects: those that are clearly one repository are merged, and the others are offered to the person."""

from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cache
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from reverie.lifecycle.joins.clues import Clues, gather_clues
from reverie.lifecycle.joins.evidence import Certainty, evidence_for
from reverie.lifecycle.joins.names import name_after_repository, standing
from reverie.lifecycle.joins.profiles import Profile, read_profiles
from reverie.lifecycle.joins.repositories import testimony_of
from reverie.lifecycle.merge import merge_project
from reverie.projects.catalog import change_name, find_project
from reverie.projects.identity import add_keys, keys_of, live_locations, owners_of, tie
from reverie.store import Store, put_rows, take_lock
from reverie.store.schema.projects import project_clues
from reverie.store.schema.record import projects
from reverie.store.schema.team import shares, tokens

_AGENT = "reverie"


class Join(NamedTuple):
    part: Profile
    whole: Profile
    certainty: Certainty
    reason: str


def join_projects(store: Store, now: datetime, shared: Collection[int], due: set[int]) -> dict[str, str]:
    """Returns each name that has gone, with the name that it leads to. `shared` are a laptop's shared projects."""
    with store.read() as connection:
        profiles = read_profiles(connection)
        for profile in profiles:
            if profile.project.id in due:
                profile.clues = Clues() if profile.live else gather_clues(connection, profile.project.id)
        comparison = _Comparison(connection, profiles, shared)
    names = [profile.project.name for profile in profiles]
    for certainty in (Certainty.BY_GIT, Certainty.BY_PATH, Certainty.BY_GIT):
        while join := next((one for one in comparison.joins(due) if one.certainty >= certainty), None):
            with store.write() as connection:
                due.add(comparison.carry_out(connection, join, now).project.id)
    with store.write() as connection:
        for profile in comparison.profiles:
            if profile.project.id in due and profile.project.id not in shared:
                name_after_repository(connection, profile, has_grown=profile not in profiles)
        _remember(connection, due, comparison.profiles)
        found = {name: find_project(connection, name) for name in names}
    return {name: project.name for name, project in found.items() if project and project.name != name}


def doubtful_joins(store: Store, shared: Collection[int]) -> list[Join]:
    with store.read() as connection:
        comparison = _Comparison(connection, read_profiles(connection), shared)
    joins = comparison.joins({profile.project.id for profile in comparison.profiles})
    return list({frozenset([join.part, join.whole]): join for join in joins}.values())


class _Comparison:
    def __init__(self, connection: Connection, profiles: list[Profile], shared: Collection[int]) -> None:
        self.profiles = profiles
        self._shared = shared
        # Others have a way into these, so a guess must not put more into them.
        limited = connection.scalars(select(tokens.c.project_ids).where(tokens.c.revoked_at.is_(None)))
        self._behind_tokens = {project_id for project_ids in limited for project_id in project_ids or ()}
        self._sent = set(connection.scalars(select(shares.c.project_id)))
        commits = {commit for profile in profiles if not profile.live for commit in profile.clues.commits}
        ask = cache(lambda whole: testimony_of(whole.live, commits))
        self._evidence = cache(lambda part, whole: evidence_for(part, whole, ask))

    def joins(self, due: Collection[int]) -> Iterator[Join]:
        """The best join for each project. If several fit it equally well, each is doubtful."""
        changed = [profile for profile in self.profiles if profile.project.id in due]
        for part in self.profiles:
            if part not in changed and not any(self._evidence(part, whole) for whole in changed):
                continue
            others = (whole for whole in self.profiles if whole is not part)
            found = [Join(part, whole, *why) for whole in others if (why := self._evidence(part, whole))]
            best = [join for join in found if join.certainty == max(one.certainty for one in found)]
            rivals = [join for join in best if _is_rival(join)]
            if len(rivals) > 1:
                yield from (join._replace(certainty=Certainty.DOUBTFUL) for join in rivals)
            elif best:
                join = max(best, key=lambda one: standing(one.whole))
                yield join if self._may_merge(join) else join._replace(certainty=Certainty.DOUBTFUL)

    def carry_out(self, connection: Connection, join: Join, now: datetime) -> Profile:
        """The smaller project moves, since its index is built again. The repository's own folder gives the name."""
        pair = (join.part, join.whole)
        source, target = sorted(pair, key=lambda one: (one.project.id in self._sent, one.messages))
        by_path = join.certainty == Certainty.BY_PATH
        ranked = sorted(pair, key=lambda one: (*standing(one)[:-1], one is join.whole) if by_path else standing(one))
        other_name, name = (one.project.name for one in ranked)
        if name.endswith(f"/{other_name}"):
            name = other_name  # It was longer only because the other had taken this one.
        take_lock(connection, "project names")
        merge_project(connection, source.project, target.project, _AGENT, now)
        keeps_name = name == target.project.name or target.project.id in self._sent
        project = target.project if keeps_name else change_name(connection, target.project, name)
        joined = source.joined_with(target, project)
        self.profiles = [joined, *(profile for profile in self.profiles if profile not in pair)]
        return joined

    def _may_merge(self, join: Join) -> bool:
        ids = {join.part.project.id, join.whole.project.id}
        same_side = len({project_id in self._shared for project_id in ids}) == 1
        return same_side and not ids <= self._sent and not ids & self._behind_tokens


def _is_rival(join: Join) -> bool:
    """Whether the project is a repository in its own right, which no other candidate could be a part of."""
    return bool(join.whole.live) if join.certainty == Certainty.BY_GIT else not join.whole.is_only_worktrees


def _remember(connection: Connection, due: set[int], profiles: list[Profile]) -> None:
    """Keep the clues, the marks of each git folder, and the remotes by which a new clone will find its project."""
    clues = {profile.project.id: profile.clues for profile in profiles}
    for project_id in sorted(due.intersection(connection.scalars(select(projects.c.id)))):
        live = live_locations(keys_of(connection, project_id))
        for place in live:
            if (found := find_project(connection, place)) and found.id == project_id:
                tie(connection, project_id, place)
        its = clues.get(project_id, Clues())
        remotes = [] if live else [f"remote:{remote}" for remote in its.remotes]
        add_keys(connection, project_id, set(remotes) - owners_of(connection, remotes).keys())
        put_rows(connection, project_clues, [{"project_id": project_id, "clues": msgspec.to_builtins(its)}])
