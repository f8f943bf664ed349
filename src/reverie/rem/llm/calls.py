"""Every call to a model: within the budget, counted, and never to a provider that is paused."""

from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from reverie.config.sections import LlmSettings
from reverie.errors import ReverieError
from reverie.rem.llm import budget, pauses
from reverie.rem.llm.instructions import Prompt
from reverie.rem.llm.prompt import room_for
from reverie.rem.llm.providers.replies import Provider, Reply, UnavailableError
from reverie.sessions.hidden.masked_values import secrets_to_withhold
from reverie.store import Store
from reverie.store.sqlite import file_lock

_BYTES_PER_TOKEN = 2  # Prose has about four, so a reservation errs on the high side.
_AGENT_LOCK = "agent.lock"
_UNUSABLE = {
    "whole": "The model's answer was not the JSON that was asked for. Name another in `llm.model`.",
    "cut": "The model's answer was cut short. Raise `llm.max_output_tokens`.",
    "refused": "The model refused to answer.",
}

_Answer = TypeVar("_Answer")


class UnusableAnswerError(ReverieError):
    """An answer that was paid for, and holds nothing."""

    def __init__(self, reply: Reply) -> None:
        super().__init__("llm_invalid_output", _UNUSABLE[reply.ending])
        self.would_recur = reply.ending != "whole"


def connect(settings: LlmSettings, provider: str) -> Provider:
    if settings.uses_agent:
        from reverie.rem.llm.providers.headless import HeadlessAgent

        return HeadlessAgent(settings, provider)
    from reverie.rem.llm.providers.api import ApiModel

    return ApiModel(settings)


class Calls(ExitStack):
    """One run's calls. From its first call to an agent until it is closed, no other process starts one."""

    def __init__(self, store: Store, settings: LlmSettings, home: Path, now: Callable[[], datetime]) -> None:
        super().__init__()
        self._store, self._settings, self._home, self._now = store, settings, home, now
        self._providers: dict[str, Provider] = {}
        self._may_start_agents: bool | None = None

    def is_open(self, provider: str) -> bool:
        """Whether a call would be tried."""
        with self._store.read() as connection:
            paused = [pause.provider for pause in pauses.current_pauses(connection, self._settings, self._now())]
        return provider not in paused and self._may_start_agents is not False

    def ask(self, provider: str, prompt: Prompt, parse: Callable[..., _Answer | None]) -> _Answer:
        """Call it outside any transaction. Raises `UnavailableError`, `UnusableAnswerError` or `llm_failed`."""
        self._take_agent_lock()
        prompt = self._without_old_secrets(prompt)
        try:
            reply = self._paid_for(provider, prompt)
            answer = None if reply.ending == "refused" else parse(reply.text, is_cut=reply.ending == "cut")
            if answer is None:
                raise UnusableAnswerError(reply)
        except UnavailableError as error:
            self._record(provider, error)
            raise
        except ReverieError as error:
            if error.code in ("llm_failed", "llm_invalid_output"):
                self._record(provider, UnavailableError("bad_answers", error.message))
            raise
        with self._store.write(keeps_briefings=True) as connection:
            pauses.record_success(connection, provider)
        return answer

    def _without_old_secrets(self, prompt: Prompt) -> Prompt:
        with self._store.read() as connection:
            secrets = secrets_to_withhold(connection, msgspec.json.encode(prompt.text))
        return prompt._replace(text=secrets.text(prompt.text)) if secrets else prompt

    def _take_agent_lock(self) -> None:
        if self._settings.uses_agent and self._may_start_agents is None:
            self._may_start_agents = self.enter_context(file_lock(str(self._home / _AGENT_LOCK), seconds=0))
        if self._may_start_agents is False:
            raise UnavailableError("busy", "Another process is digesting with an agent.")

    def _paid_for(self, name: str, prompt: Prompt) -> Reply:
        if name not in self._providers:
            self._providers[name] = connect(self._settings, name)
            self.callback(self._providers[name].close)
        provider, now = self._providers[name], self._now()
        ours = len((prompt.instructions + prompt.text).encode()) // _BYTES_PER_TOKEN
        most = ours + provider.overhead_tokens + room_for(self._settings).output_tokens
        with self._store.write(keeps_briefings=True) as connection:
            budget.reserve(connection, self._settings, provider.model, now, most)
        used: tuple[int, int] | None = None  # A call whose cost is never learnt keeps its reservation.
        try:
            reply = provider.ask(prompt)
            used = reply.tokens if reply.tokens and reply.tokens[0] > 0 else None
            return reply
        except ReverieError as error:
            used = None if isinstance(error, UnavailableError) and error.billed else (0, 0)
            raise
        finally:
            if used:
                with self._store.write(keeps_briefings=True) as connection:
                    budget.settle(connection, provider.model, now, most, *used)

    def _record(self, provider: str, error: UnavailableError) -> None:
        with self._store.write(keeps_briefings=True) as connection:
            pauses.record_failure(connection, self._settings, provider, error, self._now())
