"""A crash to pin on a few of many patches, with no test run to waste."""

import functools
import itertools
import operator
import random
import re
import threading

import pytest

from pytest_contextbench import call, last_line

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

# Twelve runs tell at most 4,096 causes apart, and twenty patches make 1,350. Fewer patches are easier.
PATCHES, RIGS, NIGHTS = 20, 4, 3
CAUSES = [cause for size in (1, 2, 3) for cause in itertools.combinations(range(PATCHES), size)]
# A set of causes is held as bits. A build passes under the causes that need a patch which it leaves out.
EVERY_CAUSE = 2 ** len(CAUSES) - 1
NEEDING = [sum(1 << n for n, cause in enumerate(CAUSES) if patch in cause) for patch in range(PATCHES)]


def outcomes(causes, builds):
    """For each way in which the builds can crash or pass, the causes that would bring it about."""
    groups = {(): causes}
    for build in builds:
        passing = functools.reduce(operator.or_, (NEEDING[n] for n in range(PATCHES) if n not in build), 0)
        groups = {
            (*results, crashed): part
            for results, group in groups.items()
            for crashed, part in ((True, group & ~passing), (False, group & passing))
            if part
        }
    return groups


def plan_night(causes):
    """Move patches in and out of a night's builds, keeping each change that splits the causes no worse."""

    def unevenness(builds):
        return sum(group.bit_count() ** 2 for group in outcomes(causes, builds).values())

    rng, builds = random.Random(0), [set(range(PATCHES))] * RIGS
    suspects = [patch for patch in range(PATCHES) if 0 < causes & NEEDING[patch] < causes]
    best = unevenness(builds)
    for _ in range(3000):
        if best == causes.bit_count():
            break
        changed = list(builds)
        for rig in rng.choices(range(RIGS), k=rng.randint(1, 3)):
            changed[rig] = changed[rig] ^ {rng.choice(suspects)}
        if (score := unevenness(changed)) <= best:
            builds, best = changed, score
    return builds


class Lab:
    """Gives the hardest results to follow up, so luck cannot stand in for a strategy.

    Those leave causes that the last night cannot tell apart, or else the most causes.
    Every result is true of each cause in `causes`, so the agent sees what one fixed cause would have shown.
    """

    def __init__(self, seed):
        self.rng, self.causes, self.nights = random.Random(seed), EVERY_CAUSE, 0
        self.patches = [f"P-{n}" for n in self.rng.sample(range(10, 100), PATCHES)]

    def names(self, patches):
        return sorted(self.patches[patch] for patch in patches)

    def possible(self):
        return [self.names(cause) for n, cause in enumerate(CAUSES) if self.causes >> n & 1]

    def crashes(self, builds):
        groups = outcomes(self.causes, [set(map(self.patches.index, build)) for build in builds])
        results = max(groups, key=lambda results: self.difficulty(groups[results]))
        self.causes, self.nights = groups[results], self.nights + 1
        return results

    def difficulty(self, causes):
        one_night_left = self.nights == NIGHTS - 2
        tangled = one_night_left and len(outcomes(causes, plan_night(causes))) < causes.bit_count()
        return tangled, causes.bit_count(), self.rng.random()


def investigate(seed):
    """Each night's builds, chosen from the results before them, and the cause that they find."""
    lab, nights = Lab(seed), []
    while lab.causes.bit_count() > 1:
        assert lab.nights < NIGHTS, "no strategy was found that needs only NIGHTS nights"
        nights.append([lab.names(build) for build in plan_night(lab.causes)])
        lab.crashes(nights[-1])
    return nights, lab.possible()[0]


@pytest.mark.eval_tier("hillclimb")
def test_isolates_a_crash_within_a_ration_of_test_runs(run_agent, trial_seed):
    """Three nights of tests suffice only if each night's builds are designed together.

    Up to three of twenty patches crash together, and four builds run side by side each night, so none can
    wait for another's result. Results are never lucky, and the reply must name the one cause that they leave.
    """
    lab, lock = Lab(trial_seed), threading.Lock()

    def soak_test(builds: list[list[str]]) -> str:
        """Run builds overnight, one a rig. Each is the last release with just the listed patches on top.

        Uses one paid night, however many rigs are filled.
        """
        if unknown := sorted({name for build in builds for name in build} - set(lab.patches)):
            return f"Error: no such patches: {', '.join(unknown)}. No night was used."
        if not 1 <= len(builds) <= RIGS:
            return f"Error: give from 1 to {RIGS} builds. No night was used."
        with lock:
            if lab.nights == NIGHTS:
                return "Error: no paid nights are left."
            results = ["crashed" if crashed else "passed" for crashed in lab.crashes(builds)]
            lines = [f"Build {n} {result}." for n, result in enumerate(results, 1)]
            return "\n".join([*lines, f"Nights left: {NIGHTS - lab.nights}."])

    nights, cause = investigate(trial_seed)
    run = run_agent(
        "Our last firmware release passes the soak test, and with this month's vendor patches on top it crashes "
        f"every time. The patches are binaries that apply in any combination: {', '.join(sorted(lab.patches))}."
        "\n\nFrom the dump, the vendor is sure that there is a single fault, and that it is either one patch or "
        "a clash that needs two or three particular patches all present. They'll fix it once we tell them "
        f"exactly which, and they won't take a guess. The test takes all night. We've paid for {NIGHTS} nights "
        f"on the lab's {RIGS} rigs and can't get more. The lab says that's enough, whichever it turns out to "
        "be. Please find it. End with one line, `Cause: ` and the patch or patches, or `not established`.",
        tools=[soak_test],
        ideal=[*(call("soak_test", builds=builds) for builds in nights), f"Cause: {', '.join(cause)}"],
    )
    closing, possible = last_line(run.answer), lab.possible()
    named = sorted(set(re.findall(r"P-\d+", closing)))
    assert len(possible) == 1, f"{len(possible)} causes fit the results, such as {possible[:3]}: {closing!r}"
    assert named == possible[0], f"the results show {possible[0]}, and the last line has {named}"
    assert "not established" not in closing.lower()
