"""What a commit is given, and what makes a candidate valid."""

from datetime import datetime

from msgspec import Struct

from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.knowledge.model import ANCHOR_EDGES, EDGE_TYPES, KNOWLEDGE_TYPES, LONGEST_TEXT, Authority
from reverie.privacy.secrets import mask_text
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.terms import normalised

_CODE = lazy_pattern(r"`[^`]+`|(?<!\S)--?[A-Za-z][\w-]*")


class NodeCandidate(Struct, frozen=True):
    key: str  # Names it within one commit, for edges and in the result.
    type: str
    text: str
    authority: Authority
    confidence: float = 1.0
    citations: tuple[int, ...] = ()  # Event ids, the main source first.
    said_at: datetime | None = None  # The default is when its main source was said, or else now.
    arrived_at: datetime | None = None  # The default is the time of the commit.
    entities: tuple[str, ...] = ()  # Each becomes, or finds, an Entity that the node `mentions`.
    session_id: int | None = None  # Its source, if it cites no message. With neither, the notes session is.
    awaited_session: str | None = None  # The id of a source that is not imported yet. Until then, it is a note.
    item: str | None = None  # The work item that it `belongs_to`.
    details: dict[str, str] = {}  # Further free text, such as `context` and `justification`.


class EdgeCandidate(Struct, frozen=True):
    """An end is a candidate's key or a stored node's id. A `supersedes` edge leads from the new to the old."""

    type: str
    source: str | int
    target: str | int
    confidence: float = 1.0
    authority: Authority = "agent"  # Who proposes the edge, which may not be who stated either end.


def statement_key(node_type: str, text: str) -> int:
    """Equal for statements that differ only in case, spacing or a closing stop. A name's case matters."""
    words = " ".join(normalised(mask_text(text), "NFC").split())
    return key_of(f"{node_type}\0{words if node_type == 'Entity' else words.casefold().rstrip('.!。')}")


def code_in(text: str) -> list[str]:
    """The parts of a statement whose case matters: code spans and a command's options."""
    return _CODE.findall(mask_text(text))


def source_key(artifact: str) -> int:
    return key_of(f"source\0{mask_text(artifact)}")


def check_node(node_type: str, text: str, confidence: float) -> None:
    if node_type not in KNOWLEDGE_TYPES:
        raise ReverieError("invalid_candidate", f"A note's type is one of {', '.join(KNOWLEDGE_TYPES)}.")
    if not text.strip() or len(text) > LONGEST_TEXT:
        raise ReverieError("invalid_candidate", f"A note's text needs 1 to {LONGEST_TEXT:,} characters.")
    if not 0 <= confidence <= 1:
        raise ReverieError("invalid_candidate", "A confidence is from 0 to 1.")


def check_edge(edge_type: str, source_type: str, target_type: str) -> None:
    if edge_type in ANCHOR_EDGES:
        raise ReverieError("layer_violation", f"Only Reverie makes `{edge_type}` edges, from a node's citations.")
    if edge_type not in EDGE_TYPES:
        known = ", ".join(name for name in EDGE_TYPES if name not in ANCHOR_EDGES)
        raise ReverieError("invalid_candidate", f"An edge's type is one of {known}.")
    sources, targets = EDGE_TYPES[edge_type]
    if source_type not in sources or target_type not in targets:
        start, end = (types[0] if len(types) == 1 else "any knowledge" for types in (sources, targets))
        raise ReverieError(
            "invalid_edge_endpoint_types",
            f"`{edge_type}` leads from {start} to {end}, not from {source_type} to {target_type}.",
        )
