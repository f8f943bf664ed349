"""Notes, retractions, confirmations and supersedences, on their way between a laptop's copy and its server."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, select

from reverie.knowledge.draft import Draft
from reverie.knowledge.transfer.receiver import follow_statements
from reverie.knowledge.transfer.statements import AUTOMATIC, Statement, curated_ids, statements_of
from reverie.store import Store, among
from reverie.store.schema.knowledge import graphs, nodes
from reverie.store.schema.team import sent, shares
from reverie.team.client import Client
from reverie.team.outbox import mark_sent

# The table `sent` keeps these marks too, under session ids that no session has.
_NOTES = 0  # The last node whose note the first release sent.
SENT = -1  # How far this laptop's ledger has been sent.
_FOLLOWED = -2  # How far the server's ledger has been followed.
TOLD = -3  # A key of the remotes that the server was last told of.
_NODES_AT_ONCE = 100


class Unsent(Struct):
    sequence: int
    node_ids: list[int]


class ProjectCorrections(Struct):
    sequence: int  # The head of its ledger.
    statements: list[Statement]


class Corrections(Struct):
    projects: dict[str, ProjectCorrections]


def unsent_corrections(connection: Connection, project_ids: Collection[int]) -> dict[int, Unsent]:
    marks, notes = marks_of(connection, SENT), marks_of(connection, _NOTES)
    heads = select(graphs.c.project_id, graphs.c.sequence).where(among(graphs.c.project_id, project_ids))
    unsent = {}
    for project_id, sequence in connection.execute(heads).all():
        if sequence > (mark := marks.get(project_id, 0)):
            ids = curated_ids(connection, project_id, mark, ignoring=AUTOMATIC)
            if not mark and project_id in notes:  # The server may have erased such a note since.
                old = select(nodes.c.id).filter_by(project_id=project_id, status="active", extracted=False)
                ids -= set(connection.scalars(old.where(nodes.c.id <= notes[project_id])))
            unsent[project_id] = Unsent(sequence, sorted(ids))
    return unsent


def in_batches(store: Store, project_id: int, node_ids: list[int]) -> Iterator[list[Statement]]:
    for start in range(0, len(node_ids), _NODES_AT_ONCE):
        with store.read() as connection:
            statements = statements_of(connection, project_id, node_ids[start : start + _NODES_AT_ONCE])
        yield statements


def follow_server(store: Store, client: Client, project_ids: Collection[int], now: datetime) -> None:
    """Take out of the laptop's copy what no longer holds on the server, so that an offline briefing leaves it out."""
    with store.read() as connection:
        marks = marks_of(connection, _FOLLOWED)
        named = select(shares.c.name, shares.c.project_id).where(among(shares.c.project_id, project_ids))
        ids = dict(connection.execute(named).all())
    if not ids:
        return
    after = {name: marks.get(project_id, 0) for name, project_id in ids.items()}
    answer: Corrections = client.call("list_corrections", {"after": after}, Corrections)
    for name, theirs in answer.projects.items():
        if name in ids and theirs.sequence != after[name]:
            with store.write(keeps_briefings=not theirs.statements) as connection:
                follow_statements(Draft(connection, ids[name], "server", now), theirs.statements)
                mark_sent(connection, ids[name], {_FOLLOWED: theirs.sequence})


def marks_of(connection: Connection, kind: int) -> Mapping[int, int]:
    return dict(connection.execute(select(sent.c.project_id, sent.c.last_chunk).filter_by(session_id=kind)).all())
