"""The ledger as people read it, with the texts that it refers to."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, select, tuple_

from reverie.knowledge.ledger import MERGE, entry_of
from reverie.moments import from_micros, to_micros
from reverie.privacy.markers import ERASED
from reverie.projects.catalog import Project
from reverie.sessions.reading.queries import cursor_numbers
from reverie.store import among
from reverie.store.schema.knowledge import ledger, texts

_Place = tuple[int, int, int]  # A row's time, chain and sequence.


class LedgerRow(Struct):
    project: str
    sequence: int
    at: datetime
    action: str
    agent: str
    hash: str
    content_hash: str  # The hash is of a consolidation's artifact, or else of the row's own changes.
    changes: dict[str, int]
    account: dict[str, Any]  # Candidates, hints, overrides and reasons.


class LedgerPage(Struct):
    commits: list[LedgerRow]
    next: str | None


def read_ledger(connection: Connection, within: Sequence[Project], limit: int, cursor: str | None) -> LedgerPage:
    """Newest first, with the rows of the projects that were merged into these."""
    before = cursor_numbers(cursor, 3) if cursor else None
    heirs = {place: project for project in within for place in _newest(connection, project.id, before, limit + 1)}
    places = sorted(heirs, reverse=True)
    page = []
    for place in places[:limit]:
        row = connection.execute(select(ledger).filter_by(project_id=place[1], sequence=place[2])).one()
        entry, project = entry_of(row), heirs[place]
        referred = among(texts.c.id, _references(entry.account))
        written = connection.execute(select(texts.c.id, texts.c.text).where(texts.c.project_id == project.id, referred))
        account = _filled(entry.account, dict(written.all()))
        changes = {
            "nodes_added": len(entry.added),
            "nodes_changed": len(entry.changed),
            "nodes_removed": len(entry.removed),
            "edges_added": len(entry.linked) + len(entry.attached),
            "edges_removed": len(entry.unlinked),
            "texts_erased": len(entry.erased),
        }
        content_hash = account.pop("content_hash", sha256(row.body).hexdigest())
        heading = (project.name, row.sequence, row.at, row.action, row.agent, row.hash.hex())
        page.append(LedgerRow(*heading, content_hash, {name: n for name, n in changes.items() if n}, account))
    return LedgerPage(page, "_".join(map(str, places[limit - 1])) if len(places) > limit else None)


def _newest(connection: Connection, project_id: int, before: Sequence[int] | None, limit: int) -> Iterator[_Place]:
    """The places of a chain's last rows, and of those in the chains that it took in. Time never runs back in one."""
    chain = select(ledger.c.at, ledger.c.sequence).filter_by(project_id=project_id).order_by(ledger.c.sequence.desc())
    earlier = chain
    if before:
        place = tuple_(ledger.c.at, ledger.c.project_id, ledger.c.sequence)
        earlier = chain.where(place < (from_micros(before[0]), *before[1:]))
    rows = connection.execute(earlier.limit(limit)).all()
    yield from ((to_micros(at), project_id, sequence) for at, sequence in rows)
    merges = select(ledger).filter_by(project_id=project_id, action=MERGE)
    # A merge that is older than a whole page of rows has brought in nothing for that page.
    if len(rows) == limit and (older := connection.execute(chain.where(ledger.c.at < rows[-1].at).limit(1)).first()):
        merges = merges.where(ledger.c.sequence > older.sequence)
    for row in connection.execute(merges).all():
        if absorbed := entry_of(row).absorbed:
            yield from _newest(connection, absorbed[0], before, limit)


def _references(value: Any) -> Iterator[int]:
    if isinstance(value, dict) and "text_id" in value:
        yield value["text_id"]
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _references(member)


def _filled(value: Any, written: dict[int, str]) -> Any:
    if isinstance(value, list):
        return [_filled(member, written) for member in value]
    if not isinstance(value, dict):
        return value
    if "text_id" in value:
        return written.get(value["text_id"], ERASED)
    return {name: _filled(member, written) for name, member in value.items()}
