"""Pausing a provider that cannot answer, so that no session is blamed and no quota is burnt."""

from datetime import datetime, timedelta

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, delete, select, update

from reverie.config.sections import LlmSettings
from reverie.hashing import key_of
from reverie.rem.llm.providers.replies import UnavailableError
from reverie.store import put_rows
from reverie.store.schema.llm import llm_pauses

_FIRST_WAIT, _LONGEST_WAIT = timedelta(minutes=5), timedelta(hours=6)
_LONGEST_ASKED_WAIT = timedelta(days=7)
_TOLERATED_BAD_ANSWERS = 2  # One session may be at fault, but three in a row are the provider's.


class Pause(Struct):
    provider: str
    cause: str
    message: str
    until: datetime  # The next call is tried then.


def current_pauses(connection: Connection, settings: LlmSettings, now: datetime) -> list[Pause]:
    holding = select(*llm_pauses.c["provider", "cause", "message", "until"]).where(
        llm_pauses.c.settings_key == _key(settings),
        llm_pauses.c.until > now,
        llm_pauses.c.until <= now + _LONGEST_ASKED_WAIT,  # Anything later was written by a clock that was wrong.
    )
    return [Pause(*row) for row in connection.execute(holding.order_by(llm_pauses.c.provider))]


def record_failure(
    connection: Connection, settings: LlmSettings, provider: str, error: UnavailableError, now: datetime
) -> None:
    """Wait as long as the provider asked, or else twice as long as after the failure before."""
    earlier = select(llm_pauses.c.failures).filter_by(provider=provider, settings_key=_key(settings))
    before = connection.scalar(earlier) or 0
    wait = min(_FIRST_WAIT * 2 ** min(before, 10), _LONGEST_WAIT)
    if error.wait_seconds > 0:
        wait = timedelta(seconds=min(error.wait_seconds, _LONGEST_ASKED_WAIT.total_seconds()))
    if error.code == "bad_answers" and before < _TOLERATED_BAD_ANSWERS:
        wait = timedelta(0)
    state = {
        "provider": provider,
        "settings_key": _key(settings),
        "failures": before if error.code == "budget_exhausted" else before + 1,
        "cause": error.code,
        "message": error.message,
        "until": now + wait,
    }
    put_rows(connection, llm_pauses, [state])


def record_success(connection: Connection, provider: str) -> None:
    connection.execute(delete(llm_pauses).filter_by(provider=provider))


def try_again_now(connection: Connection, now: datetime) -> None:
    """A person who asks for a run may just have logged in. A rate limit is the provider's word, and stays."""
    connection.execute(update(llm_pauses).where(llm_pauses.c.cause != "rate_limited").values(until=now))


def _key(settings: LlmSettings) -> int:
    return key_of(msgspec.json.encode(settings).decode())
