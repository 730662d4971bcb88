"""The five metrics, as pure functions of attempts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import fsum
from statistics import fmean, median

from pytest_contextbench.results.attempt import Attempt


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """Each figure is None where no attempt can give it. Only passed and failed attempts enter a figure."""

    passed: int
    failed: int
    errors: int
    skipped: int
    correctness: float | None
    mean_score: float | None
    step_ratio: float | None
    tool_call_ratio: float | None
    latency_ratio: float | None
    solve_rate: float | None
    median_duration_s: float | None


def measure(attempts: Iterable[Attempt]) -> Metrics:
    """The metrics of a group. Those of one attempt are those of a group of one."""
    listed = list(attempts)
    counts = Counter(attempt.status for attempt in listed)
    scored = [attempt for attempt in listed if attempt.scored]
    return Metrics(
        passed=counts["passed"],
        failed=counts["failed"],
        errors=counts["error"],
        skipped=counts["skipped"],
        correctness=_mean([a.status == "passed" for a in scored]),
        mean_score=_mean([a.score or 0.0 for a in scored]),
        step_ratio=_ratio((a.steps, a.ideal_steps) for a in scored),
        tool_call_ratio=_ratio((a.tool_calls, a.ideal_tool_calls) for a in scored),
        latency_ratio=_ratio((a.latency_s, a.ideal_latency_s) for a in scored),
        solve_rate=_mean([_solve_rate(a, a.ideal_steps) for a in scored if a.ideal_steps]),
        median_duration_s=median(a.latency_s for a in scored) if scored else None,
    )


def group_by(attempts: Iterable[Attempt], label: Callable[[Attempt], str | None]) -> dict[str, list[Attempt]]:
    """Groups in the order of their labels. An attempt with no label is in none."""
    groups = defaultdict(list)
    for attempt in attempts:
        if (name := label(attempt)) is not None:
            groups[name].append(attempt)
    return dict(sorted(groups.items()))


def _solve_rate(attempt: Attempt, ideal_steps: int) -> float:
    return ideal_steps / attempt.latency_s if attempt.status == "passed" and attempt.latency_s else 0.0


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _ratio(pairs: Iterable[tuple[float, float | None]]) -> float | None:
    known = [(actual, ideal) for actual, ideal in pairs if ideal is not None]
    ideal_sum = fsum(ideal for _, ideal in known)
    return fsum(actual for actual, _ in known) / ideal_sum if ideal_sum else None
