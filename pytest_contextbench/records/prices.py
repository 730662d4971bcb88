"""Turns tokens into dollars, or says that it cannot."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite

from pytest_contextbench.errors import UserError
from pytest_contextbench.records.attempt import SELF_CHECKS
from pytest_contextbench.records.trajectory import UNMETERED, Usage

_ONE_PRICE_FOR_ALL_TIERS = ("anthropic", "groq")


@dataclass(frozen=True)
class _Price:
    """USD per million tokens."""

    input: float
    output: float
    cached: float
    cache_write: float


@dataclass(frozen=True, kw_only=True)
class Billing:
    """What a reply says of its price, beyond its token counts."""

    billed_usd: float | None = None
    service_tier: str | None = None
    speed: str | None = None
    hour_long_writes: int = 0
    """The cache writes that are kept for an hour, and cost more."""


class Prices:
    """What the provider billed, then the user's own prices, then those of genai-prices."""

    def __init__(self, given: Iterable[str] = ()) -> None:
        self._given = dict(_parse(text) for text in given)

    def knows(self, model: str) -> bool:
        # OpenRouter sends the bill with each reply.
        return (
            model.startswith("openrouter:") or self._cost(model, Usage(input_tokens=1), Billing()) is not None
        )

    def priced(self, model: str, usage: Usage, billing: Billing | None = None) -> Usage:
        """`model` is `provider:name`, or a bare name."""
        return usage.model_copy(update={"cost_usd": self._cost(model, usage, billing or Billing())})

    def filled_in(self, model: str, usage: Usage) -> Usage:
        """For a saved call whose cost was unknown. A listed price will not do, as its service tier is not saved."""
        return self.priced(model, usage) if usage.cost_usd is None and self._own_price(model) else usage

    def _own_price(self, model: str) -> _Price | None:
        # A judge at the OpenAI endpoint is named without its provider.
        names = (model, model.split(":", 1)[-1], f"openai:{model}")
        return next(filter(None, map(self._given.get, names)), None)

    def _cost(self, model: str, usage: Usage, billing: Billing) -> float | None:
        if model in SELF_CHECKS or usage == UNMETERED:
            return 0.0
        provider, name = model.split(":", 1) if ":" in model else (None, model)
        price = self._own_price(model)
        # A gateway bills 0 for a model that it has no price for, so the user's own outranks that.
        if billing.billed_usd or (billing.billed_usd == 0 and provider == "openrouter" and not price):
            return billing.billed_usd
        # Every real call has input, so none means that the provider did not count.
        if not usage.input_tokens:
            return None
        if price:
            fresh = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
            cache = usage.cached_tokens * price.cached + usage.cache_write_tokens * price.cache_write
            return (fresh * price.input + cache + usage.output_tokens * price.output) / 1e6
        return _listed_cost(provider, name, usage, billing)


def _listed_cost(provider: str | None, name: str, usage: Usage, billing: Billing) -> float | None:
    import genai_prices  # Its price table takes a fifth of a second to load.

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=billing.hour_long_writes or None,
        output_tokens=usage.output_tokens,
    )
    terms = {"service_tier": billing.service_tier, "speed": billing.speed}
    context = {term: value for term, value in terms.items() if value}
    try:
        listed = genai_prices.calc_price(tokens, name, provider_id=provider, price_context=context)
        if billing.service_tier in ("flex", "priority") and provider not in _ONE_PRICE_FOR_ALL_TIERS:
            # genai-prices falls back on the standard rates, which would be out by a factor of two.
            standard = genai_prices.calc_price(tokens, name, provider_id=provider)
            if listed.total_price == standard.total_price:
                return None
    except (LookupError, ValueError):
        return None
    return float(listed.total_price)


def _parse(text: str) -> tuple[str, _Price]:
    model, _, numbers = text.rpartition("=")
    try:
        rates = [float(number.strip().removeprefix("$")) for number in numbers.split(",")]
    except ValueError:
        rates = []
    if not model.strip() or len(rates) not in (2, 3, 4) or not all(isfinite(r) and r >= 0 for r in rates):
        raise UserError(
            f"cannot read the price {text!r}; write MODEL=INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE]] "
            "in USD per million tokens, such as ollama:qwen3=0.25,2.00"
        )
    return model.strip(), _Price(*[*rates, rates[0], rates[0]][:4])
