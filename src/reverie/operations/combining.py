"""One answer from two: a laptop's for its private projects, and its server's."""

import base64
import heapq
import sys
from collections.abc import Callable
from functools import partial
from itertools import islice
from math import ceil
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from reverie.erasure.job import Counts
from reverie.errors import ReverieError
from reverie.operations.arguments import MOST_ROWS
from reverie.operations.sides import MISSING, Arguments, Sides
from reverie.recall.briefing import DEFAULT_TOKENS
from reverie.record.masking import mask_text
from reverie.record.usage import Spend

Side = Callable[[Arguments], Any]
Combiner = Callable[[Side, Side, Arguments], Any]  # Given the laptop's side, and then the server's.
Order = Callable[[Any], Any]

_Position = str | Annotated[int, Meta(ge=0, le=0)] | None  # A side's cursor: 0 at its start, and None past its end.

_BYTES_PER_TOKEN = 3
_SERVER_FIRST = "The server goes first, so nothing has changed. A project that is not shared needs no token: name it."
_STILL_SHARED = "It is still shared, so its later history will be sent. `reverie leave --project` ends that."


def erase_on_both(sides: Sides, ours: Arguments, theirs: Arguments) -> Any:
    """Erase on the server and then on the laptop, unless no server was ever sent what is to go."""
    with_copies, preview = partial(sides.here, with_copies=True), ours | {"dry_run": True}
    if text := ours.get("text"):
        if mask_text(text) != text:
            return with_copies(ours)
    elif ours["project"] is None:
        found = _unless_missing(with_copies, preview)
        if found and not any(project.name in found.projects for project in sides.shared):
            return with_copies(ours)
    sides.link.send()  # Or another process could send it between the two erasures.
    try:
        result = _unless_missing(sides.there, theirs)
    except ReverieError as error:
        if error.code == "permission_denied":
            raise ReverieError(error.code, f"{error} {_SERVER_FIRST}", **error.details) from None
        raise
    if result is None:
        return with_copies(ours)
    if private := _unless_missing(sides.here, preview):  # The copies are left out, since the server has counted those.
        result = _summed(result, private, Counts, joined=("projects", "pushed_to", "notices"))
        result.pushed |= private.pushed
    if not ours["dry_run"]:
        _unless_missing(with_copies, ours)
    result.notices += [_STILL_SHARED] * (result.kind == "project")
    return result


def _unless_missing(side: Side, arguments: Arguments) -> Any:
    try:
        return side(arguments)
    except ReverieError as error:
        if error.code not in MISSING:
            raise
        return None


def _summed(one: Any, other: Any, counts: type[Struct], joined: tuple[str, ...] = ()) -> Any:
    """`one` with the other's `counts` added to its own, and the members of its `joined` lists."""
    pairs = {name: (getattr(one, name), getattr(other, name)) for name in counts.__struct_fields__}
    sums = {name: None if None in pair else sum(pair) for name, pair in pairs.items()}
    lists = {name: list(dict.fromkeys(getattr(one, name) + getattr(other, name))) for name in joined}
    return replace(one, **sums, **lists)


def _merged(field: str, limit: str | None, order: Order = lambda _item: 0, *, keep_last: bool = False) -> Combiner:
    """Both lists as one, cut to the argument that `limit` names."""

    def combine(here: Side, there: Side, arguments: Arguments) -> Any:
        start, most = arguments.get("offset", 0), arguments[limit] if limit else sys.maxsize
        if limit and start:
            if start + most > MOST_ROWS:
                raise ReverieError("invalid_argument", f"To read past {MOST_ROWS:,} rows, name a project.")
            arguments = arguments | {"offset": 0, limit: start + most}
        theirs, ours = there(arguments), here(arguments)
        found = sorted([*getattr(theirs, field), *getattr(ours, field)], key=order)
        if hasattr(theirs, "total"):
            theirs.total += ours.total
        if hasattr(theirs, "more"):
            theirs.more |= ours.more or len(found) > most
        return replace(theirs, **{field: found[-most:] if keep_last else found[start:][:most]})

    return combine


def _paged(field: str, order: Order = lambda _item: 0) -> Combiner:
    """Pages through both sides. The cursor holds one for each."""

    def combine(here: Side, there: Side, arguments: Arguments) -> Any:
        positions, limit = _positions(arguments["cursor"]), arguments["limit"]

        def page(side: int, size: int) -> Any:
            return (there, here)[side](arguments | {"cursor": positions[side] or None, "limit": size})

        pages = {side: page(side, limit) for side in (0, 1) if positions[side] is not None}
        lists = [[(side, item) for item in getattr(held, field)] for side, held in pages.items()]
        found = list(islice(heapq.merge(*lists, key=lambda pair: order(pair[1])), limit))
        for side, held in pages.items():
            taken = sum(owner == side for owner, _ in found)
            if taken == len(getattr(held, field)):
                positions[side] = held.next
            elif taken:
                positions[side] = page(side, taken).next
        following = None if positions == [None, None] else base64.urlsafe_b64encode(msgspec.json.encode(positions))
        items = [item for _, item in found]
        return replace(next(iter(pages.values())), **{field: items}, next=following and following.decode())

    return combine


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


def _briefing(here: Side, there: Side, arguments: Arguments) -> Any:
    """This machine's part may take a third of the budget, and the server's takes what is left."""
    budget = DEFAULT_TOKENS if arguments["max_tokens"] is None else arguments["max_tokens"]
    ours = here(arguments | {"max_tokens": budget // 3})
    own = ours.text and f"\n{ours.text}"
    theirs = there(arguments | {"max_tokens": max(budget - ceil(len(own.encode()) / _BYTES_PER_TOKEN), 0)})
    return replace(theirs, text=(theirs.text + own).lstrip())


def _usage(here: Side, there: Side, arguments: Arguments) -> Any:
    theirs, ours = there(arguments), here(arguments)
    rows: dict[tuple[str | None, ...], Any] = {}
    for row in [*theirs.rows, *ours.rows]:
        key = (row.day, row.project, row.session, row.model)
        rows[key] = _summed(rows[key], row, Spend) if key in rows else row
    ordered = sorted(rows.values(), key=lambda row: (row.day or "", -row.known_cost_usd))
    return replace(_summed(theirs, ours, Spend, joined=("unpriced_models",)), rows=ordered)


def _related(here: Side, there: Side, arguments: Arguments) -> Any:
    """An artifact lies on one side."""
    ours = here(arguments)
    return ours if ours.nodes else there(arguments)


def _best_first(item: Any) -> float:
    return -(item.score or 0.0)


def _newest_first(moment: str) -> Order:
    return lambda item: -getattr(item, moment).timestamp()


COMBINERS: dict[str, Combiner] = {
    "briefing": _briefing,
    "usage": _usage,
    "kg_get_related_context": _related,
    "recall": _merged("hits", "limit", _best_first),
    "kg_query_natural": _merged("nodes", "limit", _best_first),
    "kg_query_global": _merged("nodes", "top_k", _best_first),
    "kg_find_similar_decisions": _merged("nodes", "top_k", _best_first),
    "kg_get_decision_history": _merged("nodes", "max_rows", lambda node: node.said_at, keep_last=True),
    "kg_get_learning_from_bugs": _merged("learnings", "max_rows", lambda lesson: not lesson.bugs),
    "kg_find_contradictions": _merged("pairs", "max_rows"),
    "kg_dead_letter_list": _merged("dead_letters", "limit", lambda letter: letter.dead_lettered_at),
    "list_conflicts": _merged("conflicts", "limit", _newest_first("found_at")),
    "list_gaps": _merged("gaps", "limit", _newest_first("at")),
    "list_imports": _merged("imports", "limit", _newest_first("at")),
    "list_projects": _merged("projects", None, lambda project: project.name),
    "daily_usage": _merged("rows", None, lambda row: (row.day, row.project, row.model)),
    "list_sessions": _paged("sessions", _newest_first("updated_at")),
    "kg_browse_nodes": _paged("nodes", _newest_first("created_at")),
    "kg_list_commits": _paged("commits", _newest_first("at")),
    "kg_list_nodes": _paged("nodes"),
}
