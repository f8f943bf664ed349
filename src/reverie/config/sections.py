"""The sections that are plain values. Those with rules of their own are in `storage` and `export`."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

_YEAR_IN_MINUTES = 525_600

Timeout = Annotated[float, Meta(gt=0, le=86_400)]
# Past 2,500 tokens or 10,000 characters, agents show the model a preview in place of the text.
ContextTokens = Annotated[int, Meta(ge=100, le=2400)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config file. A misspelt key is refused, since ignoring it would ignore the user's wish."""


class ImportSettings(Section, frozen=True):
    exclude_projects: tuple[str, ...] = ()
    exclude_paths: tuple[str, ...] = ()


class EmbeddingSettings(Section, frozen=True):
    enabled: bool = True
    # The model is on the Hugging Face hub, in a folder, or at `base_url`. By default each project's language decides.
    model: str | None = None
    file: str = "onnx/model_quantized.onnx"
    base_url: str | None = None  # An OpenAI-compatible endpoint.
    api_key_env: str | None = None  # The variable that holds its key.


class GraphSettings(Section, frozen=True):
    kg_decay_tick_interval_minutes: Annotated[int, Meta(ge=5, le=10_080)] = 1440
    kg_decay_tick_staleness_days: Annotated[int, Meta(ge=0, le=3650)] = 7
    kg_session_ttl_seconds: Annotated[int, Meta(ge=1, le=31_536_000)] = 3600


class RemSettings(Section, frozen=True):
    idle_minutes: Annotated[float, Meta(ge=0, le=_YEAR_IN_MINUTES)] = 10
    kg_queue_max_attempts: Annotated[int, Meta(ge=1, le=10)] = 5
    lease_seconds: Annotated[int, Meta(ge=1, le=86_400)] = 300
    run_files_kept: Annotated[int, Meta(ge=0)] = 200  # 0 keeps all.


ApiProvider = Literal["openai-compatible", "anthropic"]
# `agent` is each session's own agent. The others are named as their transcripts' sources are.
AgentProvider = Literal["agent", "claude-code", "codex", "gemini-cli", "opencode"]


class LlmSettings(Section, frozen=True):
    model: str | None = None  # An API is never called without one. An agent has a cheap one by default.
    provider: Literal[ApiProvider, AgentProvider] = "openai-compatible"
    base_url: Annotated[str, Meta(pattern="^https?://")] | None = None
    api_key_env: Annotated[str, Meta(pattern="^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    daily_token_budget: Annotated[int, Meta(ge=0)] = 200_000
    daily_call_budget: Annotated[int, Meta(ge=0)] = 100
    max_output_tokens: Annotated[int, Meta(ge=1)] = 4_000
    context_tokens: Annotated[int, Meta(ge=4_096)] | None = None  # The model's context, if it is a small one.
    timeout_seconds: Timeout = 120

    def __post_init__(self) -> None:
        if self.provider == "agent" and self.model:
            raise ValueError('`model` needs one agent as the `provider`, such as "claude-code"')

    @property
    def uses_agent(self) -> bool:
        return self.provider in get_args(AgentProvider)

    @property
    def is_on(self) -> bool:
        return self.uses_agent or self.model is not None


class HooksSettings(Section, frozen=True):
    briefing_tokens: ContextTokens | None = None
    recall_on_prompt: bool = False
    recall_on_error: bool = False  # Whether a failed command is told what followed the same error before.
    recall_floor: float | None = None  # The lowest score. A hit that `recall` calls weak is left out in any case.
    recall_tokens: ContextTokens = 500


class ServerSettings(Section, frozen=True):
    allowed_hosts: tuple[str, ...] = ()  # The names that clients use for the server, besides loopback's.
    max_body_megabytes: Annotated[int, Meta(ge=1)] = 16
    requests_per_second: Annotated[float, Meta(gt=0)] = 500  # The rate holds for each token, in each process.


class TeamSettings(Section, frozen=True):
    timeout_seconds: Timeout = 120  # How long a laptop waits for its server's answer.
