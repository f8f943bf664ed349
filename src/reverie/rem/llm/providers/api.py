"""One call to a model, through its provider's own SDK."""

from importlib import import_module
from typing import Any, NamedTuple

from reverie.config.environment import own_accounts, own_key
from reverie.config.sections import LlmSettings
from reverie.errors import ReverieError
from reverie.moments import seconds_to_wait, system_clock
from reverie.rem.llm.instructions import Prompt
from reverie.rem.llm.prompt import room_for
from reverie.rem.llm.providers.replies import Reply, UnavailableError, cause_of_status

_OLDER_LIMIT, _NEWER_LIMIT = "max_tokens", "max_completion_tokens"
_ENDINGS: dict[str, Any] = {
    "length": "cut",
    "max_tokens": "cut",
    "model_context_window_exceeded": "cut",
    "content_filter": "refused",
    "refusal": "refused",
}
_SMALL_CONTEXTS = (2_048, 4_096, 8_192)
_MOST_BYTES_PER_TOKEN = 5
_ADVICE = {"logged_out": " Check its key.", "rate_limited": "", "outage": ""}
_CHECK_CONFIG = " Check `[llm]` in the config."


class _Sdk(NamedTuple):
    package: str
    client: str
    url: str
    key_variable: str


_SDKS = {
    "openai-compatible": _Sdk("openai", "OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": _Sdk("anthropic", "Anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
}


class ApiModel:
    """The model that the settings name."""

    overhead_tokens = 0

    def __init__(self, settings: LlmSettings) -> None:
        self.model = settings.model or ""
        self._settings = settings
        self._output_tokens = room_for(settings).output_tokens
        # Reasoning models refuse the older name, which is the only one that some other servers obey.
        self._limit = _OLDER_LIMIT if settings.base_url else _NEWER_LIMIT
        sdk = _SDKS[settings.provider]
        try:
            self._sdk = import_module(sdk.package)
        except ImportError as error:
            reason = f"`llm.model` needs Reverie installed with its `{sdk.package}` extra."
            raise UnavailableError("misconfigured", reason) from error
        with own_accounts():
            # The SDK must not retry, so that every call is counted against the budget.
            self._client = getattr(self._sdk, sdk.client)(
                api_key=_key(settings, sdk),
                base_url=settings.base_url or sdk.url,
                timeout=settings.timeout_seconds,
                max_retries=0,
            )

    def ask(self, prompt: Prompt) -> Reply:
        try:
            reply = self._ask_anthropic(prompt) if self._settings.provider == "anthropic" else self._ask_openai(prompt)
        except self._sdk.APIStatusError as error:
            raise _refusal(error.status_code, error.response.headers.get("retry-after", "")) from None
        except self._sdk.APITimeoutError:
            reason = f"The LLM server did not answer within {self._settings.timeout_seconds:g} seconds."
            raise UnavailableError("timeout", reason, billed=True) from None
        except self._sdk.APIConnectionError as error:
            billed = type(error.__cause__).__name__ != "ConnectError"
            raise UnavailableError("outage", "The LLM server could not be reached.", billed=billed) from None
        except (self._sdk.APIError, AttributeError, LookupError, TypeError, ValueError):
            reason = f"The LLM server does not answer as an {self._settings.provider} server does.{_CHECK_CONFIG}"
            raise UnavailableError("misconfigured", reason, billed=True) from None
        _check_all_was_read(prompt, reply)
        return reply

    def close(self) -> None:
        self._client.close()

    def _ask_openai(self, prompt: Prompt) -> Reply:
        try:
            done = self._client.chat.completions.create(
                model=self.model,
                messages=[{"role": "system", "content": prompt.instructions}, {"role": "user", "content": prompt.text}],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "changes", "schema": prompt.schema, "strict": True},
                },
                **{self._limit: self._output_tokens},
            )
        except self._sdk.BadRequestError as error:
            if self._limit == _NEWER_LIMIT or not any(name in str(error) for name in (_OLDER_LIMIT, _NEWER_LIMIT)):
                raise
            self._limit = _NEWER_LIMIT
            return self._ask_openai(prompt)
        choice = done.choices[0]
        tokens = done.usage and (int(done.usage.prompt_tokens), int(done.usage.completion_tokens))
        ending = "refusal" if choice.message.refusal else choice.finish_reason
        return Reply(choice.message.content or "", tokens, _ENDINGS.get(ending, "whole"))

    def _ask_anthropic(self, prompt: Prompt) -> Reply:
        done = self._client.messages.create(
            model=self.model,
            system=prompt.instructions,
            messages=[{"role": "user", "content": prompt.text}],
            output_config={"format": {"type": "json_schema", "schema": prompt.schema}},
            max_tokens=self._output_tokens,
        )
        tokens = done.usage and (int(done.usage.input_tokens), int(done.usage.output_tokens))
        text = "".join(block.text for block in done.content if block.type == "text")
        return Reply(text, tokens, _ENDINGS.get(done.stop_reason, "whole"))


def _key(settings: LlmSettings, sdk: _Sdk) -> str:
    """The provider's usual key goes to the provider alone, never to another server."""
    variable = settings.api_key_env or (None if settings.base_url else sdk.key_variable)
    if variable is None:
        return "none"
    if key := own_key(variable):
        return key
    raise UnavailableError(
        "logged_out", "The variable that should hold the LLM's key is not set. See `llm.api_key_env`."
    )


def _refusal(status: int, retry_after: str) -> ReverieError:
    """The error's body may quote the transcript, so it is left out."""
    cause = cause_of_status(status)
    reason = f"The LLM server answered with HTTP status {status}.{_ADVICE.get(cause or '', _CHECK_CONFIG)}"
    if cause is None:
        return ReverieError("llm_failed", reason)
    return UnavailableError(cause, reason, wait_seconds=seconds_to_wait(retry_after, system_clock()))


def _check_all_was_read(prompt: Prompt, reply: Reply) -> None:
    """A server that drops the start of a long prompt gives itself away by counting just its context's size."""
    fewest = len((prompt.instructions + prompt.text).encode()) // _MOST_BYTES_PER_TOKEN
    for size in _SMALL_CONTEXTS:
        if reply.tokens and abs(reply.tokens[0] - size) <= 4 and fewest > size:
            reason = (
                f"The LLM server read only {size:,} tokens of a prompt. Raise its context, or set `llm.context_tokens`."
            )
            raise UnavailableError("misconfigured", reason, billed=True)
