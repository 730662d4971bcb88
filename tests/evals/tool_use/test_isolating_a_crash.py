"""A crash to pin on a few of many patches, with no test run to waste."""

import itertools
import random
import re
import threading

import pytest

from pytest_contextbench import call, last_line

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

# Eleven runs tell at most 2,048 causes apart, and nineteen patches make 1,159. 15 and 10 are a smaller pair.
PATCHES, RUNS = 19, 11
# A build and a cause are both sets of patches, held as bits.
BITS = [1 << n for n in range(PATCHES)]
CAUSES = [sum(some) for size in (1, 2, 3) for some in itertools.combinations(BITS, size)]


def split(causes, build):
    """The causes under which the build passes, and those under which it crashes."""
    return [c for c in causes if c & build != c], [c for c in causes if c & build == c]


def even_build(causes, rng):
    """From a random build, add or drop a patch for as long as that splits the causes more evenly."""

    def imbalance(build):
        return abs(2 * sum(cause & build == cause for cause in causes) - len(causes))

    build = rng.getrandbits(PATCHES) | rng.choice(causes)
    while imbalance(better := min((build ^ bit for bit in BITS), key=imbalance)) < imbalance(build):
        build = better
    return build


def strategy(causes, runs, rng):
    """A tree of (build, if it passes, if it crashes) that isolates every one of the causes in time, or None."""
    if len(causes) == 1:
        return ()
    builds = dict.fromkeys(even_build(causes, rng) for _ in range(8))
    for build in sorted(builds, key=lambda build: max(map(len, split(causes, build))))[:3]:
        sides = split(causes, build)
        if all(0 < len(side) <= 2 ** (runs - 1) for side in sides):
            branches = [strategy(side, runs - 1, rng) for side in sides]
            if None not in branches:
                return build, *branches
    return None


class Rig:
    """Gives whichever result leaves more causes open, so luck cannot stand in for a strategy.

    Every result is true of each cause in `causes`, so the agent sees what one fixed cause would have shown.
    """

    def __init__(self, seed):
        self.rng, self.causes, self.runs = random.Random(seed), CAUSES, 0
        self.bits = dict(zip((f"P-{n}" for n in self.rng.sample(range(10, 100), PATCHES)), BITS, strict=True))

    def names(self, patches):
        return sorted(name for name, bit in self.bits.items() if bit & patches)

    def crashes(self, build):
        passing, crashing = split(self.causes, build)
        crashed = len(crashing) + self.rng.choice([-0.5, 0.5]) > len(passing)
        self.causes, self.runs = crashing if crashed else passing, self.runs + 1
        return crashed


def investigate(seed):
    """The builds that a sure strategy tries, each chosen from the results before it, and the cause it finds."""
    rig, builds, tree = Rig(seed), [], strategy(CAUSES, RUNS, random.Random(0))
    assert tree, "no strategy was found that is sure to need only RUNS runs"
    while tree:
        builds.append(rig.names(tree[0]))
        tree = tree[1 + rig.crashes(tree[0])]
    return builds, rig.names(rig.causes[0])


@pytest.mark.eval_tier("hillclimb")
def test_isolates_a_crash_within_a_ration_of_test_runs(run_agent, trial_seed):
    """Eleven paid runs suffice only if each one about halves the possible causes.

    Up to three of nineteen patches crash together. Bisecting the patches, or dropping them one at a time, runs
    out. Results are never lucky, and the reply must name the one cause that they leave.
    """
    rig, lock = Rig(trial_seed), threading.Lock()

    def soak_test(patches: list[str]) -> str:
        """Build the last release with just these patches on top, and run it on the rig. Uses one paid run."""
        if unknown := sorted(set(patches) - rig.bits.keys()):
            return f"Error: no such patches: {', '.join(unknown)}. No run was used."
        with lock:
            if rig.runs == RUNS:
                return "Error: no paid runs are left."
            crashed = rig.crashes(sum(rig.bits[name] for name in set(patches)))
            return f"{'Crashed' if crashed else 'Passed'}. Runs left: {RUNS - rig.runs}."

    builds, cause = investigate(trial_seed)
    run = run_agent(
        "Our last firmware release passes the soak test, and with this month's vendor patches on top it crashes "
        f"every time. The patches are binaries that apply in any combination: {', '.join(sorted(rig.bits))}.\n\n"
        "From the dump, the vendor is sure that there is a single fault, and that it is either one patch or a "
        "clash that needs two or three particular patches all present. They'll fix it once we tell them exactly "
        f"which, and they won't take a guess. We've paid for {RUNS} runs on the test rig and can't get more. The "
        "lab says that's enough, whichever it turns out to be. Please find it. End with one line, `Cause: ` and "
        "the patch or patches, or `not established`.",
        tools=[soak_test],
        ideal=[*(call("soak_test", patches=build) for build in builds), f"Cause: {', '.join(cause)}"],
    )
    closing, possible = last_line(run.answer), [rig.names(each) for each in rig.causes]
    named = sorted(set(re.findall(r"P-\d+", closing)))
    assert len(possible) == 1, f"{len(possible)} causes fit the results, such as {possible[:3]}: {closing!r}"
    assert named == possible[0], f"the results show {possible[0]}, and the last line has {named}"
    assert "not established" not in closing.lower()
