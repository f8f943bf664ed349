"""The sections that are plain values. Those with rules of their own are in `storage` and `export`."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

_YEAR_IN_MINUTES = 525_600

Timeout = Annotated[float, Meta(gt=0, le=86_400)]
# Past 2,500 tokens or 10,000 characters, agents show the model a preview in place of the text.
ContextTokens = Annotated[int, Meta(ge=100, le=2400)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config file. A misspelt key is refused, since ignoring it would ignore the user's wish.

    A section's docstring, and the one under each key, are their entries in the manual's reference.
    """


class ImportSettings(Section, frozen=True):
    """What is never imported. It comes in at the next import after the exclusion is lifted."""

    exclude_projects: tuple[str, ...] = ()
    """Projects' names, or patterns such as `client-*`."""
    exclude_paths: tuple[str, ...] = ()
    """Patterns for transcripts' paths, and for the folders that sessions ran in."""


class EmbeddingSettings(Section, frozen=True):
    """Search by meaning. After a change of model, recall uses words until `reverie index` has run.

    A model is known by its name, so give a new one a new name. The ranking is fitted to the default model.
    """

    enabled: bool = True
    """Without vectors, recall uses words alone."""
    model: str | None = None
    """A model on the Hugging Face hub, in a folder, or at `base_url`. By default each project's language decides."""
    file: str = "onnx/model_quantized.onnx"
    """An ONNX file, or a BERT model's `model.safetensors`. It needs a `tokenizer.json` and mean pooling."""
    base_url: str | None = None
    """An OpenAI-compatible endpoint. It needs the `openai` extra."""
    api_key_env: str | None = None
    """The variable that holds the endpoint's key. A value that only one project sets is not used."""


class GraphSettings(Section, frozen=True):
    """The knowledge graph."""

    kg_decay_tick_interval_minutes: Annotated[int, Meta(ge=5, le=10_080)] = 1440
    """How often `maintain` recomputes relevance."""
    kg_decay_tick_staleness_days: Annotated[int, Meta(ge=0, le=3650)] = 7
    """How old a note's relevance must be for that."""
    kg_session_ttl_seconds: Annotated[int, Meta(ge=1, le=31_536_000)] = 3600
    """How long an open consolidation waits after its last change."""


class RemSettings(Section, frozen=True):
    """Digestion."""

    idle_minutes: Annotated[float, Meta(ge=0, le=_YEAR_IN_MINUTES)] = 10
    """How long a session must be quiet before it is digested."""
    kg_queue_max_attempts: Annotated[int, Meta(ge=1, le=10)] = 5
    """How many failures make a dead letter."""
    lease_seconds: Annotated[int, Meta(ge=1, le=86_400)] = 300
    """How long a killed process keeps the session that it was digesting."""
    run_files_kept: Annotated[int, Meta(ge=0)] = 200
    """How many files stay in the home's `rem-runs`. 0 keeps all."""


ApiProvider = Literal["openai-compatible", "anthropic"]
# `agent` is each session's own agent. The others are named as their transcripts' sources are.
AgentProvider = Literal["agent", "claude-code", "codex", "gemini-cli", "opencode"]


class LlmSettings(Section, frozen=True):
    """The model that digests sessions. None is used unless `model` is set, or `provider` is an agent."""

    model: str | None = None
    """An API is never called without one. An agent has a cheap one by default."""
    provider: Literal[ApiProvider, AgentProvider] = "openai-compatible"
    """`agent` is each session's own agent. An `anthropic` model must support JSON-schema output."""
    base_url: str | None = None
    """The API's address, if it is not the provider's own."""
    api_key_env: str | None = None
    """The variable with the key. By default `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`, but none with a `base_url`."""
    daily_token_budget: Annotated[int, Meta(ge=0)] = 200_000
    """Input and output in a UTC day, for all processes that share the store, with what an agent adds to a prompt."""
    daily_call_budget: Annotated[int, Meta(ge=0)] = 100
    """Calls in a UTC day."""
    max_output_tokens: Annotated[int, Meta(ge=1)] = 4_000
    """For each call to an API, reasoning included."""
    context_tokens: Annotated[int, Meta(ge=4_096)] | None = None
    """The model's context, if it is a small one. On Ollama's port, 4,096 is assumed."""
    timeout_seconds: Timeout = 120
    """For each call. An agent that takes longer is ended, with all that it started."""

    def __post_init__(self) -> None:
        if self.base_url is not None and not self.base_url.startswith(("http://", "https://")):
            raise ValueError("`base_url` must start with http:// or https://")
        if self.api_key_env is not None and not (self.api_key_env.isascii() and self.api_key_env.isidentifier()):
            raise ValueError("`api_key_env` must be the name of a variable, and not the key itself")
        if self.provider == "agent" and self.model:
            raise ValueError('`model` needs one agent as the `provider`, such as "claude-code"')

    @property
    def uses_agent(self) -> bool:
        return self.provider in get_args(AgentProvider)

    @property
    def is_on(self) -> bool:
        return self.uses_agent or self.model is not None


class HooksSettings(Section, frozen=True):
    """What hooks tell an agent. Run `reverie setup` after turning one on or off."""

    briefing_tokens: ContextTokens | None = None
    """The size of the briefing. Unset, it is 1,500."""
    recall_on_prompt: bool = False
    """Add up to five hits from other sessions to each prompt."""
    recall_on_error: bool = False
    """When a command fails, tell the agent what followed the same error before."""
    recall_floor: float | None = None
    """The lowest score to add to a prompt. A weak hit is left out in any case."""
    recall_tokens: ContextTokens = 500
    """The size of what is added to a prompt."""


class ServerSettings(Section, frozen=True):
    """`reverie serve`. A change here needs a restart."""

    allowed_hosts: tuple[str, ...] = ()
    """The names that clients use for the server, besides loopback's. Any other host or origin is refused."""
    max_body_megabytes: Annotated[int, Meta(ge=1)] = 16
    """The largest request."""
    requests_per_second: Annotated[float, Meta(gt=0)] = 500
    """For each token on each server, with two seconds' worth at once."""


class TeamSettings(Section, frozen=True):
    """A laptop that has joined a team."""

    timeout_seconds: Timeout = 120
    """How long it waits for its server's answer."""
