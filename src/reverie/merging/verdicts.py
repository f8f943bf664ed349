"""Merging the verdicts on conflicts. Between settling one and reopening it, the later wins."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from reverie.knowledge.draft import Draft
from reverie.knowledge.model import Edge, Node
from reverie.knowledge.transfer.statements import CARRY
from reverie.rem.relations.conflicts import conflicts_in, mark_reopened, reopened_at
from reverie.store import among
from reverie.store.schema.record import sessions
from reverie.store.schema.rem import conflicts


def ruled_conflicts(there: Connection, project_id: int) -> list[Row[Any]]:
    """The conflicts that a person has settled or reopened."""
    rows = there.execute(conflicts_in([project_id], only_open=False)).all()
    return [row for row in rows if row.settled_at or reopened_at(there, project_id, row)]


def merge_verdicts(
    new_draft: Callable[[], Draft], there: Connection, ruled: Sequence[Row[Any]], ours: Mapping[int, Node]
) -> int:
    """`ours` has this store's nodes by their ids there. A supersedence has come with them. Returns the changes."""
    changed = 0
    for theirs in ruled:
        draft = new_draft()
        if not (row := _counterpart(draft, theirs, ours)):
            continue
        here_at = row.settled_at or reopened_at(draft.connection, draft.project_id, row)
        there_at = theirs.settled_at or reopened_at(there, theirs.project_id, theirs)
        assert there_at
        if here_at and here_at >= there_at:
            continue
        if theirs.settled_at:
            _settle(draft, row, theirs)
        else:
            mark_reopened(draft, row, there_at)
        draft.seal(CARRY)
        changed += 1
    return changed


def _counterpart(draft: Draft, theirs: Row[Any], ours: Mapping[int, Node]) -> Row[Any] | None:
    """The same conflict in this store. A missing one is added, so that digesting does not raise it anew."""
    here, sides = draft.connection, [node_id for node_id in (theirs.node_id, theirs.other_id) if node_id]
    if any(node_id not in ours for node_id in sides):
        return None
    pair = [ours[node_id].id for node_id in sides]
    named = select(sessions.c.id).filter_by(project_id=draft.project_id, external_id=theirs.external_id)
    session_id = here.scalar(named)
    if not session_id and pair:
        session_id = draft.node(pair[0]).session_id
    if not session_id:
        return None
    if theirs.item_id:
        same = select(conflicts).filter_by(session_id=session_id, item_id=theirs.item_id)
    else:
        same = select(conflicts).where(among(conflicts.c.node_id, pair), among(conflicts.c.other_id, pair))
    if row := here.execute(same.order_by(conflicts.c.id.desc())).first():
        return row
    fields = {name: getattr(theirs, name) for name in ("kind", "sequence", "item_id", "found_at")}
    fields |= dict(zip(("node_id", "other_id"), pair, strict=False))
    return here.execute(insert(conflicts).values(session_id=session_id, **fields).returning(conflicts)).one()


def _settle(draft: Draft, row: Row[Any], theirs: Row[Any]) -> None:
    if row.other_id:
        draft.unlink(Edge(row.node_id, "contradicts", row.other_id))
        draft.unlink(Edge(row.other_id, "contradicts", row.node_id))
    outcome = {"settled_at": theirs.settled_at, "settled_by": theirs.settled_by, "resolution": theirs.resolution}
    draft.connection.execute(update(conflicts).filter_by(id=row.id).values(outcome))
