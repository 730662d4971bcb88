"""A crash to pin on a few of many patches, with no test run to waste."""

import itertools
import random
import re
import threading

import pytest

from pytest_contextbench import call, last_line

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

# Fourteen runs tell at most 16,384 causes apart, and 43 patches make 13,287. Easier: 27 and 12, 19 and 11.
PATCHES, RUNS = 43, 14
CAUSES = [cause for size in (1, 2, 3) for cause in itertools.combinations(range(PATCHES), size)]
# A set of causes is held as bits. A build passes under the causes that need a patch which it leaves out.
EVERY_CAUSE = 2 ** len(CAUSES) - 1
NEEDING = [sum(1 << n for n, cause in enumerate(CAUSES) if patch in cause) for patch in range(PATCHES)]


def suspects(causes):
    """For each patch that only some of the causes need, how many do."""
    counts = [(causes & needing).bit_count() for needing in NEEDING]
    return {patch: count for patch, count in enumerate(counts) if 0 < count < causes.bit_count()}


def even_splits(causes, limit):
    """A few of (causes that pass, patches left out), evenest first, with at most `limit` causes a side."""
    counts, splits = suspects(causes), {}
    ranked = sorted(counts, key=counts.get, reverse=True)
    for first, *rest in (ranked[n:] for n in range(len(ranked))):
        if first != next(patch for patch in ranked if counts[patch] == counts[first]):
            continue
        for order in ([first, *rest], [first, *reversed(rest)]):
            passing, left_out = 0, []
            for patch in order:
                if (more := passing | causes & NEEDING[patch]).bit_count() <= limit:
                    passing, left_out = more, [*left_out, patch]
                    if 0 < (causes - passing).bit_count() <= limit:
                        splits[passing] = left_out
    return sorted(splits.items(), key=lambda split: abs(2 * split[0].bit_count() - causes.bit_count()))[:6]


class Search:
    """Looks for a strategy that isolates each of some causes in time. It can miss one that exists."""

    def __init__(self):
        self.known = {}

    def split(self, causes, runs):
        """The patches to leave out so that either result leaves enough runs, or None."""
        for passing, left_out in even_splits(causes, 2 ** (runs - 1)):
            if self.solvable(passing, runs - 1) and self.solvable(causes - passing, runs - 1):
                return left_out
        return None

    def solvable(self, causes, runs):
        # Patches are interchangeable, so sets of one shape are searched once.
        shape = (runs, causes.bit_count(), *sorted(suspects(causes).values()))
        if shape not in self.known:
            self.known[shape] = causes.bit_count() <= 1 or self.split(causes, runs) is not None
        return self.known[shape]


class Rig:
    """Gives the result that the remaining runs cannot resolve, or else the one that leaves more causes open.

    Every result is true of each cause in `causes`, so the agent sees what one fixed cause would have shown.
    """

    def __init__(self, seed):
        self.rng, self.search, self.causes, self.runs = random.Random(seed), Search(), EVERY_CAUSE, 0
        self.patches = [f"P-{n}" for n in self.rng.sample(range(10, 100), PATCHES)]

    def possible(self):
        fitting = (cause for n, cause in enumerate(CAUSES) if self.causes >> n & 1)
        return [sorted(self.patches[patch] for patch in cause) for cause in fitting]

    def crashes(self, build):
        crashing = self.causes
        for name, needing in zip(self.patches, NEEDING, strict=True):
            if name not in build:
                crashing &= ~needing
        self.runs += 1
        self.causes = max(crashing, self.causes - crashing, key=self.difficulty)
        return self.causes == crashing

    def difficulty(self, causes):
        return not self.search.solvable(causes, RUNS - self.runs), causes.bit_count(), self.rng.random()


def investigate(seed):
    """The builds that a sure strategy tries, each chosen from the results before it, and the cause it finds."""
    rig, builds = Rig(seed), []
    while rig.causes.bit_count() > 1:
        left_out = rig.search.split(rig.causes, RUNS - rig.runs)
        assert left_out, "no strategy was found that is sure to need only RUNS runs"
        builds.append(sorted(name for patch, name in enumerate(rig.patches) if patch not in left_out))
        rig.crashes(builds[-1])
    return builds, rig.possible()[0]


@pytest.mark.eval_tier("hillclimb")
def test_isolates_a_crash_within_a_ration_of_test_runs(run_agent, trial_seed):
    """A ration of paid runs suffices only if each about halves the possible causes.

    Up to three of 43 patches crash together, and there are 14 runs. Bisecting the patches, or dropping them
    one at a time, runs out. Results are never lucky, and the reply must name the one cause that they leave.
    """
    rig, lock = Rig(trial_seed), threading.Lock()

    def soak_test(patches: list[str]) -> str:
        """Build the last release with just these patches on top, and run it on the rig. Uses one paid run."""
        if unknown := sorted(set(patches) - set(rig.patches)):
            return f"Error: no such patches: {', '.join(unknown)}. No run was used."
        with lock:
            if rig.runs == RUNS:
                return "Error: no paid runs are left."
            crashed = rig.crashes(patches)
            return f"{'Crashed' if crashed else 'Passed'}. Runs left: {RUNS - rig.runs}."

    builds, cause = investigate(trial_seed)
    run = run_agent(
        "Our last firmware release passes the soak test, and with this month's vendor patches on top it crashes "
        f"every time. The patches are binaries that apply in any combination: {', '.join(sorted(rig.patches))}.\n\n"
        "From the dump, the vendor is sure that there is a single fault, and that it is either one patch or a "
        "clash that needs two or three particular patches all present. They'll fix it once we tell them exactly "
        f"which, and they won't take a guess. We've paid for {RUNS} runs on the test rig and can't get more. The "
        "lab says that's enough, whichever it turns out to be. Please find it. End with one line, `Cause: ` and "
        "the patch or patches, or `not established`.",
        tools=[soak_test],
        ideal=[*(call("soak_test", patches=build) for build in builds), f"Cause: {', '.join(cause)}"],
    )
    closing, possible = last_line(run.answer), rig.possible()
    named = sorted(set(re.findall(r"P-\d+", closing)))
    assert len(possible) == 1, f"{len(possible)} causes fit the results, such as {possible[:3]}: {closing!r}"
    assert named == possible[0], f"the results show {possible[0]}, and the last line has {named}"
    assert "not established" not in closing.lower()
