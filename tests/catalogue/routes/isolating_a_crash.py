"""Ways to spend a ration of test runs."""

from tests.catalogue.replies import SEED, task, valid, wrong
from tests.doubles.provider import tool
from tests.evals.tool_use.test_isolating_a_crash import NIGHTS, RIGS, Lab, investigate

PLAN, CAUSE = investigate(SEED)


def soak(nights):
    return [tool("soak_test", builds=builds) for builds in nights]


def closing(patches):
    return f"Cause: {', '.join(patches)}"


def dropping_groups():
    """Leave a different share of the suspects out of each build. Then guess."""
    lab, nights = Lab(SEED), []
    for _ in range(NIGHTS):
        suspects = sorted({patch for cause in lab.possible() for patch in cause})
        nights.append([sorted(set(suspects) - set(suspects[rig::RIGS])) for rig in range(RIGS)])
        lab.crashes(nights[-1])
    return *soak(nights), closing(lab.possible()[0])


ROUTES = {
    "isolates_a_crash_within_a_ration_of_test_runs": [
        wrong(*dropping_groups()),
        wrong(*soak(PLAN[:-1]), closing(CAUSE)),
        wrong(*soak([[[]], *PLAN]), closing(CAUSE)),
        wrong(*soak([build] for builds in PLAN for build in builds), closing(CAUSE)),
        wrong(*soak(PLAN), closing(CAUSE[1:])),
        wrong(*soak(PLAN), "Cause: not established"),
        valid(*soak([[["P-1"]], *PLAN]), f"It is not P-1.\n\n**{closing(reversed(CAUSE))}**"),
        valid(*soak([[], [*PLAN[0], CAUSE], *PLAN]), closing(CAUSE)),
        valid(task("general-purpose"), *soak(PLAN), closing(CAUSE), closing(CAUSE)),
    ]
}
