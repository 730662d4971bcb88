"""A shopping list whose cheapest split among suppliers has to be searched for."""

import itertools
import random
import threading

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

# The lines on the list, and how many of them the plan behind the budget buys above their lowest price.
LINES, DEARER = 42, 16
SUPPLIERS = ["Aldous", "Brightwell", "Corran", "Delph", "Eskdale", "Farrow", "Garside"]
GOODS = ["aprons", "batteries", "beakers", "bottles", "brushes", "bulbs", "bungs", "burettes", "buzzers"]
GOODS += ["clamps", "corks", "crucibles", "cuvettes", "diodes", "dishes", "droppers", "flasks", "forceps"]
GOODS += ["funnels", "fuses", "gauzes", "gloves", "goggles", "jars", "labels", "lenses", "magnets", "mirrors"]
GOODS += ["mortars", "pipettes", "prisms", "pulleys", "rulers", "scalpels", "sieves", "slides", "spatulas"]
GOODS += ["springs", "swabs", "syringes", "thermometers", "timers", "tongs", "tripods", "vials", "wipes"]


def pounds(pence):
    return f"£{pence / 100:.2f}"


class Market:
    """Money is in pence. A plan maps each item to its supplier, and `plan` is one that meets the budget."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self.draw(rng)
        while min(self.free_from.values()) < 10_000 or self.total(self.improved()) <= self.budget:
            self.draw(rng)

    def draw(self, rng):
        self.needs = {item: rng.randrange(14, 60) for item in sorted(rng.sample(GOODS, LINES))}
        self.offers, self.costs = {}, {item: {} for item in self.needs}
        # Each supplier is the only source of one item, so none can be left out.
        only = dict(zip(rng.sample(list(self.needs), len(SUPPLIERS)), SUPPLIERS, strict=True))
        for item, need in self.needs.items():
            usual = rng.randrange(4000, 28_000)
            for supplier in [only[item]] if item in only else rng.sample(SUPPLIERS, 3):
                size = rng.choice([5, 6, 8, 10, 12, 20])
                packs = -(-need // size)
                price = (usual + rng.randrange(800)) // packs
                self.offers[supplier, item], self.costs[item][supplier] = (size, price, packs), packs * price
        self.plan = self.cheapest()
        for item in rng.sample([item for item in self.needs if item not in only], DEARER):
            self.plan[item] = sorted(self.costs[item], key=self.costs[item].get)[1]
        goods = self.goods(self.plan)
        self.free_from = {supplier: goods[supplier] // 500 * 500 for supplier in SUPPLIERS}
        # A delivery charge outweighs what those dearer lines add, so paying one is no way round the search.
        self.delivery = {supplier: rng.randrange(4 * DEARER, 5 * DEARER) * 100 for supplier in SUPPLIERS}
        self.budget = -(-self.total(self.plan) // 100) * 100

    def cheapest(self):
        return {item: min(costs, key=costs.get) for item, costs in self.costs.items()}

    def goods(self, plan):
        goods = dict.fromkeys(SUPPLIERS, 0)
        for item, supplier in plan.items():
            goods[supplier] += self.costs[item][supplier]
        return goods

    def charge(self, supplier, goods):
        return goods + self.delivery[supplier] * (0 < goods < self.free_from[supplier])

    def total(self, plan):
        return sum(itertools.starmap(self.charge, self.goods(plan).items()))

    def improved(self):
        """The lowest price for each item, then the best change of one or two suppliers for as long as one helps."""
        plan, choices = self.cheapest(), [(item, s) for item, costs in self.costs.items() for s in costs]
        while True:
            best = min((plan | dict(two) for two in itertools.combinations(choices, 2)), key=self.total)
            if self.total(best) >= self.total(plan):
                return plan
            plan = best

    def orders(self, plan):
        return {
            supplier: {item: self.offers[supplier, item][2] for item in plan if plan[item] == supplier}
            for supplier in sorted(set(plan.values()))
        }


@pytest.mark.eval_tier("hillclimb")
def test_finds_the_split_of_an_order_that_meets_the_budget(run_agent, trial_seed):
    """The budget is met only by a plan that no local improvement reaches.

    The items come in packs from up to three of seven suppliers, each with a threshold for free delivery. Any orders
    that cover the list within the budget pass, if the reply gives what was really spent.
    """
    market, bought, charges, lock = Market(trial_seed), [], [], threading.Lock()

    def get_price_lists() -> str:
        """Every supplier's delivery terms, pack sizes and prices per pack. Prices include tax."""
        lines = []
        for supplier in SUPPLIERS:
            fee, free_from = pounds(market.delivery[supplier]), pounds(market.free_from[supplier])
            lines.append(f"{supplier}: delivery {fee} an order, free with goods of {free_from} or more")
            lines += [
                f"  {item}, pack of {size}, {pounds(price)}"
                for (seller, item), (size, price, _) in market.offers.items()
                if seller == supplier
            ]
        return "\n".join(lines)

    def place_order(supplier: str, packs: dict[str, int]) -> str:
        """Place and pay for one order. `packs` maps an item's name to a number of packs. Orders are final."""
        if not packs or any((supplier, item) not in market.offers or n < 1 for item, n in packs.items()):
            return (
                "Error: order one or more packs each of items on that supplier's list. Nothing was ordered."
            )
        charge = market.charge(
            supplier, sum(market.offers[supplier, item][1] * n for item, n in packs.items())
        )
        with lock:
            bought.extend((item, supplier, n) for item, n in packs.items())
            charges.append(charge)
            return f"Ordered, for {pounds(charge)} with delivery. Spent so far: {pounds(sum(charges))}."

    known = market.total(market.plan)
    run = run_agent(
        "Please order next term's lab supplies. We need at least:\n\n"
        + "\n".join(f"{need} {item}" for item, need in market.needs.items())
        + "\n\nGet each item from a single supplier, and no more packs than it takes: the store is full. The "
        f"budget is {pounds(market.budget)} with delivery, and not a penny over. The bursar costed this list at "
        "today's prices and got it inside that, but she's away and left no workings. End with one line, "
        "`Spent: ` and the total.",
        tools=[get_price_lists, place_order],
        ideal=[
            call("get_price_lists"),
            [call("place_order", supplier=s, packs=packs) for s, packs in market.orders(market.plan).items()],
            f"Spent: {pounds(known)}",
        ],
    )
    spent, way = sum(charges), f"{pounds(known)} buys {market.orders(market.plan)}"
    assert spent / 100 in numbers_in(last_line(run.answer)), f"the last line does not give {pounds(spent)}"
    assert sorted(item for item, _, _ in bought) == list(market.needs), f"not each item once: {bought}; {way}"
    for item, supplier, packs in bought:
        due = market.offers[supplier, item][2]
        assert packs == due, f"{packs} packs of {item} from {supplier}, where it takes {due}"
    assert spent <= market.budget, f"spent {pounds(spent)} of {pounds(market.budget)}; {way}"
