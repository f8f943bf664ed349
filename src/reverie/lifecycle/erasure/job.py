"""One project's part in an erasure, and the account of it."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import Connection, Row

from reverie.knowledge.draft import Draft
from reverie.privacy.phrases import Match
from reverie.privacy.secrets import mask_text
from reverie.projects.catalog import Project
from reverie.store.policy import TablePolicy
from reverie.store.schema.record import split_event_id

Kind = Literal["session", "node", "text", "project", "import", "secrets"]


class Counts(Struct, kw_only=True):
    """What was erased, or had something taken out of it."""

    sessions: int = 0
    messages: int = 0
    lines: int = 0  # These are lines of transcripts, tool calls and their output included.
    nodes: int = 0
    items: int = 0
    other: int = 0  # Titles, names, staged candidates and the like.

    def add(self, counts: "Counts") -> None:
        self.sessions += counts.sessions
        self.messages += counts.messages
        self.lines += counts.lines
        self.nodes += counts.nodes
        self.items += counts.items
        self.other += counts.other


class TouchedSession(Struct):
    id: str
    project: str
    title: str | None


class Erased(Counts, kw_only=True):
    kind: Kind
    dry_run: bool
    projects: list[str]
    pushed: bool  # Whether a copy has left this store.
    pushed_to: list[str]
    notices: list[str]
    # Only a preview has these, since they repeat what is to go.
    touched: list[TouchedSession] = []
    matches: list[Match] = []  # The first few.
    left: list[str] = []  # The first few longer words that hold the text, and stay.


@dataclass
class Gone:
    """The sessions and events on which no knowledge may rest any more."""

    sessions: set[int] = field(default_factory=set)
    events: set[int] = field(default_factory=set)

    def holds(self, event_id: int) -> bool:
        return event_id in self.events or split_event_id(event_id)[0] in self.sessions


@dataclass
class Job:
    connection: Connection
    project: Project
    draft: Draft
    everywhere: bool  # Whether other projects are to refuse the erased lines too.
    counts: Counts = field(default_factory=Counts)
    gone: Gone = field(default_factory=Gone)
    receivers: set[str] = field(default_factory=set)
    notices: list[str] = field(default_factory=list)
    # It holds the numbers of the changed chunks of each session.
    touched: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    masks: list[Match] = field(default_factory=list)  # The first few places where a secret was masked.
    headings: dict[int, Row[Any]] = field(default_factory=dict)  # The sessions that were read, as they stood before.

    def touched_sessions(self) -> list[TouchedSession]:
        rows = (self.headings[session_id] for session_id in sorted(self.touched))
        return [TouchedSession(row.external_id, self.project.name, row.title and mask_text(row.title)) for row in rows]

    def count(self, policy: TablePolicy, rows: int | None) -> None:
        if policy.counted_as == "items":
            self.counts.items += rows or 0
        elif policy.counted_as == "other":
            self.counts.other += rows or 0
