"""What becomes of digestion's tables. Their rows name a session by its global id, so a merge moves none."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Table, delete, exists

from reverie.privacy.redactions import Redaction
from reverie.rem.progress import RULES_VERSION
from reverie.sessions.derivations import HAS_LINES, KNOWLEDGE, Derivation
from reverie.store import among
from reverie.store.policy import Sessions, TablePolicy, delete_rows, of_sessions, set_columns
from reverie.store.schema.llm import llm_pauses, llm_readings, llm_spend
from reverie.store.schema.record import SEQUENCES_PER_SESSION, sessions
from reverie.store.schema.rem import conflicts, dead_letters, digests, growth_samples, rem_jobs, schedule

# Reverie alone words these members of a failure, and needs them in order to read the rest.
_OWN_MEMBERS = frozenset({"occurred_at", "error_type", "phase"})


def _failures(redaction: Redaction, errors: Any) -> Any:
    return redaction.data(errors, keep=_OWN_MEMBERS)


def _cancel_leases(table: Table, changed: Sessions) -> None:
    """A worker that read a session before the erasure finds its lease gone, and commits nothing."""
    changed.connection.execute(delete(table).where(of_sessions(table, changed), table.c.lease.is_not(None)))


def _drop_conflicts_raised_by(connection: Connection, event_ids: Collection[int]) -> None:
    raised_by = conflicts.c.session_id * SEQUENCES_PER_SESSION + conflicts.c.sequence
    connection.execute(delete(conflicts).where(conflicts.c.node_id.is_(None), among(raised_by, event_ids)))


def _extract_again(chosen: Sessions) -> None:
    from reverie.rem.reextraction import extract_again  # It compiles the rules, which no read should pay for.

    extract_again(chosen)


TABLES = [
    TablePolicy(digests, erase=set_columns(untested=None)),
    TablePolicy(rem_jobs, text={"errors": _failures}, rewrite=_cancel_leases),
    TablePolicy(dead_letters, text={"errors": _failures}, erase=delete_rows),
    TablePolicy(conflicts, erase=delete_rows, erase_events=_drop_conflicts_raised_by),
    TablePolicy(schedule),
    TablePolicy(growth_samples),
    TablePolicy(llm_spend),
    TablePolicy(llm_readings),
    TablePolicy(llm_pauses),
]
_READ_BY_RULES = exists().where(digests.c.session_id == sessions.c.id, digests.c.rules_through > 0)
DERIVATIONS = [
    Derivation(
        KNOWLEDGE, lambda _source: RULES_VERSION, _extract_again, applies=HAS_LINES & _READ_BY_RULES, reads_events=True
    )
]
