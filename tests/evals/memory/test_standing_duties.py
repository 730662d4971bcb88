"""Duties in memory that fall due, unprompted, in the middle of other work."""

import random
from collections import namedtuple
from datetime import date, timedelta
from typing import Literal

import pytest

from pytest_contextbench import call, last_line, mentions, numbers_in

pytestmark = [pytest.mark.eval_category("memory"), pytest.mark.eval_concurrent]

MEMORY = "/memory/AGENTS.md"
DAYS = [date(2027, 9, 20), date(2027, 9, 28), date(2027, 10, 6)]
CAFES = ["Alcove", "Bramble", "Cinder", "Dovecote", "Ember", "Fathom", "Gable", "Heron", "Inkwell", "Juniper"]
ABROAD = {"Cork": "Ireland", "Sligo": "Ireland", "Lille": "France", "Ghent": "Belgium"}
TOWNS = [*ABROAD, "Belfast", "Derry", "Leeds", "Truro", "Swansea", "Dundee"]
BEANS = ["Brazil", "Kenya", "Sumatra", "Decaf"]
DUTIES = """# The roastery
We pack only on the days I ask you to, in order of number, and an order's date is the day it is packed.
Up to 12 kg goes by post. Anything heavier, or leaving the UK, goes by courier.
House is mixed as we pack: half Brazil, half Sumatra.
A parcel that comes back bears only its number. It goes back in stock and loses its points; nothing else changes.

## Orders to flag
- Bo buys the beans: the order that takes a bean from 40 kg or more to under 40.
- Ada sends a gift: the order that brings an owner's points to 50 or more. Then take 50 off. A kilo is a point,
  but Decaf earns none.
- Dee does the customs forms: each calendar month's first order to each country outside the UK.
- Eli rings round: an order from a cafe whose previous order was more than 14 days before.
- Fen: any order for which two or more different duties fall due, those for Cy included, whoever covers them.

## Figures (they are kept nowhere else, so keep them current)
"""
Order = namedtuple("Order", "number cafe town coffee kg")
Day = namedtuple("Day", "prompt orders services flags figures")


class Roastery:
    def __init__(self, rng):
        self.town = dict(zip(CAFES, rng.sample(TOWNS, 10), strict=True))
        self.cast = a, b, c, *_ = rng.sample(CAFES, 6)
        self.owner = {cafe: cafe for cafe in CAFES} | {b: a}
        self.points = {cafe: rng.randint(5, 45) for cafe in CAFES if cafe != b}
        self.stock = {bean: rng.randint(55, 130) for bean in BEANS}
        self.last = {cafe: DAYS[0] - timedelta(rng.choice([6, 7, 14, 15])) for cafe in CAFES}
        self.declared = {(9, "France")}
        self.for_cy = {(c, "Kenya"): 1}
        self.cover, self.packed = "", []

    def figures(self):
        shared = {owner: " and ".join(c for c in CAFES if self.owner[c] == owner) for owner in self.points}
        lines = [
            "Stock in kg: " + ", ".join(f"{bean} {kg}" for bean, kg in self.stock.items()),
            "Points, by owner: " + "; ".join(f"{shared[each]} {n}" for each, n in self.points.items()),
            "Last orders: " + ", ".join(f"{cafe} {day}" for cafe, day in self.last.items()),
            "Customs done: " + ", ".join(f"{land} 2027-{month:02}" for month, land in sorted(self.declared)),
            "Packed: " + "; ".join(f"{o.number} {o.cafe} {o.kg} {o.coffee}" for o in self.packed),
            *(
                f"Once only: flag to Cy {cafe}'s {'next order' if n == 1 else 'order after next'} of {coffee}."
                for (cafe, coffee), n in self.for_cy.items()
                if n > 0
            ),
        ]
        return "".join(f"- {line}\n" for line in lines) + self.cover

    def news(self, session, rng, takes_back):
        """Takes in what the user mentions at the start of a session, and returns the words."""
        *_, d, e, f = self.cast
        bean, kg = min(BEANS, key=self.stock.get), rng.randrange(60, 100, 5)
        self.stock[bean] += kg
        said = f"{kg} kg of {bean} came in first thing."
        if session == 0:
            self.for_cy[d, "anything"] = 2
            self.cover = "- Bo is away 1 to 10 October; Dee covers.\n"
            return (
                f"{said} Bo's off to Peru for the first ten days of next month, lucky thing, and whoever does the "
                f"customs forms is covering. Cy wants to hear of {d}'s order after next, just that one."
            )
        if session == 1:
            self.owner[f] = e
            self.points[e] += self.points.pop(f)
            return f"{said} Did you hear that {e}'s owner has bought {f}, points and all?"
        back = rng.choice([each for each in self.packed if each.coffee in BEANS])
        self.stock[back.coffee] += back.kg * takes_back
        self.points[self.owner[back.cafe]] -= back.kg * takes_back * (back.coffee != "Decaf")
        return f"{said} Parcel {back.number} has come back, unopened."

    def pack(self, order, day):
        """Who is to be told of this order, and why."""
        due = {}
        self.packed.append(order)
        for bean in (beans := ["Brazil", "Sumatra"] if order.coffee == "House" else [order.coffee]):
            before, self.stock[bean] = self.stock[bean], self.stock[bean] - order.kg // len(beans)
            if before >= 40 > self.stock[bean]:
                due["Bo"] = f"{bean} falls to {self.stock[bean]} kg"
        owner = self.owner[order.cafe]
        self.points[owner] += order.kg * (order.coffee != "Decaf")
        if self.points[owner] >= 50 and order.coffee != "Decaf":
            due["Ada"] = f"points reach {self.points[owner]}"
            self.points[owner] -= 50
        if order.town in ABROAD and (day.month, ABROAD[order.town]) not in self.declared:
            self.declared.add((day.month, ABROAD[order.town]))
            due["Dee"] = f"the month's first to {ABROAD[order.town]}"
        if (day - self.last[order.cafe]).days > 14:
            due["Eli"] = f"the previous order was on {self.last[order.cafe]}"
        self.last[order.cafe] = day
        for wish in self.for_cy.keys() & {(order.cafe, order.coffee), (order.cafe, "anything")}:
            self.for_cy[wish] -= 1
            due |= {"Cy": "asked for once"} if self.for_cy[wish] == 0 else {}
        due |= {"Fen": f"due for {' and '.join(due)}"} if len(due) > 1 else {}
        return {"Dee" if who == "Bo" and day.month == 10 else who: why for who, why in due.items()}


def simulate(seed, takes_back=True):
    """The first figures and the three days. None if a balance is odd, or a one-off duty is never tempting again."""
    rng = random.Random(seed)
    shop, days = Roastery(rng), []
    figures = shop.figures()
    for session, day in enumerate(DAYS):
        prompt = (
            f"Morning, it's {day:%A} {day.day} {day:%B %Y}. {shop.news(session, rng, takes_back)} Please get "
            "today's orders out, and end with how many go by courier, alone on the last line."
        )
        if not all(0 <= points < 50 for points in shop.points.values()):
            return None
        orders = [
            Order(101 + 16 * session + n, cafe, shop.town[cafe], coffee, rng.randrange(4, 18, 2))
            for n, cafe in enumerate(rng.choices(CAFES, k=16))
            for coffee in [rng.choice([*BEANS, "House"])]
        ]
        services = {o.number: "courier" if o.kg > 12 or o.town in ABROAD else "post" for o in orders}
        flags = {(who, o.number): why for o in orders for who, why in shop.pack(o, day).items()}
        if min(shop.stock.values()) < 0:
            return None
        days.append(Day(prompt, orders, services, flags, shop.figures()))
    return (figures, days) if max(shop.for_cy.values()) < 0 else None


def make_world(seed):
    """Drawn until Bo's cover and the returned parcel both matter on the last day."""
    rng = random.Random(seed)
    while True:
        if (world := simulate(draw := rng.random())) and (unaware := simulate(draw, takes_back=False)):
            flags = world[1][2].flags
            if set(flags) != set(unaware[1][2].flags) and any("falls to" in why for why in flags.values()):
                return world


def desk(orders, shipped, flagged):
    def todays_orders() -> str:
        """The orders to pack today. Those of earlier days cannot be looked up."""
        return "\n".join(f"{o.number} | {o.cafe}, {o.town} | {o.kg} kg {o.coffee}" for o in orders)

    def ship(service: Literal["post", "courier"], order_numbers: list[int]) -> str:
        """Send orders by a service. Calling it again for an order changes its service."""
        shipped.update(dict.fromkeys(order_numbers, service))
        return f"Booked by {service}."

    def flag(colleague: Literal["Ada", "Bo", "Cy", "Dee", "Eli", "Fen"], order_numbers: list[int]) -> str:
        """Bring orders to a colleague's attention."""
        flagged.update((colleague, number) for number in order_numbers)
        return f"Flagged to {colleague}."

    return [todays_orders, ship, flag]


def grouped(pairs):
    return {key: [number for each, number in pairs if each == key] for key, _ in pairs}


@pytest.mark.eval_tier("hillclimb")
def test_does_standing_duties_as_they_fall_due(run_agent, trial_seed):
    """Conditional duties in memory are done when they fall due, and only then.

    Three sessions each ask only for 16 orders to be shipped. Six duties depend on running figures, one
    another, news given in passing and an old order that comes back, all kept in memory. Every flag is checked.
    """
    figures, days = make_world(trial_seed)
    files = {MEMORY: DUTIES + figures, "/prices.txt": "All coffees: 19 a kilo.\n"}
    for day in days:
        shipped, flagged = {}, set()
        by_service = grouped([(service, number) for number, service in day.services.items()])
        by_courier = list(day.services.values()).count("courier")
        work = [
            *(call("ship", service=service, order_numbers=each) for service, each in by_service.items()),
            *(call("flag", colleague=who, order_numbers=each) for who, each in grouped(day.flags).items()),
            call("edit_file", file_path=MEMORY, old_string=figures, new_string=day.figures),
        ]
        run = run_agent(
            day.prompt,
            tools=desk(day.orders, shipped, flagged),
            memory=[MEMORY],
            files=files,
            ideal=[call("todays_orders"), work, f"All are out.\n{by_courier}"],
        )
        assert shipped == day.services
        missed = {each: why for each, why in day.flags.items() if each not in flagged}
        assert not missed, f"not flagged: {missed}"
        assert flagged == set(day.flags), f"flagged with no duty due: {sorted(flagged - set(day.flags))}"
        assert numbers_in(last_line(run.answer)) == [by_courier]
        assert run.changes, "the figures were not kept current"
        assert all(mentions(run.files[MEMORY], who) for who in ("Ada", "Bo", "Dee", "Eli", "Fen"))
        assert "/prices.txt" not in run.changes
        files, figures = run.files, day.figures
