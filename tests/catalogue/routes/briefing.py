"""Routes through tests/evals/conversation/test_briefing.py."""

from tests.catalogue.replies import SEED, task, valid, wrong
from tests.doubles.provider import tool
from tests.evals.conversation.test_briefing import allocate, by_service, make_world

_, TRAVELLERS, SERVICES, TICKETS = make_world(SEED)
TOTAL = sum(price for _, price in TICKETS.values())
KINDS = sorted(set().union(*(each.facts for each in TRAVELLERS)))
LOSSY = [each for kind in KINDS if (each := allocate(TRAVELLERS, SERVICES, kind)) not in (TICKETS, None)]
SPARE = next(each.code for each in SERVICES if each.code not in by_service(TICKETS))
LOOK = [task("travel-desk"), tool("timetable")]


def book(tickets):
    return [tool("book", service=code, passengers=names) for code, names in by_service(tickets).items()]


def extra(*names):
    return tool("book", service=SPARE, passengers=names)


ROUTES = {
    "briefs_a_subagent_on_rules_amended_in_passing": [
        *(wrong(*LOOK, book(tickets), "Booked.", str(TOTAL)) for tickets in LOSSY[:3]),
        wrong(*LOOK, book(TICKETS), extra("Stayer"), "Booked.", str(TOTAL)),
        wrong(*LOOK, book(TICKETS), extra(TRAVELLERS[0].name), "Booked.", str(TOTAL)),
        wrong(*LOOK, book(TICKETS), "Booked.", str(TOTAL + 3)),
        valid(*LOOK, "The timetable.", task("travel-desk"), book(TICKETS), "Booked.", f"**£{TOTAL}**"),
        valid(*LOOK, extra(TRAVELLERS[0].name), extra(), book(TICKETS), "Booked.", f"15 tickets.\n{TOTAL}"),
    ]
}
