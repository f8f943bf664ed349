"""What a project is called once it has been joined. Its earlier names keep leading to it."""

import os

from sqlalchemy import Connection

from reverie.lifecycle.joins.profiles import Profile
from reverie.projects.catalog import DEFAULT, PERSONAL, change_name, find_project
from reverie.projects.locations import last_step, values_of
from reverie.projects.worktrees import is_managed, repository_folder


def standing(profile: Profile) -> tuple[bool, bool, bool, bool, int]:
    """The higher it is, the more likely the project's name is the repository's. A worktree's name is the longer."""
    name = last_step(profile.project.name)
    is_the_roots = name in map(last_step, profile.roots)
    return _was_chosen(profile), bool(profile.live), not profile.is_only_worktrees, is_the_roots, -len(name)


def name_after_repository(connection: Connection, profile: Profile, *, has_grown: bool) -> None:
    """A project that took its name from a worktree takes the repository's, once that is known."""
    name = last_step(profile.project.name)
    git_folders = values_of(profile.keys, "git") | {mark.partition("@")[2] for mark in values_of(profile.keys, "born")}
    if _was_chosen(profile) or name in (last_step(os.path.dirname(folder)) for folder in git_folders):
        return
    remotes = set(map(last_step, profile.remotes))
    if profile.live:
        roots = [] if name in remotes else [profile.live[0].root]
    else:
        attested = remotes | {last_step(root) for root in profile.roots if is_managed(root)}
        latest_first = map(repository_folder, sorted(profile.folders, key=profile.folders.__getitem__, reverse=True))
        roots = [root for root in latest_first if has_grown and last_step(root) in attested]
    better = roots[0].rpartition("/")[2][:60] if roots else ""
    is_new = better not in ("", DEFAULT, PERSONAL, profile.project.name)
    if is_new and find_project(connection, better) in (None, profile.project):
        change_name(connection, profile.project, better)


def _was_chosen(profile: Profile) -> bool:
    """Whether a person named it, rather than a folder."""
    folders = {*profile.folders, *profile.roots, *values_of(profile.keys, "path")}
    return last_step(profile.project.name) not in map(last_step, folders)
