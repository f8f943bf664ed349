"""When a node was last retracted or reinstated, and last superseded or restored. Between two stores, the later wins."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from sqlalchemy import Connection, select

from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import texts_on
from reverie.knowledge.model import Node
from reverie.moments import to_micros
from reverie.store import among
from reverie.store.schema.knowledge import node_history

Facet = Literal["retraction", "succession"]
_COLUMN: dict[Facet, str] = {"retraction": "retired_for", "succession": "superseded_by"}
_CARRIED = "carried {}"  # This text keeps the time of a change that was made in another store.


class Change(Struct, frozen=True, order=True):
    at: Annotated[int, Meta(ge=0, le=2**62)] = 0  # Microseconds since 1970. 0 is never.
    count: Annotated[int, Meta(ge=0, le=10**9)] = 0  # How many there have been, which settles equal times.


def latest_changes(
    connection: Connection, project_id: int, found: Mapping[int, Node]
) -> dict[Facet, dict[int, Change]]:
    overwritten = defaultdict(list)
    rows = select(*node_history.c["node_id", "replaced_at", "fields"]).filter_by(project_id=project_id)
    rows = rows.where(among(node_history.c.node_id, found)).order_by(node_history.c.version)
    for node_id, at, fields in connection.execute(rows):
        overwritten[node_id].append((to_micros(at), msgspec.json.decode(fields)))
    changes: dict[Facet, dict[int, Change]] = {}
    for facet, column in _COLUMN.items():
        changes[facet] = {}
        for node in found.values():
            steps = [(at, _state(facet, fields[column])) for at, fields in overwritten[node.id] if column in fields]
            later = [*(state for _, state in steps[1:]), _state(facet, getattr(node, column))]
            times = [at for (at, before), after in zip(steps, later, strict=False) if before != after]
            if not times and later[-1]:  # The commit that added it changed it too.
                times = [to_micros(node.created_at)]
            changes[facet][node.id] = Change(times[-1], len(times)) if times else Change()
        _use_carried(connection, project_id, facet, changes[facet])
    return changes


def note_carried(draft: Draft, node_id: int, facet: Facet, theirs: Change) -> None:
    draft.keep_text(_CARRIED.format(facet), f"{theirs.at} {theirs.count}", node_id)
    draft.entry.account.setdefault("marked", []).append([draft.node(node_id).name, _CARRIED.format(facet)])


def _state(facet: Facet, value: object) -> object:
    return value == "retracted" if facet == "retraction" else value


def _use_carried(connection: Connection, project_id: int, facet: Facet, changes: dict[int, Change]) -> None:
    marks = texts_on(connection, project_id, list(changes), _CARRIED.format(facet))
    latest = {mark.node_id: mark for mark in marks}
    for node_id, mark in latest.items():
        at, _, count = mark.text.partition(" ")
        if at.isdecimal() and count.isdecimal():
            here = changes[node_id]
            if here.at <= to_micros(mark.at) and here.count <= int(count):
                changes[node_id] = Change(int(at), int(count))
            else:
                changes[node_id] = Change(here.at, max(here.count, int(count) + 1))
