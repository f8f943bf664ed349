"""Taking a store out as an archive, a backup or Markdown, and putting one back."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from sqlalchemy import Connection

from reverie.errors import ReverieError
from reverie.export.files import new_file
from reverie.export.markdown import knowledge_blocks, session_blocks
from reverie.knowledge.queries.snapshot import Snapshot
from reverie.lifecycle.restore import restore_store
from reverie.operations.arguments import ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.upkeep.rules_file import export_rules
from reverie.sessions.hidden.masked_values import secrets_to_withhold
from reverie.sessions.reading.queries import find_session
from reverie.store.backup.copies import back_up, export_store

Format = Literal["archive", "markdown", "rules", "sqlite"]
Destination = Annotated[str, Meta(description="A new file, or a folder in which to make one with a dated name.")]

_ENDINGS: dict[Format, str] = {"archive": "reverie", "markdown": "md", "sqlite": "db"}


class Exported(Struct):
    path: str
    format: Format
    bytes: int
    notices: list[str]


class Restored(Struct):
    projects: list[str]
    sessions: int
    messages: int
    rows: int
    dry_run: bool


@operation(toolset=None, role="admin", permission="store.export", local_only=True)
def export(
    context: Context,
    path: Destination = ".",
    *,
    session: Annotated[str | None, Meta(description="Write this session as Markdown.")] = None,
    project: ProjectName = None,
    format: Annotated[
        Literal["archive", "markdown", "rules"] | None,
        Meta(description="By default Markdown with `session` or a path that ends in .md, otherwise an archive."),
    ] = None,
) -> Exported:
    """Write the whole store as a lossless archive, or a session or a project's knowledge as Markdown.

    The format `rules` keeps the user's rules and decisions in a marked block of a file, by default AGENTS.md.
    """
    if format == "rules":
        if session is not None:
            raise ReverieError("invalid_argument", "Rules belong to a project, so leave `session` out.")
        target, notices = export_rules(context, path, project)
        return Exported(str(target), format, target.stat().st_size, notices)
    chosen = format or ("markdown" if session is not None or path.lower().endswith(".md") else "archive")
    if chosen == "markdown":
        return _written(
            context, path, chosen, lambda source, draft: _markdown(context, source, draft, session, project)
        )
    if session is not None or project is not None:
        raise ReverieError(
            "invalid_argument",
            "An archive holds the whole store. For a session or a project's knowledge, use the format markdown.",
        )
    return _written(context, path, chosen, lambda source, draft: export_store(source, draft, context.now()))


@operation(toolset=None, role="admin", permission="store.export", local_only=True)
def backup(context: Context, path: Destination = ".") -> Exported:
    """Copy the store as it is at one moment, while it stays in use. `restore` takes the copy.

    Notes:
    - On SQLite it copies the file, and refuses a damaged one. On PostgreSQL it writes an archive. It never overwrites a
      file, and a kill leaves at most a `reverie-*.partial`.
    - A SQLite backup also opens as `reverie.db` in a new home. Never copy it over a store that has a `reverie.db-wal`.
    """
    chosen: Format = "sqlite" if context.store.backend.name == "sqlite" else "archive"
    return _written(context, path, chosen, lambda source, draft: back_up(source, draft, context.now()))


@operation(toolset=None, role="admin", permission="history.import", local_only=True)
def restore(
    context: Context,
    path: str,
    *,
    dry_run: Annotated[bool, Meta(description="Only check the file, and count what it holds.")] = False,
    max_mib: Annotated[int, Meta(ge=1, description="How far an archive may expand.")] | None = None,
) -> Restored:
    """Fill an empty store from an archive or a backup, all or nothing."""
    source, max_bytes = Path(os.path.expanduser(path)), max_mib and max_mib << 20
    counts = restore_store(context.store, source, context.progress, dry_run=dry_run, max_bytes=max_bytes)
    added = counts.projects.values()
    sessions, messages = sum(one.sessions for one in added), sum(one.messages for one in added)
    return Restored(sorted(counts.projects), sessions, messages, counts.rows, dry_run)


def _written(context: Context, path: str, format: Format, write: Callable[[Connection, Path], None]) -> Exported:
    target = Path(os.path.expanduser(path)).absolute()
    if os.path.isdir(target) or path.endswith(("/", os.sep)):
        target /= f"reverie-{context.now():%Y%m%d-%H%M%S}.{_ENDINGS[format]}"
    with new_file(target) as draft, context.store.read() as connection:
        write(connection, draft)
    notices = []
    if target.resolve().is_relative_to(context.home.resolve()):
        notices.append("The file is in Reverie's home, and erasure and retention do not reach it. Move it out.")
    if context.link():
        notices.append("It holds what this machine has. Export the team's store on its server.")
    return Exported(str(target), format, target.stat().st_size, notices)


def _markdown(context: Context, connection: Connection, draft: Path, session: str | None, project: str | None) -> None:
    blocks = list(_blocks(context, connection, session, project))
    secrets = secrets_to_withhold(connection, b"\n".join(msgspec.json.encode([block]) for block in blocks))
    with draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{secrets.text(block) if secrets else block}\n\n" for block in blocks)


def _blocks(context: Context, connection: Connection, session: str | None, project: str | None) -> Iterator[str]:
    within = context.named_or_all(connection, project, all_projects=session is not None)
    if session is not None:
        return session_blocks(connection, find_session(connection, within, session))
    if len(within) != 1:
        raise ReverieError("invalid_argument", "Name the `project` whose knowledge to write, or a `session`.")
    return knowledge_blocks(Snapshot(connection, within[0]))
