"""Checking a project's record and its index, and rebuilding what is derived."""

from array import array
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from reverie.index.integrity import drop_postings, index_faults, reuse_vectors
from reverie.index.writer import add_documents
from reverie.knowledge.rows import node_documents
from reverie.projects.catalog import Project, lock_project
from reverie.sessions.events import index_sessions
from reverie.sessions.integrity import Problem, RecordReport, SessionCheck
from reverie.sessions.skeletons import RETIRED
from reverie.store import Store
from reverie.store.schema.record import chunks, sessions


def verify_record(store: Store, within: Collection[Project]) -> RecordReport:
    """Check each project in a snapshot of its own. It changes nothing."""
    report = RecordReport()
    for project in within:
        with store.read() as connection:
            _verify_project(connection, project, report)
    return report


def repair_record(store: Store, project: Project, found: Collection[Problem]) -> None:
    """Rebuild the derived state that a check found wrong. Damage to the record itself stays."""
    with store.write() as connection:
        lock_project(connection, project.id)
        miscounted = {problem.session for problem in found}
        for session in _sessions_of(connection, project.id):
            if session.external_id in miscounted:
                SessionCheck(connection, project.name, session, RecordReport()).run().repair()
        if any(problem.kind == "index" for problem in found):
            reindex(connection, project.id)


def reindex(connection: Connection, project_id: int) -> None:
    """Index a locked project afresh. Sound vectors are kept, and the others fill in behind."""
    drop_postings(connection, project_id)
    index_sessions(connection, project_id, [session.id for session in _sessions_of(connection, project_id)])
    add_documents(connection, project_id, node_documents(connection, project_id))
    reuse_vectors(connection, project_id)


def _verify_project(connection: Connection, project: Project, report: RecordReport) -> None:
    documents = array("q", (node.id for node in node_documents(connection, project.id)))
    embeddable, rows = documents[:], _sessions_of(connection, project.id)
    landed = set(connection.scalars(select(chunks.c.session_id).filter_by(project_id=project.id).distinct()))
    if lost := landed - {session.id for session in rows}:
        detail = f"Sessions that are missing, though their lines are here: {len(lost)}."
        report.problems.append(Problem(project.name, None, "sequence", detail))
    for session in rows:
        report.retired_sessions += session.content == RETIRED
        report.sessions += session.listed
        check = SessionCheck(connection, project.name, session, report).run()
        documents += check.documents
        embeddable += check.embeddable
    for fault in index_faults(connection, project.id, documents, embeddable):
        report.problems.append(Problem(project.name, None, "index", fault, repairable=True))


def _sessions_of(connection: Connection, project_id: int) -> Sequence[Row[Any]]:
    return connection.execute(select(sessions).where(sessions.c.project_id == project_id).order_by(sessions.c.id)).all()
