"""Which model to use: the most correct, unless a cheaper or faster one is shown to be about as correct."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

from pytest_contextbench.analysis.candidates import Candidate, expenses, measure_by_case, saves
from pytest_contextbench.analysis.choice_reasons import caveat, reason
from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.metrics import Metrics, capability_attempts
from pytest_contextbench.analysis.pairing import comparable_cases, difference, flatten, left_out, pair

DEFAULT_MARGIN = 0.1
"""The drop in correctness that matters."""


@dataclass(frozen=True, kw_only=True)
class Choice:
    toolset: str
    cases: int = 0
    """How many cases every candidate scored."""
    candidates: tuple[Candidate, ...] = ()
    """By rank, then the others by correctness. Empty if the models cannot be compared."""
    reason: str = ""
    """Why the pick was chosen, or why none was. A sentence without its full stop, like the caveat."""
    caveat: str | None = None
    """What the data leaves open, and what would settle it."""
    warnings: tuple[str, ...]

    @property
    def pick(self) -> Candidate | None:
        return next((candidate for candidate in self.candidates if candidate.rank == 1), None)


def choose(
    merged: Sequence[ModelResults],
    min_correctness: float | None = None,
    *,
    floor: float = 0.0,
    margin: float = DEFAULT_MARGIN,
) -> list[Choice]:
    """One choice for each toolset that two or more models ran with. A self-check is never a candidate.

    `min_correctness` replaces the test against the best, whereas `floor` only adds to it.
    """
    by_toolset: dict[str, list[ModelResults]] = {}
    for results in merged:
        if not results.self_check:
            by_toolset.setdefault(results.conditions.toolset, []).append(results)
    bar = _Bar(least=max(min_correctness or 0.0, floor), near_best=min_correctness is None, margin=margin)
    return [_choose(group, bar) for group in by_toolset.values() if len(group) > 1]


@dataclass(frozen=True, kw_only=True)
class _Bar:
    least: float
    near_best: bool
    margin: float

    def applied(self, candidate: Candidate, best: Candidate) -> Candidate:
        gap = None if candidate is best else difference(best.cases, candidate.cases)
        enough = candidate.correctness >= self.least
        # Too little data is no evidence that two are equal, so the whole interval must be within the margin.
        near = gap is None or not self.near_best or gap.interval.low >= -self.margin
        may_be_near = gap is not None and gap.interval.high >= -self.margin
        return replace(
            candidate,
            against_best=gap,
            clears_bar=enough and near,
            undecided=enough and not near and may_be_near,
        )


def _choose(group: list[ModelResults], bar: _Bar) -> Choice:
    compared, warnings = [], []
    for results in group:
        if why := _why_unranked(results, group):
            warnings.append(f"{results.label} is not ranked: {why}")
            continue
        compared.append(results)
        if missing := left_out(results):
            warnings.append(f"{results.label} has attempts with no score, which are left out ({missing})")
    toolset = group[0].conditions.toolset
    if len(compared) < 2:
        return Choice(toolset=toolset, warnings=tuple(warnings))
    pairing = pair(compared)
    warnings += pairing.warnings
    if not pairing.sides[0]:
        warnings.append("no case was scored by every model, so none is ranked")
        return Choice(toolset=toolset, warnings=tuple(warnings))

    measured = [
        Candidate(results=results, cases=cases, metrics=measure_by_case(cases))
        for results, cases in zip(compared, pairing.sides, strict=True)
    ]
    if pairing.ideals_differ:
        measured = [replace(each, metrics=replace(each.metrics, solve_rate=None)) for each in measured]
    best = _preferred([c for c in measured if c.correctness == max(each.correctness for each in measured)])
    candidates = [
        replace(
            bar.applied(candidate, best),
            dominated_by=tuple(c.label for c in measured if _dominates(c.metrics, candidate.metrics)),
        )
        for candidate in sorted(measured, key=lambda c: (c is not best, -c.correctness))
    ]
    cleared = [candidate for candidate in candidates if candidate.clears_bar]
    for name in expenses(best.metrics) if len(cleared) > 1 else ():
        if lacking := [c.label for c in cleared if expenses(c.metrics)[name] is None]:
            warnings.append(
                f"{name} is left out of the ranking because it is unknown for {', '.join(lacking)}"
            )
    ranked = list(_ranked(cleared))
    pick = next(iter(ranked), None)
    return Choice(
        toolset=toolset,
        cases=len(best.cases),
        candidates=(*ranked, *(candidate for candidate in candidates if not candidate.clears_bar)),
        reason=reason(pick, candidates, bar.least),
        caveat=caveat(pick, candidates, bar.margin) if pick else None,
        warnings=tuple(warnings),
    )


def _ranked(cleared: list[Candidate]) -> Iterator[Candidate]:
    left = cleared
    for rank in range(1, len(cleared) + 1):
        first = _preferred(left)
        left = [candidate for candidate in left if candidate is not first]
        yield replace(first, rank=rank)


def _preferred(candidates: list[Candidate]) -> Candidate:
    """Of those about as cheap as the cheapest, and then about as fast as the fastest, the most correct."""
    for name in expenses(candidates[0].metrics):
        known = [value for c in candidates if (value := expenses(c.metrics)[name]) is not None]
        if len(known) == len(candidates):
            candidates = [c for c in candidates if not saves(min(known), expenses(c.metrics)[name])]
    return min(candidates, key=lambda candidate: _sort_key(candidate.metrics))


def _why_unranked(results: ModelResults, group: list[ModelResults]) -> str | None:
    """A model that was dropped, or had an outage, must not take away the cases that the others share."""
    dropped = [each for each in group if each.dropped]
    # A model that is left alone is ranked against the one that kept up longest.
    if results.dropped and (len(group) - len(dropped) > 1 or results is not max(dropped, key=_attempted)):
        return results.stopped_early
    # What no model got to, as when the budget is spent, counts against none.
    due = min(_attempted(results) + results.unfinished, max(map(_attempted, group)))
    mostly_scored = 0 < due <= 2 * len(flatten(comparable_cases(results)))
    return None if mostly_scored else "fewer than half of its attempts were scored"


def _attempted(results: ModelResults) -> int:
    return sum(attempt.status != "skipped" for attempt in capability_attempts(results.attempts))


def _sort_key(metrics: Metrics) -> tuple[float, ...]:
    """Correctness, cost, latency and solve rate, signed so that lower is better."""
    return (
        -(metrics.correctness or 0.0),
        inf if metrics.cost_per_attempt_usd is None else metrics.cost_per_attempt_usd,
        inf if metrics.median_duration_s is None else metrics.median_duration_s,
        -(metrics.solve_rate or 0.0),
    )


def _dominates(one: Metrics, other: Metrics) -> bool:
    """False where a cost or a latency is unknown, since that model may be the better one."""
    ours, theirs = _sort_key(one), _sort_key(other)
    known = inf not in (*ours, *theirs)
    return known and ours != theirs and all(a <= b for a, b in zip(ours, theirs, strict=True))
