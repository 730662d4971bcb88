import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.records.prices import Prices
from pytest_contextbench.records.trajectory import Usage

TOKENS = Usage(input_tokens=1000, cached_tokens=400, output_tokens=100)


def test_a_given_price_counts_cached_tokens_once():
    prices = Prices(["ollama:qwen3:8b=2,10,0.5"])

    assert prices.priced("ollama:qwen3:8b", TOKENS).cost_usd == pytest.approx(
        (600 * 2 + 400 * 0.5 + 100 * 10) / 1e6
    )


def test_cached_tokens_are_cheaper_at_list_prices():
    cached, fresh = (
        Prices().priced("openai:gpt-4o", TOKENS.model_copy(update={"cached_tokens": n})) for n in (400, 0)
    )

    assert 0 < cached.cost_usd < fresh.cost_usd


def test_an_unknown_price_or_token_count_is_never_zero():
    unpriced = Prices().priced("openai:house-model", TOKENS)

    assert unpriced.cost_usd is None
    assert Prices().priced("openai:gpt-4o", Usage()).cost_usd is None
    assert Usage.total([unpriced, Usage(cost_usd=1.0)]).cost_usd is None


@pytest.mark.parametrize("text", ["m", "m=1", "m=a,b", "=1,2", "m=-1,2", "m=nan,1", "m=1,2,3,4,5"])
def test_an_unreadable_price_is_refused(text):
    with pytest.raises(UserError, match="MODEL=INPUT,OUTPUT"):
        Prices([text])
