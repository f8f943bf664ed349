"""An erasure from start to end. It is one transaction, and a preview is that transaction rolled back."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import Connection, Row, select

from reverie.board.changes import erase_items
from reverie.errors import ReverieError
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import ANCHOR_TYPES
from reverie.knowledge.queries.snapshot import locate, locate_collected
from reverie.lifecycle.erasure import graph, history, tables
from reverie.lifecycle.erasure.borrowed_words import borrowings
from reverie.lifecycle.erasure.job import Counts, Erased, Job, Kind
from reverie.lifecycle.erasure.lines import Line
from reverie.lifecycle.erasure.redactor import mask_project, mask_sessions, redact_project
from reverie.privacy.phrases import MOST_SHOWN, Phrase
from reverie.privacy.redactions import Redaction, Secrets
from reverie.privacy.secrets import Masker
from reverie.projects.catalog import PERSONAL, Project, find_project
from reverie.sessions.imports import UNDONE
from reverie.store import among
from reverie.store.compaction import request_compaction
from reverie.store.schema.record import chunks, sessions


class Eraser:
    """Call one of the methods that erase, and then `seal`."""

    def __init__(
        self, connection: Connection, within: Sequence[Project], agent: str, now: datetime, *, limited: bool
    ) -> None:
        """A caller who is `limited` to some projects has no effect on what others take in later."""
        self._connection = connection
        self._within = {project.id: project for project in within}
        self._agent = agent
        self._now = now
        self._limited = limited
        self._jobs: list[Job] = []
        self._outside_projects = 0

    def session(self, name: str, *, with_parents: bool) -> None:
        """Erase a session by its whole id: a prefix could name another session once this one has gone."""
        named = select(sessions).filter_by(external_id=name).where(among(sessions.c.project_id, self._within))
        holders = [self._within[row.project_id] for row in self._connection.execute(named)]
        if not holders:
            raise ReverieError("not_found", f"There is no session {name!r}. Erasing needs its whole id.")
        if len(holders) > 1:
            choices = ", ".join(sorted(project.name for project in holders))
            raise ReverieError("ambiguous", f"{choices} each have a session {name!r}. Name the project too.")
        job = self._job(holders[0].id)
        history.erase_sessions(job, self._connection.execute(named).all(), with_parents=with_parents)
        self._reach_personal(job)

    def project(self) -> None:
        (project_id,) = self._within
        job = self._job(project_id)
        tables.empty_project(job)
        its_sessions = self._connection.execute(select(sessions).filter_by(project_id=project_id)).all()
        history.erase_sessions(job, its_sessions, with_parents=True)
        graph.erase_all_knowledge(job)
        self._reach_personal(job)
        job.notices.append("The project stays, empty, with its name, its anchors and its ledger.")

    def imported(self, import_id: str) -> None:
        landed = select(chunks.c.project_id).filter_by(import_id=import_id).distinct()
        project_ids = sorted(self._connection.scalars(landed.where(among(chunks.c.project_id, self._within))))
        if not project_ids or import_id == UNDONE:
            raise ReverieError("not_found", f"There is no import {import_id!r}. `reverie imports` lists them.")
        for job in [self._job(project_id, everywhere=False) for project_id in project_ids]:
            history.erase_import(job, import_id)
            self._reach_personal(job)

    def node(self, name: str) -> None:
        project_id, node_id = locate_collected(self._connection, self._within, name) or self._locate(name)
        job = self._job(project_id)
        job.draft.load([node_id])
        if node_id in job.draft.nodes:
            graph.erase_nodes(job, [node_id])
        else:
            graph.erase_collected(job, [node_id])
        job.notices.append("Its source messages remain, and `recall` still finds them. Erase the text to reach those.")

    def text(self, phrase: Phrase, *, whole_store: bool) -> None:
        for job in [self._job(project_id, everywhere=whole_store) for project_id in sorted(self._within)]:
            redact_project(job, phrase)
        self._redact_store(phrase, whole_store)

    def mask(self, *, whole_store: bool) -> None:
        for job in [self._job(project_id, everywhere=False) for project_id in sorted(self._within)]:
            mask_project(job)
        self._redact_store(Secrets(Masker()), whole_store)

    def mask_sessions(self, project_id: int, chosen: Sequence[Row[Any]], redaction: Redaction) -> None:
        mask_sessions(self._job(project_id), chosen, redaction)

    def lines(self, session: Row[Any], unwanted: Callable[[Row[Any], Line], bool]) -> None:
        history.erase_lines(self._job(session.project_id), session, unwanted)

    def note(self, project: Project, node_id: int) -> None:
        self._within[project.id] = project
        graph.erase_nodes(self._job(project.id), [node_id])

    def items(self, project_id: int, ids: Collection[str]) -> None:
        self._job(project_id).counts.items += erase_items(self._connection, project_id, ids)

    def seal_if_changed(self, kind: Kind) -> bool:
        """Sealing has the file rewritten, which upkeep must not cause when nothing changed."""
        changed = any(job.counts != Counts() for job in self._jobs)
        if changed:
            self.seal(kind, dry_run=False)
        return changed

    def _locate(self, name: str) -> tuple[int, int]:
        snapshot, node = locate(self._connection, list(self._within.values()), name)
        if node.type in ANCHOR_TYPES:
            raise ReverieError("invalid_argument", f"{name} is an anchor, which holds no text and always stays.")
        return snapshot.project.id, node.id

    def _reach_personal(self, job: Job) -> None:
        """What an agent stores in `personal` quotes a message of another project."""
        personal = None if self._limited else find_project(self._connection, PERSONAL)
        if personal and personal.id != job.project.id and borrowings(self._connection, personal.id, job.gone):
            self._within[personal.id] = personal
            graph.erase_knowledge_from(self._job(personal.id), job.gone)

    def _redact_store(self, redaction: Redaction, whole_store: bool) -> None:
        changed_rows = tables.redact_store(self._connection, redaction)
        self._outside_projects = changed_rows if whole_store else 0  # Such rows may tell of any project.

    def seal(self, kind: Kind, *, dry_run: bool) -> Erased:
        """Write a ledger row in each project that changed, which says what kind of erasure it was and how large."""
        changed = [job for job in self._jobs if job.counts != Counts() or job.draft.entry.erased]
        for job in changed:
            tables.follow_rewritten_lines(job)
            job.draft.entry.account |= {"erased": kind, "counts": asdict(job.counts)}
            job.draft.seal("mask" if kind == "secrets" else "erase", even_if_empty=True)
        totals = Counts(other=self._outside_projects)
        for job in changed:
            totals.add(job.counts)
        # The file is compacted even if nothing was found, since it may keep fragments of rows deleted in other ways.
        request_compaction(self._connection, traceless=True)
        receivers = sorted({receiver for job in self._jobs for receiver in job.receivers})
        notices = [f"A copy was already pushed to {receiver}." for receiver in receivers]
        notices += dict.fromkeys(notice for job in self._jobs for notice in job.notices)
        names = [job.project.name for job in changed]
        return Erased(
            kind=kind,
            dry_run=dry_run,
            projects=names,
            pushed=bool(receivers),
            pushed_to=receivers,
            notices=notices,
            matches=[mask for job in changed for mask in job.masks][:MOST_SHOWN] if dry_run else [],
            touched=[session for job in changed for session in job.touched_sessions()] if dry_run else [],
            **asdict(totals),
        )

    def _job(self, project_id: int, *, everywhere: bool = True) -> Job:
        """Lock the project and return its job. A project has one job, since its ledger takes one row at a time."""
        if known := next((job for job in self._jobs if job.project.id == project_id), None):
            return known
        draft = Draft(self._connection, project_id, self._agent, self._now)
        self._jobs.append(Job(self._connection, self._within[project_id], draft, everywhere and not self._limited))
        return self._jobs[-1]
