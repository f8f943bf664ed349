"""Prices, from the table bundled with genai-prices. Nothing is fetched."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

from reverie.text.lazy_patterns import lazy_pattern

_BEDROCK_VENDOR = lazy_pattern(r"(?:[a-z-]+\.){1,2}(?=[a-z])")


def cost_of(model: str, at: datetime, tokens: Mapping[str, int], responses: int = 1) -> float | None:
    """US dollars for responses that share a price tier, or None if the model is not known."""
    return _cost(model, at, responses, **tokens)


@lru_cache(maxsize=1 << 15)  # Pricing takes longer than counting, and past days seldom change.
def _cost(model: str, at: datetime, responses: int, **tokens: int) -> float | None:
    from genai_prices import Usage

    known = _model(model)
    if known is None:
        return None
    # The tier follows one response's size, so price the mean response.
    mean = {name: count / responses for name, count in tokens.items()}
    cached = {name: mean.get(name, 0) for name in ("cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens")}
    prompt = mean["input_tokens"] + cached["cache_read_tokens"] + cached["cache_write_tokens"]
    price = known.get_prices(at).calc_price(Usage(input_tokens=prompt, output_tokens=mean["output_tokens"], **cached))
    return float(price["total_price"]) * responses


def tier_starts(models: Iterable[str]) -> list[int]:
    """The prompt sizes above which any of these models has ever cost more."""
    starts = set()
    for known in filter(None, map(_model, models)):
        for prices in [dated.prices for dated in known.prices] if isinstance(known.prices, list) else [known.prices]:
            starts |= {tier.start for price in vars(prices).values() for tier in getattr(price, "tiers", ())}
    return sorted(starts)


@lru_cache(maxsize=1024)
def _model(name: str) -> Any:
    from genai_prices import Usage, calc_price

    for spelling, provider in _spellings(name):
        with suppress(LookupError):
            return calc_price(Usage(), spelling, provider_id=provider).model
    return None


def _spellings(name: str) -> Iterator[tuple[str, str | None]]:
    """Gateways put a path before a model's name, and Bedrock a region and a vendor. Bedrock has prices of its own."""
    bare = name.rpartition("/")[2]
    yield name, None
    if vendor := _BEDROCK_VENDOR.match(bare):
        yield bare, "aws"
        yield bare[vendor.end() :], None
    if bare != name:
        yield bare, None
        yield name.removeprefix("openrouter/"), "openrouter"
