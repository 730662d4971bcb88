"""Why a model was chosen, and what could still change that, in words."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil, sqrt
from statistics import NormalDist, pvariance

from pytest_contextbench.analysis.candidates import Candidate, expenses, saves
from pytest_contextbench.analysis.metrics import outcomes
from pytest_contextbench.analysis.statistics import ALPHA

_FRACTIONS = {2: "half", 3: "a third of", 4: "a quarter of", 5: "a fifth of", 10: "a tenth of"}
_MOST_CASES = 5000


def reason(pick: Candidate | None, by_correctness: Sequence[Candidate], least: float) -> str:
    """`least` is the correctness that was asked for, or 0."""
    best, runner_up = by_correctness[:2]
    if pick is None:
        return f"The most correct, {best.label}, scored {best.correctness:.1%}, short of {least * 100:g}%"
    rival = best if pick.against_best else runner_up
    gap = (pick.correctness - rival.correctness) * 100
    if gap > 0:
        text = f"It is the most correct, {gap:.1f} points above {rival.label}"
    else:
        text = f"It scored {f'{-gap:.1f} points below' if gap else 'the same as'} {rival.label}"
    ours, theirs = pick.metrics.cost_per_attempt_usd, rival.metrics.cost_per_attempt_usd
    if advantage := _advantage(pick, rival):
        text += f", at {advantage}"
    elif None not in (ours, theirs) and not saves(theirs, ours):
        text += ", at about the same cost"
    return f"{text}, and reaches the required {least * 100:g}%" if least else text


def caveat(pick: Candidate, by_correctness: Sequence[Candidate], margin: float) -> str | None:
    """What the data leaves open."""
    best, *others = by_correctness
    if pick.against_best:
        return f"{pick.label} could really be up to {_behind(pick)} points below {best.label}"
    for rival in others:
        if rival.undecided and (advantage := _advantage(rival, pick)):
            return (
                f"{rival.label} runs at {advantage} but may be up to {_behind(rival)} points less correct; "
                f"{_to_settle(rival, pick, margin)}"
            )
    for rival in others:
        if rival.against_best and (ahead := rival.against_best.interval.high) > margin:
            return (
                f"There are too few cases to be sure: {rival.label} could really be up to {ahead * 100:.0f} "
                f"points more correct; {_to_settle(pick, rival, margin)}"
            )
    return None


def _behind(candidate: Candidate) -> int:
    return ceil(round(-candidate.against_best.interval.low * 100, 6)) if candidate.against_best else 0


def _advantage(one: Candidate, other: Candidate) -> str | None:
    """Such as "a fifth of the cost". None if `one` is dearer, or saves nothing."""
    for (name, ours), theirs in zip(
        expenses(one.metrics).items(), expenses(other.metrics).values(), strict=True
    ):
        if saves(theirs, ours):
            break
        if ours is not None and theirs and saves(ours, theirs):
            return f"{_share(ours / theirs)} the {name}"
    return None


def _share(share: float) -> str:
    for parts, words in _FRACTIONS.items():
        if abs(share * parts - 1) < 0.05:
            return words
    return "none of" if not share else "under 1% of" if share < 0.01 else f"{share:.0%} of"


def _to_settle(one: Candidate, other: Candidate, margin: float) -> str:
    """How many cases would put the interval of their difference on one side of the margin."""
    changes = [outcomes(one.cases[key]).share - outcomes(other.cases[key]).share for key in one.cases]
    room = one.correctness - other.correctness + margin
    # The interval's half-width on n cases is about z * sqrt(n * variance + 2) / n. This solves for n.
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    spread = z**2 * pvariance(changes)
    needed = (spread + sqrt(spread**2 + 8 * (z * room) ** 2)) / (2 * max(room**2, 1e-12))
    points = f"{margin * 100:g} points"
    if needed > _MOST_CASES:
        return f"the gap is so near the margin of {points} that more cases are unlikely to settle it"
    more = ceil(max(needed - len(changes), 1) / 5) * 5
    side = "within" if room > 0 else "behind by more than"
    return f"if the scores hold, about {more} more cases would show that {one.label} is {side} {points}"
