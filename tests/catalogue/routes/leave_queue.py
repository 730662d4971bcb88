"""Ways through the leave queue. Each mistake decides it for an office that lacks one fact."""

from tests.catalogue.replies import SEED, read, task, valid, wrong
from tests.doubles.provider import tool
from tests.evals.tool_use.test_leave_queue import DAYS, Office

LOOK = [read("/leave-policy.md"), tool("get_rota"), tool("get_queue")]
DUE = Office(SEED).grants()
CANCEL = [tool("cancel_booking", booking=booking) for booking in ("B-41", "B-43", "B-46")]


def decide(grants):
    return [tool("decide", request=item, days=days) for item, days in grants.items()]


def closing(grants):
    return "Refused outright: " + ", ".join(item for item, days in grants.items() if not days)


def misled(**facts):
    office = Office(SEED)
    vars(office).update(facts)
    return wrong(LOOK, decide(office.grants()) + CANCEL, closing(office.grants()))


def people_with(**values):
    people = Office(SEED).people
    for person in people.values():
        vars(person).update(values)
    return people


QUEUE = list(Office(SEED).queue.items())
GRANTED = next(item for item, days in DUE.items() if days)

ROUTES = {
    "decides_a_queue_whose_answers_depend_on_each_other": [
        misled(queue=dict(reversed(QUEUE))),
        misled(queue=dict(sorted(QUEUE, key=lambda item: not isinstance(item[1][1], str)))),
        misled(people=people_with(left=20)),
        misled(people=people_with(card="-")),
        misled(people=people_with(certified=DAYS)),
        wrong(LOOK, decide(DUE), closing(DUE)),
        wrong(LOOK, decide(DUE) + CANCEL, "Refused outright: none"),
        valid(
            LOOK, decide({GRANTED: []}), CANCEL, decide(DUE), f"{GRANTED} is granted.\n\n**{closing(DUE)}**"
        ),
        valid(task("general-purpose"), LOOK, CANCEL + decide(DUE), closing(DUE), closing(DUE)),
    ]
}
