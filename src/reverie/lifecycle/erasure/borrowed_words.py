"""Words from erased messages that no citation leads to: quotations, reasons and a consolidation's account."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Connection, Row, select

from reverie.knowledge.ledger import entry_of
from reverie.knowledge.marks import BORROWED_FROM, RESTS_ON
from reverie.knowledge.model import QUOTE, Entry, project_of
from reverie.lifecycle.erasure.job import Gone, Job
from reverie.store import among
from reverie.store.schema.knowledge import ledger, texts

_BORROWING = (QUOTE, "reason", "withdrawal_reason", "withdrawal_quote")
_STAGED_DETAILS = ("context", "justification")


def borrowings(connection: Connection, project_id: int, gone: Gone) -> list[Row[Any]]:
    """The marks on a project's nodes that point at what has gone."""
    marks = select(texts).where(texts.c.project_id == project_id, texts.c.field.in_([BORROWED_FROM, RESTS_ON]))
    return [row for row in connection.execute(marks).all() if gone.holds(row.key)]


def erase_borrowed(job: Job, marks: Collection[Row[Any]]) -> None:
    borrowing = among(texts.c.node_id, {mark.node_id for mark in marks}) & texts.c.field.in_(_BORROWING)
    _erase(job, job.connection.scalars(select(texts.c.id).filter_by(project_id=job.project.id).where(borrowing)).all())
    job.draft.erase_remaining_texts(mark.id for mark in marks)


def erase_accounts(job: Job, gone: Gone, anchors: Collection[int]) -> None:
    """A consolidation that cited what has gone loses its summary and its caller's other words."""
    for entry in _consolidations(job):
        citing = {edge.source_id for edge, _ in entry.linked if edge.type == "cites" and edge.target_id in anchors}
        if citing or any(map(gone.holds, entry.account.get("cited_events", ()))):
            # The quoted texts that have a key are the hash and the id by which an artifact is known again.
            said = (texts.c.field == "quoted") & texts.c.key.is_(None)
            staged = texts.c.field.in_(_STAGED_DETAILS) & among(texts.c.node_id, citing)
            written = select(texts.c.id).filter_by(project_id=job.project.id).where(among(texts.c.id, entry.texts))
            _erase(job, job.connection.scalars(written.where(said | staged)).all())


def _consolidations(job: Job) -> Iterator[Entry]:
    """A project that was merged into this one keeps its own ledger."""
    quoted = job.connection.scalars(select(texts.c.id).filter_by(project_id=job.project.id, field="quoted"))
    chains = among(ledger.c.project_id, set(map(project_of, quoted)))
    return map(entry_of, job.connection.execute(select(ledger).filter_by(action="consolidate").where(chains)).all())


def _erase(job: Job, text_ids: Collection[int]) -> None:
    job.counts.other += job.draft.erase_remaining_texts(text_ids)
