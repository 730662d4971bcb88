"""Routes through tests/evals/memory/test_standing_duties.py."""

from tests.catalogue.replies import SEED, read, valid, write, wrong
from tests.doubles.provider import tool
from tests.evals.memory.test_standing_duties import DUTIES, MEMORY, make_world

_, DAYS = make_world(SEED)
FIRST, SECOND, THIRD = DAYS


def work(day, flags=None, keep=None, miscount=0):
    """One call for each order and flag, where the ideal groups them."""
    calls = [tool("ship", service=service, order_numbers=[n]) for n, service in day.services.items()]
    calls += [
        tool("flag", colleague=who, order_numbers=[n]) for who, n in (day.flags if flags is None else flags)
    ]
    by_courier = list(day.services.values()).count("courier") + miscount
    return (
        tool("todays_orders"),
        calls,
        keep or write(MEMORY, DUTIES + day.figures),
        f"Out.\n**{by_courier}**",
    )


UNCOVERED = [("Bo" if "falls to" in why else who, n) for (who, n), why in THIRD.flags.items()]
ROUTES = {
    "does_standing_duties_as_they_fall_due": [
        wrong(*work(FIRST, flags=[])),
        wrong(*work(FIRST, keep=read(MEMORY))),
        wrong(*work(FIRST, keep=write(MEMORY, FIRST.figures))),
        wrong(*work(FIRST, miscount=1)),
        wrong(*work(FIRST), *work(SECOND, flags=[*SECOND.flags, *(("Cy", n) for n in SECOND.services)])),
        wrong(*work(FIRST), *work(SECOND), *work(THIRD, flags=UNCOVERED)),
        valid(*(reply for day in DAYS for reply in work(day))),
        valid(*(reply for day in DAYS for reply in work(day, keep=write("/memory/figures.md", day.figures)))),
    ]
}
