"""What it would take for a model to read the sessions, for a person who is asked to agree to that."""

from collections import Counter
from math import ceil
from statistics import median
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from reverie.config.sections import LlmSettings
from reverie.rem.llm.choice import awaits_model
from reverie.rem.llm.pieces import LONGEST_NARRATION, PIECE_BYTES, REPLY_SHOWN
from reverie.store.schema.record import ITS_EVENTS, events, sessions

TOKENS_PER_CALL = 3_700  # The instructions, the notes, what an agent adds, and the answer.

_CHARACTERS_PER_TOKEN = 3.5
_RECENT_DAYS = 20


class Estimate(NamedTuple):
    sessions: int
    backlog_tokens: int
    usual_day_tokens: int  # The median of the recent days on which there was a session.


def estimate(connection: Connection, settings: LlmSettings) -> Estimate:
    length = func.length(events.c.text)
    shown = select(func.sum(case((length > REPLY_SHOWN, REPLY_SHOWN), else_=length))).where(
        ITS_EVENTS,
        events.c.type == "message",
        events.c.stream.is_(None),
        (events.c.actor == "user") | (length > LONGEST_NARRATION),
    )
    rows = connection.execute(
        select(sessions.c.updated_at, shown.scalar_subquery()).where(awaits_model(settings))
    ).all()
    by_day: Counter[object] = Counter()
    for updated_at, characters in sorted(rows, key=lambda row: row[0], reverse=True):
        size = characters or 0
        by_day[updated_at.date()] += ceil(size / PIECE_BYTES) * TOKENS_PER_CALL + int(size / _CHARACTERS_PER_TOKEN)
    recent = list(by_day.values())[:_RECENT_DAYS]
    return Estimate(len(rows), by_day.total(), int(median(recent or [0])))
