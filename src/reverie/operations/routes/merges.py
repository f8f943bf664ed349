"""Common ways to make one answer from two: a laptop's for its private projects, and its server's."""

import base64
import heapq
import sys
from collections.abc import Callable
from itertools import islice
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from reverie.errors import ReverieError
from reverie.operations.arguments import MOST_ROWS
from reverie.operations.notices import HasNotices, merged_notices
from reverie.operations.routes.route import Arguments, Call, Merge

Items = Callable[[Any], list[Any]]  # It gives the list within a result, which a merge changes in place.
Order = Callable[[Any], Any]

_Position = str | Annotated[int, Meta(ge=0, le=0)] | None  # One store's cursor: 0 at its start, and None past its end.


def best_first(item: Any) -> float:
    return -(item.score or 0.0)


def add_totals(merged: Any, other: Any) -> None:
    merged.total += other.total


def merge_lists(
    items: Items,
    *,
    limit: str | None = None,
    order: Order | None = None,
    keep_last: bool = False,
    totals: Callable[[Any, Any], None] | None = None,
) -> Merge:
    """Both lists as one, cut to the argument that `limit` names. Without an `order`, the server's comes first."""

    def merge(local: Call, remote: Call, arguments: Arguments) -> Any:
        start, most = arguments.get("offset", 0), arguments[limit] if limit else sys.maxsize
        if limit and start:
            if start + most > MOST_ROWS:
                raise ReverieError("invalid_argument", f"To read past {MOST_ROWS:,} rows, name a project.")
            arguments = arguments | {"offset": 0, limit: start + most}
        merged, ours = remote(arguments), local(arguments)
        found = [*items(merged), *items(ours)]
        if order:
            found.sort(key=order)
        items(merged)[:] = found[-most:] if keep_last else found[start:][:most]
        if totals:
            totals(merged, ours)
        if isinstance(merged, HasNotices):
            merged.notices = merged_notices(merged.notices, ours.notices, laptop_found=bool(items(ours)))
        return merged

    return merge


def merge_pages(items: Items, *, order: Order = lambda _item: 0) -> Merge:
    """Pages through both stores. The cursor holds a position for each."""

    def merge(local: Call, remote: Call, arguments: Arguments) -> Any:
        calls, positions, limit = (remote, local), _positions(arguments["cursor"]), arguments["limit"]

        def read_page(store: int, size: int) -> Any:
            return calls[store](arguments | {"cursor": positions[store] or None, "limit": size})

        pages = {store: read_page(store, limit) for store in (0, 1) if positions[store] is not None}
        lists = [[(store, item) for item in items(page)] for store, page in pages.items()]
        found = list(islice(heapq.merge(*lists, key=lambda pair: order(pair[1])), limit))
        for store, page in pages.items():
            taken = sum(owner == store for owner, _ in found)
            if taken == len(items(page)):
                positions[store] = page.next
            elif taken:
                positions[store] = read_page(store, taken).next
        merged = next(iter(pages.values()))
        if isinstance(merged, HasNotices):
            theirs = pages[0].notices if 0 in pages else []
            ours = pages[1].notices if 1 in pages else []
            merged.notices = merged_notices(theirs, ours, laptop_found=1 in pages and bool(items(pages[1])))
        items(merged)[:] = [item for _, item in found]
        merged.next = None
        if positions != [None, None]:
            merged.next = base64.urlsafe_b64encode(msgspec.json.encode(positions)).decode()
        return merged

    return merge


def _positions(cursor: str | None) -> list[Any]:
    if not cursor:
        return [0, 0]
    try:
        positions = list(msgspec.json.decode(base64.urlsafe_b64decode(cursor), type=tuple[_Position, _Position]))
    except (ValueError, msgspec.DecodeError):
        positions = [None, None]
    if positions == [None, None]:
        raise ReverieError("invalid_argument", "`cursor` must be the `next` of the page before.")
    return positions
