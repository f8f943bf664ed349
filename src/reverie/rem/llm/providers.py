"""One call to a model, through its provider's own SDK."""

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from reverie.config.sections import LlmSettings
from reverie.errors import ReverieError
from reverie.rem.llm.answers import SCHEMA


class Reply(NamedTuple):
    text: str
    tokens: tuple[int, int] | None  # Read and written, if the server says.


def _ask_openai(client: Any, settings: LlmSettings, instructions: str, transcript: str) -> Reply:
    # OpenAI's own reasoning models refuse the older name, which is the only one that some other servers obey.
    limit = "max_tokens" if settings.base_url else "max_completion_tokens"
    done = client.chat.completions.create(
        model=settings.model,
        messages=[{"role": "system", "content": instructions}, {"role": "user", "content": transcript}],
        response_format={"type": "json_schema", "json_schema": {"name": "nodes", "schema": SCHEMA, "strict": True}},
        **{limit: settings.max_output_tokens},
    )
    tokens = done.usage and (int(done.usage.prompt_tokens), int(done.usage.completion_tokens))
    return Reply(done.choices[0].message.content or "", tokens)


def _ask_anthropic(client: Any, settings: LlmSettings, instructions: str, transcript: str) -> Reply:
    done = client.messages.create(
        model=settings.model,
        system=instructions,
        messages=[{"role": "user", "content": transcript}],
        output_config={"format": {"type": "json_schema", "schema": SCHEMA}},
        max_tokens=settings.max_output_tokens,
    )
    tokens = done.usage and (int(done.usage.input_tokens), int(done.usage.output_tokens))
    return Reply("".join(block.text for block in done.content if block.type == "text"), tokens)


class _Provider(NamedTuple):
    package: str
    client: str
    url: str
    key_variable: str
    ask: Callable[[Any, LlmSettings, str, str], Reply]


_PROVIDERS = {
    "openai-compatible": _Provider("openai", "OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY", _ask_openai),
    "anthropic": _Provider("anthropic", "Anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY", _ask_anthropic),
}


class Model:
    """The model that the settings name. A failure's `billed` detail says whether the call may have cost anything."""

    def __init__(self, settings: LlmSettings) -> None:
        self.settings = settings
        self.provider = provider = _PROVIDERS[settings.provider]
        try:
            self.sdk = import_module(provider.package)
        except ImportError as error:
            reason = f"`llm.model` needs Reverie installed with its `{provider.package}` extra."
            raise ReverieError("missing_extra", reason) from error
        # The queue retries, so that every call is counted against the budget.
        self.client = getattr(self.sdk, provider.client)(
            api_key=self._key(),
            base_url=settings.base_url or provider.url,
            timeout=settings.timeout_seconds,
            max_retries=0,
        )

    def ask(self, instructions: str, transcript: str) -> Reply:
        try:
            return self.provider.ask(self.client, self.settings, instructions, transcript)
        except self.sdk.APIStatusError as error:
            # The error's body may quote the transcript, so it is left out.
            reason, billed = f"answered with HTTP status {error.status_code}", False
        except self.sdk.APITimeoutError:
            reason, billed = f"did not answer within {self.settings.timeout_seconds:g} seconds", True
        except self.sdk.APIConnectionError as error:
            reason, billed = "could not be reached", type(error.__cause__).__name__ != "ConnectError"
        except (self.sdk.APIError, AttributeError, LookupError, TypeError, ValueError):
            reason, billed = f"does not answer as an {self.settings.provider} server does", True
        raise ReverieError("llm_failed", f"The LLM server {reason}. Check `[llm]` in the config.", billed=billed)

    def _key(self) -> str:
        """The provider's usual key goes to the provider alone, never to another server."""
        variable = self.settings.api_key_env or (None if self.settings.base_url else self.provider.key_variable)
        if variable is None:
            return "none"
        if key := os.environ.get(variable):
            return key
        raise ReverieError(
            "invalid_config", "The variable that should hold the LLM's key is not set. See `llm.api_key_env`."
        )
