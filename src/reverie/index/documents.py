"""What the index knows of a document besides its terms."""

from collections.abc import Collection
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, select

from reverie.store import among
from reverie.store.schema.knowledge import texts
from reverie.store.schema.record import events
from reverie.text.lazy_patterns import lazy_pattern

Ids = TypeVar("Ids", int, NDArray[np.int64])  # One id, or an array of them.


class Role(IntEnum):
    USER = 0
    ASSISTANT = 1
    TOOL = 2  # A call or its error: matched by its words, and not embedded.
    NODE = 3


class Trait(IntFlag):
    ASKS = 1
    TELLS_TIME = 2


class DocumentIds(NamedTuple):
    """The events and the nodes that some documents stand for."""

    events: list[int]
    nodes: list[int]

    @classmethod
    def of(cls, documents: Collection[int]) -> "DocumentIds":
        return cls(
            [document for document in documents if not is_node(document)],
            [node_of(document) for document in documents if is_node(document)],
        )


# An event's document has the event's id, and a node's has the node's id negated. Only these functions know that.
def document_of_node(node_id: Ids) -> Ids:
    return -node_id


def node_of(document: Ids) -> Ids:
    return -document


def is_node(document: int | NDArray[np.int64]) -> Any:
    return document < 0


class Document(NamedTuple):
    id: int
    text: str
    role: Role
    at: int  # The time is in microseconds since 1970.
    stream: str | None = None
    speaker: str | None = None


COLUMNS = np.dtype(
    [
        ("id", "<i8"),
        ("at", "<i8"),
        ("speaker", "<i8"),
        ("stream", "<u4"),
        ("length", "<u4"),
        ("role", "u1"),
        ("traits", "u1"),
    ]
)

TIME_WORDS = "yesterday today tonight tomorrow ago last next recently weekend week month year monday tuesday \
wednesday thursday friday saturday sunday january february march april june july august september october \
november december"
QUESTION_AT_END = lazy_pattern(r"[?？][^.!\n]{0,40}\s*$")

_EVENT_TEXTS = select(events.c.id, events.c.text).where(
    among(events.c.project_id, bindparam("projects")),
    among(events.c.id, bindparam("documents")),
    events.c.text.is_not(None),
)
_NODE_TEXTS = select(texts.c.id, texts.c.text).where(
    among(texts.c.project_id, bindparam("projects")), among(texts.c.id, bindparam("documents"))
)


def texts_of(connection: Connection, project_ids: Collection[int], documents: Collection[int]) -> dict[int, str]:
    ids = DocumentIds.of(documents)
    found: dict[int, str] = {}
    if ids.events:
        found.update(connection.execute(_EVENT_TEXTS, {"projects": project_ids, "documents": ids.events}).all())
    if ids.nodes:
        rows = connection.execute(_NODE_TEXTS, {"projects": project_ids, "documents": ids.nodes})
        found.update((document_of_node(node_id), text) for node_id, text in rows)
    return found
