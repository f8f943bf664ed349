"""The day's token budget. It is kept in the database, so it holds across processes."""

from datetime import UTC, datetime

from msgspec import Struct
from sqlalchemy import Connection, func, select

from reverie.config.sections import LlmSettings
from reverie.errors import ReverieError
from reverie.sessions.prices import cost_of
from reverie.store import Store
from reverie.store.dialects import take_lock, upsert
from reverie.store.schema.llm import llm_spend


class Spend(Struct):
    """What today's calls have used. `tokens` is what counts against the budget: input, output and reserved."""

    model: str | None
    day: str
    calls: int
    input_tokens: int
    output_tokens: int
    reserved_tokens: int
    tokens: int
    daily_token_budget: int
    cost_usd: float | None  # None if a model's price is not known.


def spend(connection: Connection, settings: LlmSettings, now: datetime) -> Spend:
    rows = connection.execute(select(llm_spend).where(llm_spend.c.day == _day(now))).all()
    calls, read, written, reserved = (
        sum(getattr(row, name) for row in rows)
        for name in ("calls", "input_tokens", "output_tokens", "reserved_tokens")
    )
    costs = [
        cost_of(row.model, now, {"input_tokens": row.input_tokens, "output_tokens": row.output_tokens}, row.calls)
        for row in rows
    ]
    cost = None if None in costs else sum(filter(None, costs), 0.0)
    used = read + written + reserved
    return Spend(settings.model, _day(now), calls, read, written, reserved, used, settings.daily_token_budget, cost)


def reserve(store: Store, settings: LlmSettings, now: datetime, tokens: int) -> None:
    """Set aside the most that a call can use. If its process dies, that much stays spent."""
    counted = llm_spend.c.input_tokens + llm_spend.c.output_tokens + llm_spend.c.reserved_tokens
    with store.write(keeps_briefings=True) as connection:
        take_lock(connection, "llm budget")
        used = int(connection.scalar(select(func.sum(counted)).where(llm_spend.c.day == _day(now))) or 0)
        if used + tokens > settings.daily_token_budget:
            raise ReverieError(
                "budget_exhausted",
                f"The next LLM call may need {tokens:,} tokens, and {used:,} of today's "
                f"{settings.daily_token_budget:,} are spent. Wait for midnight UTC, or raise `llm.daily_token_budget`.",
            )
        _add(connection, settings, now, calls=1, reserved_tokens=tokens)


def settle(store: Store, settings: LlmSettings, now: datetime, reserved: int, read: int = 0, written: int = 0) -> None:
    """Replace a reservation with what the call used."""
    with store.write(keeps_briefings=True) as connection:
        _add(connection, settings, now, reserved_tokens=-reserved, input_tokens=read, output_tokens=written)


def _add(connection: Connection, settings: LlmSettings, now: datetime, **amounts: int) -> None:
    row = upsert(connection, llm_spend).values(day=_day(now), model=settings.model, **amounts)
    sums = {name: llm_spend.c[name] + amount for name, amount in amounts.items()}
    connection.execute(row.on_conflict_do_update(index_elements=["day", "model"], set_=sums))


def _day(now: datetime) -> str:
    return now.astimezone(UTC).date().isoformat()
