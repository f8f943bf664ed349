"""Describing a failure for a record that is kept, so without anything that a user wrote."""

import traceback
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from reverie.errors import ReverieError
from reverie.privacy.secrets import mask_text

_LONGEST_MESSAGE = 500
_LONGEST_TRACEBACK = 2000


class Failure(Struct):
    attempt: int
    occurred_at: datetime
    error_type: str
    message: str
    traceback: str | None = None
    phase: str | None = None


def kind_of(error: BaseException) -> str:
    return error.code if isinstance(error, ReverieError) else type(error).__name__


def reason_for(error: BaseException) -> str:
    """Any exception but Reverie's own may quote what it choked on, so only its place is told."""
    if isinstance(error, ReverieError):
        return mask_text(error.message)[:_LONGEST_MESSAGE]
    return f"{type(error).__name__} in {_places(error)[-1]}"[:_LONGEST_MESSAGE]


def failure_of(error: BaseException, attempt: int, phase: str, now: datetime) -> Failure:
    trace = None if isinstance(error, ReverieError) else "\n".join(_places(error))[-_LONGEST_TRACEBACK:]
    return Failure(attempt, now, kind_of(error), reason_for(error), trace, phase)


def _places(error: BaseException) -> list[str]:
    frames = traceback.extract_tb(error.__traceback__)
    return [f"{frame.name} ({Path(frame.filename).name}:{frame.lineno})" for frame in frames]
