"""What a call to a model comes to."""

from typing import Literal, NamedTuple, Protocol

from reverie.errors import ReverieError
from reverie.rem.llm.instructions import Prompt

Cause = Literal[
    "budget_exhausted",
    "rate_limited",
    "logged_out",
    "outage",
    "timeout",
    "misconfigured",
    "bad_answers",
    "busy",
    "unsupported",
]


class Reply(NamedTuple):
    text: str
    tokens: tuple[int, int] | None  # Read and written, if the provider says.
    ending: Literal["whole", "cut", "refused"] = "whole"


class UnavailableError(ReverieError):
    """The provider can take no call for now, whatever the session. Its message quotes nothing that it said."""

    def __init__(self, cause: Cause, message: str, *, wait_seconds: float = 0, billed: bool = False) -> None:
        super().__init__(cause, message)
        self.wait_seconds = wait_seconds  # How long the provider asked to be left alone.
        self.billed = billed


class Provider(Protocol):
    model: str  # The name under which its spend is kept.
    overhead_tokens: int  # What it adds to every prompt.

    def ask(self, prompt: Prompt) -> Reply:
        """Raises `UnavailableError`, or `llm_failed` if this prompt alone may be at fault."""

    def close(self) -> None: ...


def cause_of_status(status: int) -> Cause | None:
    """None if the request may be at fault."""
    if status in (401, 403):
        return "logged_out"
    if status in (402, 429):
        return "rate_limited"
    if status == 408 or status >= 500:
        return "outage"
    return None if status in (400, 413, 422) else "misconfigured"
