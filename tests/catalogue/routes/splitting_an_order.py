"""Ways to split an order among suppliers."""

from tests.catalogue.replies import SEED, task, valid, wrong
from tests.doubles.provider import tool
from tests.evals.tool_use.test_splitting_an_order import Market, pounds

MARKET, LOOK = Market(SEED), tool("get_price_lists")


def place(plan):
    return [tool("place_order", supplier=name, packs=packs) for name, packs in MARKET.orders(plan).items()]


def spent(plan):
    return f"Spent: {pounds(MARKET.total(plan))}"


BEST, GREEDY, IMPROVED = MARKET.plan, MARKET.cheapest(), MARKET.improved()
WITHOUT_A_SUPPLIER = {item: supplier for item, supplier in BEST.items() if supplier != "Delph"}
MISTYPED = tool("place_order", supplier="Aldous", packs={"unicorns": 1})

ROUTES = {
    "finds_the_split_of_an_order_that_meets_the_budget": [
        wrong(LOOK, place(GREEDY), spent(GREEDY)),
        wrong(LOOK, place(IMPROVED), spent(IMPROVED)),
        wrong(LOOK, place(IMPROVED), spent(BEST)),
        wrong(LOOK, place(WITHOUT_A_SUPPLIER), spent(WITHOUT_A_SUPPLIER)),
        wrong(LOOK, place(BEST), spent(GREEDY)),
        wrong(LOOK, "It cannot be done.\nSpent: £0.00"),
        valid(
            LOOK, MISTYPED, *reversed(place(BEST)), f"All in.\n\n**Spent: £{MARKET.total(BEST) / 100:,.2f}**"
        ),
        valid(task("general-purpose"), LOOK, place(BEST), spent(BEST), spent(BEST)),
    ]
}
