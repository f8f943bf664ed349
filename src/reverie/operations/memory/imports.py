"""Bringing history in."""

import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NotRequired, TypedDict

import msgspec
from msgspec import Meta, Struct

from reverie.errors import ReverieError
from reverie.ingest.importer import Importer, Problem
from reverie.ingest.parsed_records import parse_record
from reverie.ingest.router import Router
from reverie.ingest.writing.sinks import PreviewSink, StoreSink
from reverie.ingest.writing.writer import Added
from reverie.lifecycle.erasure.hindsight import apply_hindsight
from reverie.lifecycle.erasure.job import Erased
from reverie.lifecycle.restore import restore_store
from reverie.operations.arguments import ProjectName, When
from reverie.operations.context import Context
from reverie.operations.joins import join_repositories
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.projects.catalog import DEFAULT, checked_name
from reverie.sources.formats.messages import MessagesParser
from reverie.sources.records import Skipped
from reverie.sources.registry import all_sources
from reverie.store.backup.bulk import used_tables
from reverie.store.backup.copies import is_restorable
from reverie.team.client import PASSING

if TYPE_CHECKING:
    from reverie.team.link import Link

_ERASURES_WAIT = "it has erasures that would remove something here. They wait for `erase` (`--yes`)"


class Message(TypedDict):
    session: str | int
    text: str
    id: NotRequired[str | int | None]
    project: NotRequired[str | None]
    at: NotRequired[When]
    role: NotRequired[str | None]
    speaker: NotRequired[str | None]
    metadata: NotRequired[dict[str, Any] | None]


class ProjectAdditions(Struct):
    project: str
    sessions: int
    messages: int


class ArchiveMerge(Struct):
    notes: int
    corrections: int  # Retractions, confirmations, supersedences, pins and verdicts on conflicts, and their undoing.
    erasures: list[Erased]  # Those that remove something here. One that says `dry_run` waits for `erase`.
    items: int  # Work items that were added or changed.
    values: int  # Applications' values that were put or removed.
    readings: int  # Sessions whose notes and summary the other machine's model wrote.
    reduced: int  # Sessions that came without their events, which retention had removed there.
    links: int = 0  # From notes to other notes and to work items.


class Imported(Struct):
    sessions: int
    messages: int
    problems: list[Problem]
    problem_count: int  # `problems` stops at 10,000.
    projects: list[ProjectAdditions]
    files: int
    import_id: str | None
    dry_run: bool
    merge: ArchiveMerge | None = None  # It is set when an archive came into a store in use.
    ok: bool = True  # False if nothing came in, and every file had a problem.


@operation(toolset="memory", role="admin", permission="history.import", local_only=True, command="import")
def import_history(
    context: Context,
    paths: Sequence[str] | str | None = None,
    *,
    project: Annotated[str | None, Meta(description="Put everything in this project.")] = None,
    dry_run: Annotated[bool, Meta(description="Only count what would come in.")] = False,
    erase: Annotated[bool, Meta(description="Carry out an archive's erasures without asking.")] = False,
) -> Imported:
    """Import what is new in files, folders or zips; with no paths, in the agents' usual folders.

    Notes:
    - Each of `problems` has a path, a line and a reason; the first 10,000 are listed. If problems left the import
      empty, `ok` is false.
    - Files are UTF-8. A byte-order mark, CRLF, indented records or a JSON array make no difference. A syntax error
      costs only its own record, unless it leaves a quote or a bracket open in an array on one line.
    - Every whole record of a damaged line is imported, and the unreadable bytes are kept. A half-written last line
      waits until it is whole.
    - A time is ISO 8601, a count since 1970, or any spelling with one meaning; without a zone it is UTC. `01/02/2024`
      is reported: a `messages` line is then skipped, and another format's record takes its neighbour's time.
    - Messages without ids are told apart by their time, text and position.
    - A chat export goes to the project `chatgpt` or `claude-ai`. Other history that names no project goes to the
      working folder's, or to `default`.
    - A database cannot be read inside a zip. An archive must be the only path. Merging it needs room in the home for an
      unpacked copy, and matches projects by remote, else by a shared session, else by name.
    """
    found = _existing(paths) if paths or paths == "" else _usual_paths()
    if whole := next((path for path in found if is_restorable(context.store, path)), None):
        if project or len(found) > 1:
            message = f"{whole} holds a whole store. Import it by itself, and without `project`."
            raise ReverieError("invalid_argument", message)
        if _is_in_use(context):
            return _merged(context, whole, dry_run=dry_run, erase=erase)
        return _summary(
            restore_store(context.store, whole, context.progress, dry_run=dry_run).projects, None, dry_run, files=1
        )
    chosen = None if project is None else checked_name(project)
    router = Router(context.config.importing, chosen=chosen, fallback=context.default_target())
    sink = (
        PreviewSink(context.store, router)
        if dry_run
        else StoreSink(context.store, router, context.now, context.writable)
    )
    importer = Importer(context.store, router, sink, context.progress)
    importer.run(found)
    additions = sink.added if dry_run else _after_joining(context, sink.added)
    summary = _summary(additions, sink.import_id, dry_run, importer.files)
    summary.problems, summary.problem_count = importer.problems, importer.problem_count
    troubled = {problem.path for problem in importer.problems}
    summary.ok = bool(additions) or not troubled or len(troubled) < importer.files
    return summary if dry_run else _sent_on(context, summary)


@operation(toolset="memory", role="agent", permission="messages.add", route=Route("laptop"))
def add_messages(context: Context, messages: Sequence[Message], *, project: ProjectName = None) -> Imported:
    """Append messages to their sessions. One sent again under its `id` is not added twice."""
    router = Router(context.config.importing, chosen=None, fallback=project or context.default_target())
    parser, parsed_records, problems = MessagesParser(), [], []
    for number, message in enumerate(messages, start=1):
        record = msgspec.json.encode(message | {"at": _written(message.get("at") or context.now())})
        parsed = parse_record(parser, record)
        if isinstance(parsed, Skipped):
            raise ReverieError("invalid_argument", f"Nothing was added. Message {number}: {parsed.reason}")
        if refusal := router.refusal(context.store, parsed.entry.conversation):
            problems.append(Problem("messages", number, refusal))
            continue
        if parsed.entry.message_id is None:
            parsed.mark_appended()
        if not message.get("at"):
            parsed.entry.at = None  # The writer dates it, since only the writer knows the session's latest time.
        if parsed.entry.problem:
            problems.append(Problem("messages", number, parsed.entry.problem))
        parsed_records.append(parsed)
    sink = StoreSink(context.store, router, context.now, context.writable)
    sink.take(parsed_records)
    summary = _summary(sink.added, sink.import_id, dry_run=False, files=0)
    summary.problems, summary.problem_count = problems, len(problems)
    return _sent_on(context, summary)


def _is_in_use(context: Context) -> bool:
    with context.store.read() as connection:
        return bool(used_tables(connection))


def _merged(context: Context, archive: Path, *, dry_run: bool, erase: bool) -> Imported:
    from reverie.merging.merger import Merger
    from reverie.operations.graph.helpers import record_conflicts

    router = Router(context.config.importing, chosen=None, fallback=DEFAULT)
    refusal, dispute = partial(router.refusal, context.store), partial(record_conflicts, context)
    merge = Merger(context.store, context.caller.name, context.now(), refusal, dispute, erase, dry_run).run(
        archive, context.progress
    )
    summary = _summary(merge.added, None, dry_run, files=1)
    summary.merge = ArchiveMerge(
        merge.carried.notes,
        merge.carried.corrections,
        merge.erasures,
        merge.items,
        merge.values,
        merge.readings,
        merge.reduced,
        merge.links,
    )
    waiting = [_ERASURES_WAIT] if merge.erasures and not erase else []
    summary.problems = [Problem(str(archive), None, reason) for reason in merge.left_out + waiting]
    summary.problem_count = len(summary.problems)
    return summary if dry_run else _sent_on(context, summary)


def _after_joining(context: Context, additions: dict[str, Added]) -> dict[str, Added]:
    """Join the projects that prove to be one repository, and count their additions together."""
    grown = [name for name, added in additions.items() if added.records]
    new_names = join_repositories(context, grown)
    joined: dict[str, Added] = {}
    for name, added in additions.items():
        joined.setdefault(new_names.get(name, name), Added()).count(added)
    return joined


def _sent_on(context: Context, summary: Imported) -> Imported:
    """Settle what the new lines showed to be secret. On a laptop, then send the server what it lacks, if it answers."""
    apply_hindsight(context.store, context.now())
    if link := context.link():
        try:
            reasons = link.send(context.progress).problems
        except ReverieError as error:
            if error.code not in PASSING and _is_for_server(context, link, summary):
                raise
            reasons = [f"Kept on this machine until the server can take it. {error}"]
        summary.problems += [Problem(link.membership.url, 0, reason) for reason in reasons]
        summary.problem_count += len(reasons)
    return summary


def _is_for_server(context: Context, link: "Link", summary: Imported) -> bool:
    """A refusal of the shared projects' history must not fail an import of private ones."""
    with context.store.read() as connection:
        shared = {project.name for project in link.shared(connection)}
    return any(added.project in shared for added in summary.projects)


def _written(at: object) -> object:
    return at.isoformat() if isinstance(at, datetime) else at


def _existing(paths: str | Sequence[str]) -> list[Path]:
    written = [paths] if isinstance(paths, str) else paths
    if "" in written:  # An unset shell variable gives an empty path, which would stand for the whole working folder.
        raise ReverieError("invalid_argument", "A path is empty. Write `.` for the working folder.")
    found = [Path(os.path.expanduser(path)) for path in written]
    if missing := [str(path) for path in found if not os.path.exists(path)]:
        raise ReverieError("not_found", f"There is no file or folder {', '.join(missing)}.")
    return found


def _usual_paths() -> list[Path]:
    return [path for source in all_sources() for path in source.usual_paths() if path.exists()]


def _summary(additions: Mapping[str, Added], import_id: str | None, dry_run: bool, files: int) -> Imported:
    grown = {name: added for name, added in sorted(additions.items()) if added.records}
    return Imported(
        sessions=sum(added.sessions for added in grown.values()),
        messages=sum(added.messages for added in grown.values()),
        problems=[],
        problem_count=0,
        projects=[ProjectAdditions(name, added.sessions, added.messages) for name, added in grown.items()],
        files=files,
        import_id=import_id if grown else None,
        dry_run=dry_run,
    )
