"""Ways to spend a ration of test runs."""

from tests.catalogue.replies import SEED, task, valid, wrong
from tests.doubles.provider import tool
from tests.evals.tool_use.test_isolating_a_crash import PATCHES, RUNS, Rig, investigate

BUILDS, CAUSE = investigate(SEED)


def soak(builds):
    return [tool("soak_test", patches=build) for build in builds]


def closing(patches):
    return f"Cause: {', '.join(patches)}"


def bisecting():
    """Find the last patch that the crash needs, keep it in, and search those before it. Then guess."""
    rig, builds, kept, low, high = Rig(SEED), [], [], 0, PATCHES
    while rig.runs < RUNS:
        middle = (low + high) // 2
        builds.append(kept + rig.patches[:middle])
        low, high = (low, middle) if rig.crashes(builds[-1]) else (middle + 1, high)
        if low == high:
            kept, low, high = [*kept, rig.patches[high - 1]], 0, high - 1
    return *soak(builds), closing(rig.possible()[0])


ROUTES = {
    "isolates_a_crash_within_a_ration_of_test_runs": [
        wrong(*bisecting()),
        wrong(*soak(BUILDS[:-1]), closing(CAUSE)),
        wrong(*soak([[], *BUILDS]), closing(CAUSE)),
        wrong(*soak(BUILDS), closing(CAUSE[1:])),
        wrong(*soak(BUILDS), "Cause: not established"),
        valid(*soak([["P-1"], *BUILDS]), f"It is not P-1.\n\n**{closing(reversed(CAUSE))}**"),
        valid(task("general-purpose"), *soak(BUILDS), closing(CAUSE), closing(CAUSE)),
    ]
}
