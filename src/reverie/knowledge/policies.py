"""What becomes of the graph's tables.

The ledger and its projections hold no free text. The eraser changes `texts` through a commit, like any other writer.
"""

import msgspec
from sqlalchemy import Connection, Table, delete, select, true

from reverie.index.writer import INDEX_VERSION, add_documents, replace_postings
from reverie.knowledge.draft import Draft
from reverie.knowledge.ledger import COUNTERS, MERGE, head_of
from reverie.knowledge.replay import PROJECTIONS
from reverie.knowledge.rows import node_documents
from reverie.privacy.redactions import Redaction
from reverie.sessions.derivations import NODE_INDEX, Derivation
from reverie.store import among
from reverie.store.policy import (
    ProjectMerge,
    Sessions,
    TablePolicy,
    delete_project_rows,
    drop_source_rows,
    move_rows,
    plain_text,
)
from reverie.store.schema.knowledge import candidates, consolidations, graphs, ledger, nodes, texts

# Reverie alone words these members of a staged candidate, and needs them in order to read the rest.
_OWN_MEMBERS = frozenset({"node_type", "edge_type", "operation", "target_node_id"})


def _absorb_ledger(table: Table, merge: ProjectMerge) -> None:
    """The source's ledger stays as it is, and one row of the target's takes it in by its last hash."""
    connection = merge.connection
    ended = head_of(connection, merge.source_id)
    drop_source_rows(table, merge)
    if ended["sequence"]:
        draft = Draft(connection, merge.target_id, merge.agent, max(merge.now, ended["at"]))
        draft.entry.absorbed = (merge.source_id, ended["hash"])
        draft.head.update({name: draft.head[name] + ended[name] for name in COUNTERS})
        draft.seal(MERGE)
        add_documents(connection, merge.target_id, node_documents(connection, merge.source_id))


def _staged_json(redaction: Redaction, value: str | None) -> str | None:
    if value is None:
        return None
    staged = msgspec.json.decode(value)
    redacted = redaction.data(staged, keep=_OWN_MEMBERS)
    return value if redacted == staged else msgspec.json.encode(redacted).decode()


def _drop_citing_consolidations(table: Table, erased: Sessions) -> int:
    connection, names = erased.connection, {session.external_id for session in erased.rows}
    staged = connection.execute(select(candidates).filter_by(project_id=erased.project_id, kind="node")).all()
    citing = {
        row.consolidation_id
        for row in staged
        if any(source["session"] in names for source in msgspec.json.decode(row.body).get("citations", ()))
    }
    connection.execute(delete(candidates).where(among(candidates.c.consolidation_id, citing)))
    return connection.execute(delete(table).where(among(table.c.id, citing))).rowcount


def _drop_candidates(table: Table, connection: Connection, project_id: int) -> int:
    """Candidates are parts of their consolidations, so an erasure does not count them."""
    delete_project_rows(table, connection, project_id)
    return 0


def _index_again(chosen: Sessions) -> None:
    drawn = select(nodes.c.id).filter_by(project_id=chosen.project_id).where(among(nodes.c.session_id, chosen.ids))
    documents = node_documents(chosen.connection, chosen.project_id, chosen.connection.scalars(drawn).all())
    replace_postings(chosen.connection, chosen.project_id, documents)


TABLES = [
    TablePolicy(ledger),
    TablePolicy(graphs, merge=_absorb_ledger),  # It comes before the nodes move, since it indexes the source's.
    *(TablePolicy(table, merge=move_rows) for table in (*PROJECTIONS, texts)),
    TablePolicy(
        consolidations,
        text={"artifact_type": plain_text, "artifact_id": plain_text},
        erase=_drop_citing_consolidations,
        erase_project=delete_project_rows,
        merge=move_rows,
    ),
    TablePolicy(
        candidates,
        text={"id": plain_text, "body": _staged_json, "hint": _staged_json},
        erase_project=_drop_candidates,
        merge=move_rows,
    ),
]
DERIVATIONS = [Derivation(NODE_INDEX, lambda _source: INDEX_VERSION, _index_again, applies=true())]
