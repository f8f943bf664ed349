"""The day's budget of tokens and calls. It is kept in the database, so it holds across processes."""

from datetime import UTC, datetime, time, timedelta

from msgspec import Struct
from sqlalchemy import Connection, func, select

from reverie.config.sections import LlmSettings
from reverie.rem.llm.pauses import Pause, current_pauses
from reverie.rem.llm.providers.replies import UnavailableError
from reverie.sessions.prices import cost_of
from reverie.store.dialects import take_lock, upsert
from reverie.store.schema.llm import llm_spend


class Spend(Struct):
    """What today's calls have used. `tokens` is what counts against the budget: input, output and reserved."""

    provider: str | None
    model: str | None
    day: str
    calls: int
    input_tokens: int
    output_tokens: int
    reserved_tokens: int
    tokens: int
    daily_token_budget: int
    daily_call_budget: int
    cost_usd: float | None  # None if a model's price is not known, or if an agent's plan pays.
    pauses: list[Pause]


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
    return Spend(
        provider=settings.provider if settings.is_on else None,
        model=settings.model,
        day=_day(now),
        calls=calls,
        input_tokens=read,
        output_tokens=written,
        reserved_tokens=reserved,
        tokens=read + written + reserved,
        daily_token_budget=settings.daily_token_budget,
        daily_call_budget=settings.daily_call_budget,
        cost_usd=None if settings.uses_agent or None in costs else sum(filter(None, costs), 0.0),
        pauses=current_pauses(connection, settings, now),
    )


def reserve(connection: Connection, settings: LlmSettings, model: str, now: datetime, tokens: int) -> None:
    """Set aside the most that a call can use. If its process dies, that much stays spent."""
    take_lock(connection, "llm budget")
    counted = llm_spend.c.input_tokens + llm_spend.c.output_tokens + llm_spend.c.reserved_tokens
    totals = select(func.sum(counted), func.sum(llm_spend.c.calls)).where(llm_spend.c.day == _day(now))
    used, calls = (int(total or 0) for total in connection.execute(totals).one())
    if calls >= settings.daily_call_budget:
        raise _exhausted(f"Today's {settings.daily_call_budget:,} calls are spent.", "daily_call_budget", now)
    if used + tokens > settings.daily_token_budget:
        left = max(settings.daily_token_budget - used, 0)
        reason = f"The next call may need {tokens:,} tokens, and {left:,} are left today."
        raise _exhausted(reason, "daily_token_budget", now)
    _add(connection, model, now, calls=1, reserved_tokens=tokens)


def settle(connection: Connection, model: str, now: datetime, reserved: int, read: int = 0, written: int = 0) -> None:
    """Replace a reservation with what the call used."""
    _add(connection, model, now, reserved_tokens=-reserved, input_tokens=read, output_tokens=written)


def _exhausted(reason: str, setting: str, now: datetime) -> UnavailableError:
    midnight = datetime.combine(now.astimezone(UTC).date() + timedelta(days=1), time(), UTC)
    message = f"{reason} Wait for midnight UTC, or raise `llm.{setting}`."
    return UnavailableError("budget_exhausted", message, wait_seconds=(midnight - now).total_seconds())


def _add(connection: Connection, model: str, now: datetime, **amounts: int) -> None:
    row = upsert(connection, llm_spend).values(day=_day(now), model=model, **amounts)
    sums = {name: llm_spend.c[name] + amount for name, amount in amounts.items()}
    connection.execute(row.on_conflict_do_update(index_elements=["day", "model"], set_=sums))


def _day(now: datetime) -> str:
    """One day for the whole store, since its callers may be in many zones."""
    return now.astimezone(UTC).date().isoformat()
