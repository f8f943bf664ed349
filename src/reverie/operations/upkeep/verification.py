"""Checking a store for damage. To check something more, add a function to `CHECKS`."""

from collections.abc import Callable, Iterator
from functools import partial
from textwrap import shorten
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct
from sqlalchemy import Connection, func, select

from reverie.knowledge.replay import BrokenChainError, Replay
from reverie.lifecycle.verification import repair_record, verify_record
from reverie.operations.arguments import ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.projects.catalog import Project, lock_project
from reverie.sessions.activity import false_recency, repair_recency
from reverie.sessions.integrity import Problem, RecordReport
from reverie.store.integrity import file_faults, rebuild_file_indexes
from reverie.store.schema.record import projects, sessions

WHOLE_STORE = "(store)"


class Finding(NamedTuple):
    message: str
    repair: Callable[[], object] | None = None  # Runs in the check's transaction, with the project locked.


class Damage(Struct):
    project: str
    check: str
    message: str
    repairable: bool
    session: str | None = None


class Verified(Struct):
    ok: bool
    problems: list[Damage]  # What is still wrong.
    repaired: list[Damage]
    projects: int
    record: RecordReport  # How much was verified, and how much has been removed by retention.


def check_ledger(connection: Connection, project_id: int) -> Iterator[Finding]:
    """The chain is whole, a replay of it equals the live graph, and each text matches its hash."""
    try:
        replay = Replay(connection, project_id)
    except BrokenChainError as error:
        yield Finding(f"{error} Restore a backup.")
        return
    if differences := list(replay.differences()):
        yield Finding(" ".join(differences), replay.restore)
    if altered := replay.altered_texts():
        yield Finding(f"The ledger's hashes do not match {len(altered):,} of the graph's texts. Restore a backup.")
    if lost := replay.lost_texts():
        yield Finding(f"The graph has lost {len(lost):,} of its texts, and no erasure took them. Restore a backup.")


def check_recency(connection: Connection, project_id: int) -> Iterator[Finding]:
    if found := false_recency(connection, project_id):
        names = shorten(", ".join(session.session for session in found), 200, placeholder=" …")
        message = f"Sessions that look recent only because of maintenance: {len(found):,} ({names})."
        yield Finding(message, partial(repair_recency, connection, project_id))


# The record and the index are checked after these, so the index is held to a repaired graph.
CHECKS: dict[str, Callable[[Connection, int], Iterator[Finding]]] = {"ledger": check_ledger, "recency": check_recency}


@operation(toolset="operations", role="admin", permission="store.verify", route=Route("upkeep"))
def verify(
    context: Context,
    *,
    project: ProjectName = None,
    repair: Annotated[bool, Meta(description="Rebuild whatever is derived and found wrong.")] = False,
) -> Verified:
    """Check the store for damage.

    Notes:
    - It checks SQLite's pages, the digests of stored lines, gaps in sequences, the ledger, the graph, counters,
      sessions' last activity and the index. `repair` mends SQLite's indexes and the last four.
    - Usage, titles and work items have no digest to be checked against. PostgreSQL's files are left to its own
      checksums.
    """
    with context.store.read() as connection:
        within = context.named_or_all(connection, project)
    whole = project is None and context.caller.project_ids is None
    found = _checked_store(context, repair=repair) if whole else []
    if any(problem.check == "database" and not (repair and problem.repairable) for problem in found):
        within = []  # Rows read through a damaged file prove nothing, and must not drive a repair.
    for done, checked in enumerate(within, start=1):
        for name in CHECKS:
            damage = _checked(context, checked, name, repair=False)
            # Only a repair keeps writers waiting, and it looks again once it has the lock.
            mendable = repair and any(problem.repairable for problem in damage)
            found += _checked(context, checked, name, repair=True) if mendable else damage
        context.progress(done, len(within))
    repaired = [problem for problem in found if repair and problem.repairable]
    problems = [problem for problem in found if problem not in repaired]
    record = verify_record(context.store, within)
    if repair and (wrong := [problem for problem in record.problems if problem.repairable]):
        for checked in within:
            if its_own := [problem for problem in wrong if problem.project == checked.name]:
                repair_record(context.store, checked, its_own)
        record = verify_record(context.store, within)
        repaired += (_damage(problem) for problem in wrong if problem not in record.problems)
    problems += map(_damage, record.problems)
    return Verified(not problems, problems, repaired, len(within), record)


def _checked_store(context: Context, *, repair: bool) -> list[Damage]:
    with context.store.connect() as connection:  # A transaction that has met a damaged page cannot commit.
        faults = file_faults(connection)
        homeless = select(func.count()).where(sessions.c.project_id.not_in(select(projects.c.id)))
        strays = 0 if faults else connection.scalar(homeless)
    if strays:
        return [Damage(WHOLE_STORE, "sequence", f"Sessions whose project is missing: {strays:,}.", False)]
    # Only SQLite's own indexes can be rebuilt, and only trying tells whether the damage is theirs.
    mendable = bool(faults) and (rebuild_file_indexes(context.store) if repair else "index" in faults[0])
    return [Damage(WHOLE_STORE, "database", f"SQLite reports: {fault}.", mendable) for fault in faults]


def _checked(context: Context, project: Project, name: str, *, repair: bool) -> list[Damage]:
    with context.store.write() if repair else context.store.read() as connection:
        if repair:
            lock_project(connection, project.id)
        findings = list(CHECKS[name](connection, project.id))
        for finding in findings:
            if repair and finding.repair:
                finding.repair()
    return [Damage(project.name, name, finding.message, bool(finding.repair)) for finding in findings]


def _damage(problem: Problem) -> Damage:
    return Damage(problem.project, problem.kind, problem.detail, problem.repairable, problem.session)
