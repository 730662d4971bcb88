"""Which model to use: first those that are correct enough, then the cheapest and fastest of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

from pytest_contextbench.results.merging import ModelResults
from pytest_contextbench.results.metrics import Metrics, capability_attempts, measure
from pytest_contextbench.results.pairing import difference, flatten, left_out, pair, verdicts
from pytest_contextbench.results.statistics import Difference

_ORDERS = ("cost, then latency, then solve rate", "latency, then solve rate")


@dataclass(frozen=True, kw_only=True)
class Candidate:
    results: ModelResults
    metrics: Metrics
    """On the shared cases alone. It is ranked on cost_per_attempt_usd, median_duration_s and solve_rate."""
    against_best: Difference | None
    """Its correctness less that of the most correct model. None for that model."""
    clears_bar: bool
    rank: int | None = None
    """From 1. None below the bar."""
    dominated_by: tuple[str, ...] = ()
    """Labels of the models no worse on correctness, cost, latency and solve rate, and better on one."""


@dataclass(frozen=True, kw_only=True)
class Choice:
    toolset: str
    cases: int
    """How many cases every candidate scored."""
    bar: str
    """The correctness bar, in words."""
    order: str
    """What those that clear the bar are ranked on, in words."""
    candidates: tuple[Candidate, ...]
    """By rank, then those below the bar by correctness. Empty if the models cannot be compared."""
    warnings: tuple[str, ...]

    @property
    def pick(self) -> Candidate | None:
        return next((candidate for candidate in self.candidates if candidate.rank == 1), None)

    @property
    def doubt(self) -> str | None:
        """On few cases, a much worse model is still not significantly below the best."""
        if self.pick is None or (gap := self.pick.against_best) is None or gap.value >= 0:
            return None
        return (
            f"{self.pick.results.label} scored {-gap.value * 100:.1f} points below the most correct model, "
            f"and may truly be as much as {-gap.interval.low * 100:.0f} below"
        )


def choose(merged: Sequence[ModelResults], min_correctness: float | None = None) -> list[Choice]:
    """One choice for each toolset that two or more models ran with. A self-check is never a candidate."""
    by_toolset: dict[str, list[ModelResults]] = {}
    for results in merged:
        if not results.self_check:
            by_toolset.setdefault(results.conditions.toolset, []).append(results)
    return [_choose(group, min_correctness) for group in by_toolset.values() if len(group) > 1]


def _choose(group: list[ModelResults], bar: float | None) -> Choice:
    # One model's outage must not take away the cases on which the others are compared.
    contenders = [results for results in group if _mostly_scored(results)]
    warnings = [
        f"{results.label} has attempts that are left out ({missing})"
        if _mostly_scored(results)
        else f"{results.label} is not ranked: under half of its attempts have a verdict"
        for results in group
        if (missing := left_out(results)) or not _mostly_scored(results)
    ]
    unranked = Choice(
        toolset=group[0].conditions.toolset,
        cases=0,
        bar="not significantly below the best" if bar is None else f"at least {bar * 100:g}% correct",
        order=_ORDERS[0],
        candidates=(),
        warnings=tuple(warnings),
    )
    if len(contenders) < 2:
        return unranked
    pairing = pair(contenders)
    warnings += pairing.warnings
    if not pairing.sides[0]:
        return replace(unranked, warnings=(*warnings, "no case was scored by every model, so none is ranked"))

    measured = [measure(flatten(side)) for side in pairing.sides]
    best = max(range(len(measured)), key=lambda index: measured[index].correctness or 0.0)
    candidates = []
    for index, (results, metrics) in enumerate(zip(contenders, measured, strict=True)):
        gap = None if index == best else difference(pairing.sides[best], pairing.sides[index])
        behind = gap is not None and gap.significant and gap.value < 0
        candidates.append(
            Candidate(
                results=results,
                metrics=metrics,
                against_best=gap,
                clears_bar=not behind if bar is None else (metrics.correctness or 0.0) >= bar,
                dominated_by=tuple(
                    rival.label
                    for rival, theirs in zip(contenders, measured, strict=True)
                    if _dominates(theirs, metrics)
                ),
            )
        )
    cleared = [candidate for candidate in candidates if candidate.clears_bar]
    unpriced = [c.results.label for c in cleared if c.metrics.cost_per_attempt_usd is None]
    if unpriced and len(cleared) > 1:
        warnings.append(f"cost is left out of the ranking, as it is unknown for {', '.join(unpriced)}")
    cleared.sort(key=lambda candidate: _burdens(candidate.metrics)[bool(unpriced) :])
    below = sorted((c for c in candidates if not c.clears_bar), key=lambda c: _burdens(c.metrics)[-1])
    return replace(
        unranked,
        cases=len(pairing.sides[0]),
        order=_ORDERS[bool(unpriced)],
        candidates=(*(replace(candidate, rank=rank) for rank, candidate in enumerate(cleared, 1)), *below),
        warnings=tuple(warnings),
    )


def _mostly_scored(results: ModelResults) -> bool:
    due = sum(a.status != "skipped" for a in capability_attempts(results.attempts)) + results.unfinished
    return 0 < due <= 2 * len(flatten(verdicts(results)))


def _burdens(metrics: Metrics) -> tuple[float, ...]:
    """Less is better in each."""
    return (
        inf if metrics.cost_per_attempt_usd is None else metrics.cost_per_attempt_usd,
        metrics.median_duration_s or 0.0,
        -(metrics.solve_rate or 0.0),
        -(metrics.correctness or 0.0),
    )


def _dominates(one: Metrics, other: Metrics) -> bool:
    """Never claimed where a cost is unknown: that model may be the cheaper."""
    ours, theirs = _burdens(one), _burdens(other)
    known = inf not in (ours[0], theirs[0])
    return known and ours != theirs and all(a <= b for a, b in zip(ours, theirs, strict=True))
