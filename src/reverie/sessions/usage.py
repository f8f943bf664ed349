"""Tokens and their cost."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, Literal, NamedTuple

from msgspec import Struct, structs
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    bindparam,
    case,
    delete,
    func,
    literal_column,
    select,
    type_coerce,
)

from reverie.hashing import key_of
from reverie.moments import DAY_MICROS, from_micros, to_micros
from reverie.sessions.prices import cost_of, tier_starts
from reverie.sources.entries import Usage
from reverie.store import among, insert_rows, upsert
from reverie.store.schema.record import sessions, usage, usage_of
from reverie.zones import offset_changes

Grouping = Literal["project", "session", "model", "day"]
_BUCKETS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
# Outside these years a time is a mistake, and the nearest offset will do.
_ZONED_FROM, _ZONED_UNTIL = datetime(2000, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
_PRICED = (*_BUCKETS, "cache_write_1h_tokens")


class Spend(Struct, kw_only=True):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    responses: int = 0
    cost_usd: float | None = 0.0  # None if any model's price is unknown.
    known_cost_usd: float = 0.0

    def add(self, other: "Spend") -> None:
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        self.cache_read_tokens += other.cache_read_tokens
        self.cache_write_tokens += other.cache_write_tokens
        self.responses += other.responses
        self.known_cost_usd = round(self.known_cost_usd + other.known_cost_usd, 9)
        self.cost_usd = None if self.cost_usd is None or other.cost_usd is None else self.known_cost_usd


class UsageRow(Spend, kw_only=True):
    project: str | None = None
    session: str | None = None
    model: str | None = None
    day: str | None = None


class UsageReport(Spend, kw_only=True):
    by: Grouping
    rows: list[UsageRow]
    unpriced_models: list[str]
    notices: list[str] = []


class Group(NamedTuple):
    project_id: int
    session: str | None
    model: str
    day: str
    responses: int
    tokens: dict[str, int]
    cost: float | None

    def spend(self) -> Spend:
        tokens = {name: self.tokens[name] for name in _BUCKETS}
        return Spend(**tokens, responses=self.responses, cost_usd=self.cost, known_cost_usd=self.cost or 0)


class _Response(Struct, gc=False):
    """A row of `usage`, as stored."""

    project_id: int
    response: int
    session_id: int
    subagent: bool
    at: int
    model: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int


class UsageTally:
    """The responses in a batch of lines, merged as `record_usage` merges them. The caller holds the project's lock."""

    def __init__(self, project_id: int) -> None:
        self._project_id = project_id
        self._responses: dict[str, _Response] = {}

    def add(self, spent: Usage, session_id: int, at: int) -> None:
        if known := self._responses.get(spent.response):
            known.output_tokens = max(known.output_tokens, spent.output_tokens)
            if at < known.at:
                known.at, known.session_id, known.subagent = at, session_id, spent.subagent
            return
        self._responses[spent.response] = _Response(
            self._project_id,
            key_of(spent.response),
            session_id,
            spent.subagent,
            at,
            spent.model,
            spent.input_tokens,
            spent.output_tokens,
            spent.cache_read_tokens,
            spent.cache_write_tokens,
            min(spent.cache_write_1h_tokens, spent.cache_write_tokens),
        )

    def write(self, connection: Connection) -> None:
        """Nearly all responses are new, and those need no merging."""
        new = {row.response: row for row in self._responses.values()}
        if not new:
            return
        stored = select(usage.c.response).where(usage.c.project_id == self._project_id, among(usage.c.response, new))
        again = [new.pop(response) for response in connection.scalars(stored)]
        record_usage(connection, [structs.asdict(row) | {"at": from_micros(row.at)} for row in again])
        insert_rows(connection, usage, _Response.__struct_fields__, list(map(structs.astuple, new.values())))

    def replace(self, connection: Connection, session_id: int, *, is_complete: bool) -> None:
        """Make these a session's responses. Unless they are all that it has, its other responses stay."""
        its_own = usage_of(self._project_id, session_id)
        exported = dict(connection.execute(select(usage.c.response, usage.c.exported_output).where(its_own)).all())
        parsed = {row.response: row for row in self._responses.values()}
        replaced = exported.keys() if is_complete else exported.keys() & parsed.keys()
        connection.execute(delete(usage).where(its_own, among(usage.c.response, replaced)))
        # If a response that was pushed has vanished, the new ones may be that response under another key.
        rekeyed = any(exported[response] is not None for response in replaced - parsed.keys())
        rows = [
            structs.asdict(row)
            | {
                "at": from_micros(row.at),
                "exported_output": exported.get(response, row.output_tokens if rekeyed else None),
            }
            for response, row in parsed.items()
        ]
        record_usage(connection, rows)


def record_usage(connection: Connection, rows: list[dict[str, Any]]) -> None:
    """A response is counted once: with its largest output, in the session that had it first."""
    if not rows:
        return
    statement = upsert(connection, usage)
    new = statement.excluded
    earlier = new.at < usage.c.at
    merged = {name: case((earlier, new[name]), else_=usage.c[name]) for name in ("at", "session_id", "subagent")}
    merged["output_tokens"] = case(
        (new.output_tokens > usage.c.output_tokens, new.output_tokens), else_=usage.c.output_tokens
    )
    exported = usage.c.exported_output
    merged["exported_output"] = case(
        (new.exported_output > func.coalesce(exported, -1), new.exported_output), else_=exported
    )
    connection.execute(statement.on_conflict_do_update(index_elements=["project_id", "response"], set_=merged), rows)


def priced_groups(
    connection: Connection, project_ids: Iterable[int], wanted: ColumnElement[bool], *, by_session: bool = False
) -> Iterator[Group]:
    """Within a model, a day and a price tier, cost is linear in tokens, so each such group is priced once.

    Prices go by the day in UTC, so that a total is the same in every zone. A group is labelled with its local day.
    """
    spans = select(usage.c.model, func.min(usage.c.at), func.max(usage.c.at)).where(wanted).group_by(usage.c.model)
    if not (found := connection.execute(spans).all()):
        return
    models, firsts, lasts = zip(*found, strict=True)
    prompt = usage.c.input_tokens + usage.c.cache_read_tokens + usage.c.cache_write_tokens
    tiers = [prompt > literal_column(str(start)) for start in tier_starts(models)]
    micros = type_coerce(usage.c.at, BigInteger)
    local_micros = micros + _offset_at(micros, min(firsts), max(lasts))
    keys = [micros // _number(DAY_MICROS), local_micros // _number(DAY_MICROS), usage.c.model]
    named = [sessions.c.external_id] if by_session else []
    query = select(*keys, func.count(), *(func.sum(usage.c[name]) for name in _PRICED), *named).select_from(usage)
    if by_session:
        query = query.join(sessions, sessions.c.id == usage.c.session_id)
    query = query.where(usage.c.project_id == bindparam("project"), wanted).group_by(*keys, *tiers, *named)
    # Nearly all the time goes on sorting, which is quicker a project at a time and with a number as the first key.
    for project_id in project_ids:
        for day, local_day, model, responses, *rest in connection.execute(query, {"project": project_id}).all():
            tokens = dict(zip(_PRICED, map(int, rest), strict=False))
            cost = cost_of(model, _start_of(day)[0], tokens, responses)
            label = _start_of(local_day)[1]
            yield Group(project_id, rest[-1] if by_session else None, model, label, responses, tokens, cost)


def _offset_at(micros: ColumnElement[int], first: datetime, last: datetime) -> ColumnElement[int]:
    """The caller's offset from UTC in microseconds, as SQL that both databases run alike."""
    changes = offset_changes(min(max(first, _ZONED_FROM), _ZONED_UNTIL), min(last, _ZONED_UNTIL))
    offsets = [(micros >= _number(to_micros(at)), _number(offset // timedelta.resolution)) for at, offset in changes]
    return case(*reversed(offsets[1:]), else_=offsets[0][1]) if offsets[1:] else offsets[0][1]


def _number(value: int) -> ColumnElement[int]:
    """PostgreSQL does not see that a grouped and a selected expression are one if they hold parameters."""
    return literal_column(f"({value})", BigInteger)


@cache
def _start_of(day: int) -> tuple[datetime, str]:
    start = from_micros(day * DAY_MICROS)
    return start, start.date().isoformat()


def report_usage(
    connection: Connection, names: Mapping[int, str], wanted: ColumnElement[bool], by: Grouping
) -> UsageReport:
    report = UsageReport(by=by, rows=[], unpriced_models=[])
    rows: dict[tuple[str, ...], UsageRow] = {}
    for group in priced_groups(connection, names, wanted, by_session=by == "session"):
        if group.cost is None and group.model not in report.unpriced_models:
            report.unpriced_models.append(group.model)
        labels = _labels(group, by, names)
        rows.setdefault(tuple(labels.values()), UsageRow(**labels)).add(group.spend())
        report.add(group.spend())
    report.rows = [rows[key] for key in sorted(rows)]
    if by != "day":
        report.rows.sort(key=lambda row: (-row.known_cost_usd, -row.output_tokens))
    report.unpriced_models.sort()
    return report


def days_of_use(connection: Connection, names: Mapping[int, str], wanted: ColumnElement[bool]) -> list[UsageRow]:
    """By day, project and model at once, for a chart that can be cut along any of them."""
    rows: dict[tuple[str, ...], UsageRow] = {}
    for group in priced_groups(connection, names, wanted):
        day, project, model = key = group.day, names[group.project_id], group.model
        rows.setdefault(key, UsageRow(day=day, project=project, model=model)).add(group.spend())
    return [rows[key] for key in sorted(rows)]


def _labels(group: Group, by: Grouping, names: Mapping[int, str]) -> dict[str, Any]:
    if by in ("day", "model"):
        return {by: getattr(group, by)}
    return {"project": names[group.project_id], "session": group.session}
