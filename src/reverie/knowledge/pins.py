"""Pinning a node. Taking a pin off leaves its time behind, so that between two stores the later choice wins."""

from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import add_mark, remove_marks, texts_on
from reverie.moments import to_micros

PINNED_AT = "pinned_at"


def set_pin(draft: Draft, node_id: int, *, pinned: bool, at: int | None = None) -> None:
    """`at` is when another store's owner chose so, in microseconds."""
    at = at or max(to_micros(draft.now), last_pinned_at(draft, node_id) + 1)
    remove_marks(draft, node_id, "pinned", "pinned_at")
    add_mark(draft, node_id, "pinned_at", str(at))
    if pinned:
        add_mark(draft, node_id, "pinned")


def last_pinned_at(draft: Draft, node_id: int) -> int:
    marks = texts_on(draft.connection, draft.project_id, [node_id], PINNED_AT)
    return pin_time(marks[-1].text if marks else "")


def pin_time(text: str) -> int:
    """The time in a `pinned_at` mark, or 0 for never. An erasure may have rewritten the mark's digits."""
    return int(text) if text.isdecimal() else 0
