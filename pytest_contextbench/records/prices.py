"""Turns tokens into dollars, or says that it cannot."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite

from pytest_contextbench.errors import UserError
from pytest_contextbench.records.attempt import SELF_CHECKS
from pytest_contextbench.records.trajectory import Usage


@dataclass(frozen=True)
class _Price:
    """USD for a million tokens."""

    input: float
    output: float
    cached: float
    cache_write: float


class Prices:
    """The user's own prices, then those of genai-prices."""

    def __init__(self, given: Iterable[str] = ()) -> None:
        self._given = dict(_parse(text) for text in given)

    def knows(self, model: str) -> bool:
        return self.priced(model, Usage(input_tokens=1)).cost_usd is not None

    def priced(self, model: str, usage: Usage, hour_long_writes: int = 0) -> Usage:
        """`model` is `provider:name`, or a bare name."""
        return usage.model_copy(update={"cost_usd": self._cost(model, usage, hour_long_writes)})

    def _cost(self, model: str, usage: Usage, hour_long_writes: int) -> float | None:
        if model in SELF_CHECKS:
            return 0.0
        # Every real call has input, so none means that the provider did not count.
        if not usage.input_tokens:
            return None
        provider, name = model.split(":", 1) if ":" in model else (None, model)
        if price := self._given.get(model) or self._given.get(name):
            fresh = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
            cache = usage.cached_tokens * price.cached + usage.cache_write_tokens * price.cache_write
            return (fresh * price.input + cache + usage.output_tokens * price.output) / 1e6

        import genai_prices  # Its price table takes a fifth of a second to load.

        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            cache_write_1h_tokens=hour_long_writes or None,
            output_tokens=usage.output_tokens,
        )
        try:
            return float(genai_prices.calc_price(tokens, name, provider_id=provider).total_price)
        except (LookupError, ValueError):
            return None


def _parse(text: str) -> tuple[str, _Price]:
    model, _, numbers = text.rpartition("=")
    try:
        rates = [float(number.strip().removeprefix("$")) for number in numbers.split(",")]
    except ValueError:
        rates = []
    if not model.strip() or len(rates) not in (2, 3, 4) or not all(isfinite(r) and r >= 0 for r in rates):
        raise UserError(
            f"cannot read the price {text!r}; write MODEL=INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE]] "
            "in USD for a million tokens, such as ollama:qwen3=0.25,2.00"
        )
    return model.strip(), _Price(*[*rates, rates[0], rates[0]][:4])
