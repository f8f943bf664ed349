"""Which project a conversation belongs to, and whether the config keeps it out."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

import msgspec
from sqlalchemy import Connection, select

from reverie.config.sections import ImportSettings
from reverie.hashing import key_of
from reverie.ingest.lost_folders import excluded_before, exclusion_row, named_in
from reverie.privacy.secrets import mask_record, mask_text
from reverie.projects.catalog import Project, find_project
from reverie.projects.identity import keys_of
from reverie.projects.locations import Location, last_step, location_of, values_of
from reverie.sources.entries import Conversation
from reverie.sources.files import READ_ERRORS, InputFile
from reverie.store import Store
from reverie.store.schema.record import projects, sessions
from reverie.unrecorded import has_unrecorded, is_unrecorded, leave_unrecorded

Target = str | Location


class Router:
    def __init__(self, settings: ImportSettings, *, chosen: str | None, fallback: Target) -> None:
        """`chosen` takes every conversation; `fallback` takes those that say nothing of their project."""
        self._settings = settings
        self._chosen = chosen
        self._fallback = fallback
        self._locations: dict[tuple[str, str | None], Location] = {}
        self.excluded_checkouts: dict[str, dict[str, Any]] = {}  # The sink saves these rows with its next batch.
        self._patterns = [
            _comparable(os.path.realpath(os.path.expanduser(path)) if path[:1] in "~/" else path)
            for path in settings.exclude_paths
            if path
        ]
        exclusions = {"exclude_projects": settings.exclude_projects, "exclude_paths": settings.exclude_paths}
        # A saved position holds only under the same exclusions and chosen project. The 2 sets it apart from the first
        # release's positions, whose files are checked once for damaged lines.
        self.first_release_scope = key_of(msgspec.json.encode([exclusions, chosen]))
        self.scope = key_of(msgspec.json.encode([exclusions, chosen, 2]))

    def target(self, conversation: Conversation) -> Target:
        return self._chosen or self._own_target(conversation)

    def parent_project(self, connection: Connection, conversation: Conversation) -> Project | None:
        """A subagent follows its parent session, whichever folder it ran in."""
        if self._chosen or not conversation.stream:
            return None
        holders = connection.execute(
            select(projects.c.id, projects.c.name)
            .join(sessions, sessions.c.project_id == projects.c.id)
            .where(sessions.c.external_id == conversation.session, sessions.c.source == conversation.source)
        ).all()
        return Project(*holders[0]) if len(holders) == 1 else None

    def excluded_path(self, path: str) -> str | None:
        if not self._patterns:
            return None
        inside = PurePosixPath(_comparable(path))
        folders = [str(folder) for folder in (inside, *inside.parents)]
        for pattern in self._patterns:
            anchored = pattern if os.path.isabs(pattern) or pattern.startswith("*") else f"*/{pattern}"
            if any(folder == pattern or fnmatchcase(folder, anchored) for folder in folders):
                return "excluded by `import.exclude_paths`"
        return None

    def refusal(
        self, store: Store, conversation: Conversation, file: InputFile | None = None, ancestors: Sequence[str] = ()
    ) -> str | None:
        """Why the conversation may not come in, if it may not. A fork repeats what its `ancestors` said."""
        copied = _opening_ids(file) if file and has_unrecorded(store.home) else []
        if any(is_unrecorded(store.home, name) for name in (conversation.session, *ancestors, *copied)):
            # Its own subagents and forks may name only this one.
            leave_unrecorded(os.fspath(store.home), conversation.stream or conversation.session)
            return "excluded by REVERIE_OFF"
        if not self._patterns and not self._settings.exclude_projects:
            return None
        with store.read() as connection:
            return self._excluded(connection, conversation, file)

    def _excluded(self, connection: Connection, conversation: Conversation, file: InputFile | None) -> str | None:
        own = self._own_target(conversation)
        project = find_project(connection, own)
        names = [name for name in (self._chosen, project and project.name) if name]
        if isinstance(own, str):
            return self._excluded_name([own, *names])
        folders, remotes = {own.root}, {own.value("remote")} - {""}
        if not os.path.isdir(conversation.folder or own.root):
            named_remotes, checkouts = named_in(file) if file else (set(), set())
            remotes |= named_remotes
            before = excluded_before(connection, own, remotes)
            if None in before:
                return "excluded by `[import]`, as it was when its folder existed"
            git_folders = values_of(keys_of(connection, project.id), "git") if project else ()
            folders |= {*checkouts, *filter(None, before), *map(os.path.dirname, git_folders)}
            names += map(last_step, remotes)
        names += [name for folder in folders for name in Location((), folder).names()]
        folders.add(os.path.realpath(conversation.folder or own.root))
        reason = next(filter(None, map(self.excluded_path, folders)), None) or self._excluded_name(names)
        if reason and own.key("root"):
            self.excluded_checkouts[own.key("root")] = exclusion_row(own)
        return reason

    def _excluded_name(self, names: list[str]) -> str | None:
        patterns = self._settings.exclude_projects
        if any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in names):
            return "excluded by `import.exclude_projects`"
        return None

    def _own_target(self, conversation: Conversation) -> Target:
        if conversation.project or not conversation.folder:
            return conversation.project or self._fallback
        key = (conversation.folder, conversation.remote)
        if key not in self._locations:
            self._locations[key] = masked_location(*key)
        return self._locations[key]


def masked_location(folder: str, remote: str | None = None) -> Location:
    location = location_of(folder, remote)
    # A key's kind is left out of the search, since `root:` reads like a user's name before a password.
    keys = (f"{kind}:{mask_text(value)}" for kind, _, value in (key.partition(":") for key in location.keys))
    return Location(tuple(keys), mask_text(location.root), location.is_repository)


def masked_conversation(conversation: Conversation) -> Conversation:
    """A parser may take a conversation from a file's name or from a look ahead, neither of which was masked."""
    fields = (
        None if value is None else value.encode(errors="replace").decode()
        for value in msgspec.structs.astuple(conversation)
    )
    return Conversation(*msgspec.json.decode(mask_record(msgspec.json.encode(list(fields)))))


def _comparable(path: str) -> str:
    return os.path.normcase(path).replace("\\", "/").rstrip("/")


def _opening_ids(file: InputFile) -> list[str]:
    """The ids of a Claude Code transcript's first lines, which are all that shows whose fork it is."""
    try:
        return [record["uuid"] for record in file.first_records if isinstance(record.get("uuid"), str)]
    except READ_ERRORS:
        return []
