from typing import Annotated, Literal

from msgspec import Meta

from reverie.config.section import Section


class LlmSettings(Section, frozen=True):
    model: str | None = None  # Without one, no LLM is ever called.
    provider: Literal["openai-compatible", "anthropic"] = "openai-compatible"
    base_url: Annotated[str, Meta(pattern="^https?://")] | None = None
    api_key_env: Annotated[str, Meta(pattern="^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    daily_token_budget: Annotated[int, Meta(ge=0)] = 200_000
    max_output_tokens: Annotated[int, Meta(ge=1)] = 2_000
    timeout_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 120
