"""What the graph is made of, and what a ledger row says."""

import secrets
from datetime import datetime
from typing import Any, Literal, NamedTuple, get_args

import msgspec
from msgspec import Struct

from reverie.text.lazy_patterns import lazy_pattern

KnowledgeType = Literal[
    "Fact",
    "Preference",
    "Decision",
    "Constraint",
    "Learning",
    "Bug",
    "Requirement",
    "Assumption",
    "Alternative",
    "Criterion",
    "Entity",
    "APIContract",
    "TestScenario",
]
NodeType = Literal[KnowledgeType, "SESSION", "MEMORY"]
Status = Literal["active", "superseded", "retired"]
Authority = Literal["user", "assistant", "agent"]
Cause = Literal["retracted", "decayed", "erased", "outdated"]  # Outdated: newer rules would not have drawn it.

KNOWLEDGE_TYPES: tuple[str, ...] = get_args(KnowledgeType)
ANCHOR_TYPES = ("SESSION", "MEMORY")
POSITIONS = ("Decision", "Preference", "Constraint", "Requirement", "Fact", "Assumption")  # Types that can disagree.
RULE_TYPES = ("Preference", "Constraint")
PROVISIONAL_BELOW = 0.55
LONGEST_TEXT = 20_000
PATTERNS, MODEL = "rules", "llm"  # The `agent` of the nodes that each makes.
QUOTE = "quote"  # The detail that holds the whole sentences, typed by the user, on which a node rests.
DETAILS = ("context", "justification", "source", "reference", QUOTE)


class Endpoints(NamedTuple):
    sources: tuple[str, ...]
    targets: tuple[str, ...]


EDGE_TYPES = {
    "supersedes": Endpoints(KNOWLEDGE_TYPES, KNOWLEDGE_TYPES),
    "contradicts": Endpoints(KNOWLEDGE_TYPES, KNOWLEDGE_TYPES),
    "mentions": Endpoints(KNOWLEDGE_TYPES, ("Entity",)),
    "depends_on": Endpoints(("Decision",), ("Decision",)),
    "relates_to": Endpoints(("Decision",), ("Alternative",)),
    "derives_from": Endpoints(("Decision",), ("Requirement",)),
    "validates": Endpoints(("Learning",), ("Bug",)),
    "violates": Endpoints(("Bug",), ("Constraint",)),
    "implements": Endpoints(("APIContract",), ("Requirement",)),
    "tests": Endpoints(("TestScenario",), ("Criterion",)),
    "cites": Endpoints(KNOWLEDGE_TYPES, ("MEMORY",)),
    "part_of": Endpoints(("MEMORY",), ("SESSION",)),
}
ANCHOR_EDGES = ("cites", "part_of")


class Node(Struct, frozen=True, omit_defaults=True, gc=False):
    """A row of `nodes`, less its project. Its text is the row of `texts` with the same id."""

    id: int  # It is unique in the store.
    name: str  # The id that users see.
    type: str
    said_at: datetime  # When it was first said.
    created_at: datetime  # When it was committed.
    last_said_at: datetime
    evidence_at: datetime  # When its latest evidence was said or arrived, whichever is later.
    recomputed_at: datetime
    agent: str
    authority: Authority | None = None  # An anchor has no authority.
    status: Status = "active"
    confidence: float = 1.0
    stated_confidence: float = 1.0  # Its confidence at `evidence_at`, from which decay counts.
    relevance_score: float = 0.0
    extracted: bool = False  # An extracted node was drawn from a session, and never stored or confirmed on purpose.
    session_id: int | None = None  # Where it first came from, or what an anchor points at.
    event_id: int | None = None
    message_id: str | None = None  # On a MEMORY anchor, since the event may be removed.
    superseded_by: int | None = None
    superseded_at: datetime | None = None  # When its successor was said.
    retired_at: datetime | None = None
    retired_for: Cause | None = None
    version: int = 0

    def changed(self, **fields: Any) -> "Node":
        """The node with other fields. Its status follows from `retired_at` and `superseded_by`."""
        node = msgspec.structs.replace(self, **fields)
        status = "retired" if node.retired_at else "superseded" if node.superseded_by else "active"
        return node if status == node.status else msgspec.structs.replace(node, status=status)

    def with_fields(self, fields: dict[str, Any]) -> "Node":
        """The node with fields as JSON holds them."""
        return msgspec.convert(msgspec.structs.asdict(self) | fields, Node)


class Edge(NamedTuple):
    source_id: int
    type: str
    target_id: int


class Entry(Struct, omit_defaults=True):
    """One commit's changes, and how they came about. Free text appears only as the id of a row of `texts`."""

    added: list[Node] = []
    changed: dict[int, dict[str, Any]] = {}
    removed: list[int] = []
    linked: list[tuple[Edge, float]] = []  # Each edge comes with its confidence.
    unlinked: list[Edge] = []
    attached: list[tuple[int, str]] = []  # A node, and the work item that it belongs to.
    texts: dict[int, bytes] = {}  # Each new text's salted hash.
    erased: list[int] = []  # These are ids of texts.
    absorbed: tuple[int, bytes] | None = None  # A project merged into this one, and the head of its ledger.
    account: dict[str, Any] = {}  # Candidates, hints and overrides.


NODE_NAME = lazy_pattern(r"\b[a-z]{3}_[0-9a-f]{14}\b")
_NUMBER_BITS = 32


def numbered(project_id: int, number: int) -> int:
    """An id that stays unique when projects merge, since a project's id is never used again."""
    return project_id << _NUMBER_BITS | number


def project_of(numbered_id: int) -> int:
    """The project that gave out an id."""
    return numbered_id >> _NUMBER_BITS


def new_name(node_type: str) -> str:
    """The name is random, so that a laptop and its server never give one name to two nodes."""
    return f"{node_type[:3].lower()}_{secrets.token_hex(7)}"
