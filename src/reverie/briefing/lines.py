"""A briefing's lines: as its sources give them, and as callers see them."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection

from reverie.knowledge.model import Node
from reverie.projects.catalog import PERSONAL, Project
from reverie.projects.locations import Location
from reverie.recall.views import Views
from reverie.text.gists import clipped
from reverie.zones import local_day

BYTES_PER_TOKEN = 3  # Prose has about four; ids and code have fewer.

_SHORTEST_LINE = 50
_LONGEST_TEXT = 500
_LONGEST_QUOTATION = 300


class Section(NamedTuple):
    heading: str
    share: int  # Its share of a budget that cannot hold everything.


STOPPED = Section("Where work stopped", 7)
RULES = Section("The user's rules", 20)
DECISIONS = Section("Decisions and rejected approaches", 4)
TRAPS = Section("Traps and causes", 3)
NOTES = Section("Notes", 2)


class Priority(IntEnum):
    """Every line of one priority gets its place before any line of the next."""

    PINNED = 0
    VOUCHED_FOR = 1  # A person remembered or confirmed it.
    OTHER = 2


@dataclass
class Request:
    """What a briefing is for. Sources and filters read what they need from it."""

    connection: Connection
    views: Views
    projects: list[Project]  # `personal` is among them.
    max_tokens: int
    now: datetime
    location: Location | None = None  # The working folder, if the caller has one.
    branch: str | None = None
    already_said: frozenset[int] = frozenset()  # The keys of what the agent's instruction files say.
    unread: dict[Section, int] = field(default_factory=dict)  # Lines that a source did not read, as they cannot fit.

    @property
    def worked_in(self) -> list[Project]:
        return [project for project in self.projects if project.name != PERSONAL]

    @property
    def most_lines(self) -> int:
        return max(self.max_tokens * BYTES_PER_TOKEN // _SHORTEST_LINE, 1)


class LaterWord(Struct, frozen=True):
    """What the user said on a line's subject afterwards."""

    text: str
    at: datetime
    session: str | None = None
    sequence: int | None = None
    node: str | None = None


class BriefingLine(Struct, omit_defaults=True):
    section: str
    text: str
    source: str  # What stands in brackets before the text.
    project: str | None = None
    node: str | None = None
    session: str | None = None
    sequence: int | None = None
    quote: str | None = None
    later: list[LaterWord] = []
    pinned: bool = False
    confirmed: bool = False  # A person remembered or confirmed it.


@dataclass
class Line:
    section: Section
    text: str
    labels: list[str] = field(default_factory=list)  # They stand in brackets: id, date, speaker, "disputed".
    project: Project | None = None
    node: Node | None = None
    session: str | None = None  # The source's own id.
    sequence: int | None = None
    quote: str | None = None  # The user's own words, if the text is somebody else's wording of them.
    later: list[LaterWord] = field(default_factory=list)
    priority: Priority = Priority.OTHER

    def written(self) -> str:
        parts = [f"[{', '.join(self.labels)}]"] if self.labels else []
        parts.append(clipped(self.text, _LONGEST_TEXT))
        if self.quote:
            parts.append(f'Their words: "{clipped(self.quote, _LONGEST_QUOTATION)}"')
        for word in self.later:
            parts.append(f'Later ({local_day(word.at)}) the user said: "{clipped(word.text, _LONGEST_QUOTATION)}"')
        return " ".join(parts)

    def described(self) -> BriefingLine:
        return BriefingLine(
            self.section.heading,
            clipped(self.text, _LONGEST_TEXT),
            ", ".join(self.labels),
            self.project.name if self.project else None,
            self.node.name if self.node else None,
            self.session,
            self.sequence,
            self.quote,
            self.later,
            self.priority == Priority.PINNED,
            bool(self.node and self.node.authority == "user" and not self.node.extracted),
        )
