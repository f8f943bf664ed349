"""A session as a whole document, and the files of lines that it landed in."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, structs
from sqlalchemy import Connection, Row, select

from reverie.errors import ReverieError
from reverie.sessions.chunks import read_chunks
from reverie.sessions.integrity import Problem, RecordReport, SessionCheck
from reverie.sessions.reading.queries import Session, SessionEvent, Transcript, read_transcript, session_fields
from reverie.sessions.skeletons import RECEIVER, WITH_DELIVERY, skeleton_events, structure_of
from reverie.sessions.usage import UsageReport, report_usage
from reverie.store import among
from reverie.store.schema.export import deliveries
from reverie.store.schema.record import chunks, usage_of

FILES_PER_PAGE = 32
_PAGE_BYTES = 64 << 20

State = Literal["kept", "removed"]


class LandedFile(Struct, omit_defaults=True):
    number: int
    stream: str | None
    landed_at: datetime
    records: int
    size: int
    digest: str  # SHA-256 of its lines, joined by newlines.
    state: State
    receiver: str  # `accepted`, `rejected` or `unconfirmed`.
    owner: str | None = None  # endpoint|service|instance, if a send was tried.
    removed_at: datetime | None = None
    generation: int | None = None
    lines: list[str] | None = None
    skeleton: list[dict[str, Any]] | None = None


class SessionFiles(Session, kw_only=True):
    files: list[LandedFile]
    next: str | None


class Step(SessionEvent, kw_only=True):
    state: State


class SessionDocument(Session, kw_only=True):
    state: Literal["complete", "incomplete", "mismatch"]
    problems: list[Problem]
    usage: UsageReport
    files: list[LandedFile]  # The files are listed without their lines.
    events: list[Step]
    next: str | None


def read_document(connection: Connection, session: Row[Any], **paging: Any) -> SessionDocument:
    """`paging` is that of `read_transcript`."""
    report = RecordReport()
    SessionCheck(connection, session.project, session, report).run()
    kinds = {problem.kind for problem in report.problems}
    try:
        transcript = read_transcript(connection, session, **paging)
    except ReverieError:  # The page lies in what is damaged, as `problems` says.
        transcript = Transcript(**session_fields(connection, session), events=[], next=None)
    spent = usage_of(session.project_id, session.id)
    return SessionDocument(
        **session_fields(connection, session),
        state="incomplete" if "sequence" in kinds else "mismatch" if "digest" in kinds else "complete",
        problems=report.problems,
        usage=report_usage(connection, {session.project_id: session.project}, spent, "model"),
        files=_files(connection, session),
        events=[
            Step(**structs.asdict(event), state="removed" if event.text is None else "kept")
            for event in transcript.events
        ],
        next=transcript.next,
    )


def read_files(connection: Connection, session: Row[Any], numbers: Sequence[int] | None, after: int) -> SessionFiles:
    """A page of files, each with its lines or, once it is reduced, its skeleton. Unknown numbers are left out."""
    wanted = [chunks.c.number > after]
    if numbers:
        wanted.append(among(chunks.c.number, numbers))
    found = _files(connection, session, *wanted, limit=FILES_PER_PAGE + 1)
    page: dict[int, LandedFile] = {}
    room = _PAGE_BYTES
    for file in found[:FILES_PER_PAGE]:
        if file.state == "kept":
            room -= file.size
        if page and room < 0:
            break
        page[file.number] = file
    for number, lines in read_chunks(connection, session.project_id, session.id, page).items():
        page[number].lines = [line.decode(errors="replace") for line in lines]
    outlines: dict[int | None, list[dict[str, Any]]] = {}
    for file in page.values():
        if file.state == "removed":
            file.skeleton = outlines[file.number] = []
    for event in skeleton_events(connection, session) if outlines else ():
        if event.chunk in outlines:
            outlines[event.chunk].append(structure_of(event))
    more = str(max(page)) if len(found) > len(page) else None
    return SessionFiles(**session_fields(connection, session), files=list(page.values()), next=more)


def _files(connection: Connection, session: Row[Any], *wanted: Any, limit: int | None = None) -> list[LandedFile]:
    described = (column for column in chunks.c if column.name not in ("data", "line_keys"))
    rows = connection.execute(
        select(*described, RECEIVER, deliveries.c.owner)
        .select_from(WITH_DELIVERY)
        .where(chunks.c.project_id == session.project_id, chunks.c.session_id == session.id, *wanted)
        .order_by(chunks.c.number)
        .limit(limit)
    )
    return [
        LandedFile(
            row.number,
            row.stream,
            row.landed_at,
            row.lines,
            row.size,
            row.digest.hex(),
            "removed" if row.removed_at else "kept",
            row.receiver,
            row.owner,
            row.removed_at,
            row.generation,
        )
        for row in rows
    ]
