"""A merge from start to end. It is one transaction, and a dry run is that transaction rolled back."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Connection, Row, or_, select, update

from reverie.ingest.writing.writer import Added
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import KNOWLEDGE_TYPES, Node
from reverie.knowledge.transfer.counterparts import Counterparts
from reverie.knowledge.transfer.receiver import Carried, Dispute, receive_statements
from reverie.knowledge.transfer.statements import CARRY, Statement, curated_ids, statements_of
from reverie.lifecycle.erasure.job import Erased
from reverie.merging.erasures import Erasures
from reverie.merging.items import Board, merge_items
from reverie.merging.links import linked_ids, merge_links
from reverie.merging.projects import ensure_counterpart, homes_of
from reverie.merging.readings import Readings
from reverie.merging.reduced import add_reduced
from reverie.merging.twins import Twins
from reverie.merging.values import merge_values
from reverie.merging.verdicts import merge_verdicts, ruled_conflicts
from reverie.privacy.markers import BLANK_LINE, ERASED
from reverie.projects.catalog import Project, all_projects
from reverie.sessions.skeletons import FULL
from reverie.sources.entries import Conversation
from reverie.sources.formats.messages import Messages
from reverie.store import Store, among, take_lock
from reverie.store.backup.bulk import Contents
from reverie.store.backup.copies import Progress, restore_tables, saved_tables
from reverie.store.compaction import compact
from reverie.store.schema.knowledge import nodes, texts
from reverie.store.schema.record import sessions
from reverie.team.inbox import imports_of, receive
from reverie.team.outbox import parcels, unsent_sessions

_NOT_READ = {"tokens", "shares", "sent", "segments", "pages", "vectors", "code_blocks"}
_KEPT_APART = (
    "sessions of its project {ours} are in {home} here, and stay there: {count:,}. "
    "If the two are one repository, run `reverie projects merge {home} {ours}`"
)

Refusal = Callable[[Conversation], str | None]


@dataclass
class Merge:
    added: dict[str, Added] = field(default_factory=dict)
    carried: Carried = field(default_factory=Carried)
    erasures: list[Erased] = field(default_factory=list)  # Each says `dry_run` if it still waits.
    items: int = 0
    values: int = 0
    readings: int = 0
    reduced: int = 0
    links: int = 0
    left_out: list[str] = field(default_factory=list)


@dataclass
class Merger:
    store: Store
    agent: str
    now: datetime
    refusal: Refusal
    dispute: Dispute
    erases: bool  # Whether the person has agreed to the erasures that remove something here.
    dry_run: bool

    def run(self, path: Path, progress: Progress) -> Merge:
        merge = Merge()
        with _opened(self.store, path, progress) as archive, archive.read() as there, self.store.write() as here:
            take_lock(here, "project names")
            for theirs in all_projects(there):
                if reason := self.refusal(Conversation("archive", "", theirs.name)):
                    merge.left_out.append(f"the project {theirs.name} is {reason}")
                else:
                    self._merge_project(merge, here, there, archive, theirs)
            if self.dry_run:
                here.rollback()
        if merge.erasures and self.erases and not self.dry_run:
            compact(self.store)
        return merge

    def _merge_project(
        self, merge: Merge, here: Connection, there: Connection, archive: Store, theirs: Project
    ) -> None:
        ours = ensure_counterpart(here, there, theirs, self.now)
        ruled, their_board = ruled_conflicts(there, theirs.id), Board(there, theirs.id)
        homes, statements = homes_of(here, there, theirs, ours), _statements(there, theirs, ruled)
        for home, count in sorted(Counter(homes.values()).items()):
            merge.left_out.append(_KEPT_APART.format(count=count, ours=ours.name, home=home.name))
        erasures = {home: Erasures(here, there, home, theirs, self.agent, self.now) for home in {ours, *homes.values()}}
        with here.begin_nested() as attempt:
            erased = [one for home in sorted(erasures) for one in erasures[home].carry_out(statements, their_board)]
            if not (erased and self.erases):
                attempt.rollback()
        for one in erased:
            one.dry_run = self.dry_run or not self.erases
        merge.erasures += erased
        admitted = list(self._admitted(merge, there, theirs))
        for home in sorted(erasures):
            its_own = [one for one in admitted if homes.get(one.external_id, ours) == home]
            merge.reduced += add_reduced(here, there, home.id, its_own, self.now)
            for added in self._receive(here, archive, home, its_own):
                merge.added.setdefault(home.name, Added()).count(added)
        self._receive_shelves(here, there, archive, ours, theirs)
        merge.values += merge_values(here, there, ours.id, theirs.id)
        if not their_board.is_unused:
            merge.items += merge_items(Board(here, ours.id), their_board)
        new_draft = partial(Draft, here, ours.id, self.agent, self.now)
        received = self._receive_knowledge(merge, Readings(here, there, ours.id, theirs.id), statements, new_draft)
        counterparts = _by_their_ids(there, Counterparts(here, ours.id, received).nodes())
        draft = new_draft()
        merge.links += merge_links(draft, there, theirs.id, counterparts)
        draft.seal(CARRY)
        merge.carried.corrections += merge_verdicts(new_draft, there, ruled, counterparts)
        if self.erases or not erased:  # It comes last, since it would refuse the lines that a text was erased from.
            erasures[ours].keep_refusing(homes)

    def _receive(self, here: Connection, archive: Store, home: Project, theirs: list[Row[Any]]) -> list[Added]:
        added, twins = [], Twins(here, home.id)
        for parcel in parcels(archive, theirs):
            lines = twins.without([line for line in parcel.lines if line.record != BLANK_LINE.decode()])
            added.append(receive(here, home.id, imports_of(lines), parcel.usage, self.now))
        return added

    def _receive_shelves(
        self, here: Connection, there: Connection, archive: Store, ours: Project, theirs: Project
    ) -> None:
        """Take in the unlisted sessions of applications. The listed ones have come with the history."""
        shelves = unsent_sessions(there, [theirs.id], ~sessions.c.listed & (sessions.c.source == Messages.name))
        if not shelves:
            return
        named = (sessions.c.project_id == ours.id) & among(sessions.c.external_id, [one.external_id for one in shelves])
        listed = here.scalars(select(sessions.c.id).where(named, sessions.c.listed)).all()
        self._receive(here, archive, ours, shelves)
        here.execute(update(sessions).where(named, ~among(sessions.c.id, listed)).values(listed=False))

    def _receive_knowledge(
        self, merge: Merge, readings: Readings, curated: list[Statement], new_draft: Callable[[], Draft]
    ) -> list[Statement]:
        read, replaced = readings.statements(), readings.replaced()
        statements = sorted({one.name: one for one in curated + read}.values(), key=lambda one: one.said_at)
        if statements:
            carried = receive_statements(new_draft, statements, self.dispute, replaced=replaced)
            merge.carried.notes += carried.notes
            merge.carried.corrections += carried.corrections
        merge.readings += readings.finish(new_draft, read, replaced)
        return statements

    def _admitted(self, merge: Merge, there: Connection, theirs: Project) -> Iterator[Row[Any]]:
        for session in unsent_sessions(there, [theirs.id]):
            conversation = Conversation(session.source, session.external_id, folder=session.folder)
            if session.folder and (reason := self.refusal(conversation)):
                merge.left_out.append(f"the session {session.external_id} is {reason}")
            else:
                yield session


@contextmanager
def _opened(store: Store, path: Path, progress: Progress) -> Iterator[Store]:
    """The archive as a scratch store. It lies in the home, which only its owner can read."""
    with TemporaryDirectory(prefix=".merge-", dir=store.home) as folder, closing(Store(Path(folder))) as scratch:
        with saved_tables(store, path, None, progress) as tables:
            restore_tables(scratch, _needed(tables), dry_run=False)
        yield scratch


def _needed(tables: Iterable[Contents]) -> Iterator[Contents]:
    """Empty the tables that a merge does not use. Their rows are still read, since the digests cover them."""
    for contents in tables:
        if contents.table.name in _NOT_READ:
            yield contents._replace(batches=([] for _ in contents.batches))
        else:
            yield contents


def _by_their_ids(there: Connection, by_name: dict[str, Node]) -> dict[int, Node]:
    named = there.execute(select(nodes.c.id, nodes.c.name).where(among(nodes.c.name, by_name)))
    return {node_id: by_name[name] for node_id, name in named}


def _statements(there: Connection, project: Project, ruled: list[Row[Any]]) -> list[Statement]:
    """What digesting here would not give: what people did, and what was drawn from words that are gone."""
    ids = curated_ids(there, project.id)
    ends = linked_ids(there, project.id) | {side for row in ruled for side in (row.node_id, row.other_id) if side}
    current = select(nodes.c.id).filter_by(project_id=project.id).where(among(nodes.c.id, ends))
    ids.update(there.scalars(current.where(nodes.c.retired_for.is_distinct_from("outdated"))))
    aged = (
        select(sessions.c.id)
        .filter_by(project_id=project.id)
        .where(or_(sessions.c.content != FULL, sessions.c.removals > 0))
    )
    erased_from = select(nodes.c.event_id).filter_by(project_id=project.id, retired_for="erased")
    drawn = select(nodes.c.id).filter_by(project_id=project.id, status="active")
    drawn = drawn.where(nodes.c.type.in_(KNOWLEDGE_TYPES), nodes.c.type != "Entity")
    # A node from the same message as an erased one comes too, so that it is not taken for that one.
    ids.update(there.scalars(drawn.where(nodes.c.session_id.in_(aged) | nodes.c.event_id.in_(erased_from))))
    redacted = (
        select(texts.c.node_id).filter_by(project_id=project.id, field="text").where(texts.c.text.contains(ERASED))
    )
    ids.update(there.scalars(drawn.where(nodes.c.id.in_(redacted))))
    return statements_of(there, project.id, ids)
