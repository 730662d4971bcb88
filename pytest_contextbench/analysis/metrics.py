"""The metrics, as pure functions of attempts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import fsum
from statistics import fmean, median
from typing import NamedTuple, TypeVar

from pytest_contextbench.analysis.statistics import Interval, Outcomes, proportion
from pytest_contextbench.records.attempt import Attempt

RATIOS = ("step_ratio", "tool_call_ratio", "read_ratio", "latency_ratio")
IDEAL_METRICS = (*RATIOS, "solve_rate")
"""Those that depend on the ideal, and so on the rule that chose it."""
ATTEMPT_METRICS = ("correctness", *IDEAL_METRICS)
UNIT_TESTS = "unit_tests"
"""The category that any model passes, and that the capability score therefore leaves out."""


class CaseKey(NamedTuple):
    """Two suites may use the same id."""

    suite: str
    case_id: str


Label = TypeVar("Label", str, int, CaseKey)


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """Each figure is None where no attempt can give it. Only passed and failed attempts enter a figure."""

    passed: int
    failed: int
    errors: int
    skipped: int
    cases: int
    """The cases with at least one scored attempt."""
    correctness: float | None
    correctness_interval: Interval | None
    mean_score: float | None
    step_ratio: float | None
    tool_call_ratio: float | None
    read_ratio: float | None
    latency_ratio: float | None
    solve_rate: float | None
    median_duration_s: float | None
    # Giving up early makes a ratio look good, so these cover passed attempts only.
    passed_step_ratio: float | None
    passed_tool_call_ratio: float | None
    passed_read_ratio: float | None
    passed_latency_ratio: float | None
    cost_per_attempt_usd: float | None
    """Agent and subagents. The judge is left out, as it is not a cost of using the model."""

    @property
    def scored(self) -> int:
        return self.passed + self.failed

    @property
    def ratios(self) -> list[float | None]:
        """In the order of RATIOS, like `passed_ratios`."""
        return [getattr(self, name) for name in RATIOS]

    @property
    def passed_ratios(self) -> list[float | None]:
        return [getattr(self, f"passed_{name}") for name in RATIOS]


def measure(attempts: Iterable[Attempt]) -> Metrics:
    listed = list(attempts)
    counts = Counter(attempt.status for attempt in listed)
    scored = [attempt for attempt in listed if attempt.scored]
    passed = [attempt for attempt in scored if attempt.status == "passed"]
    passes, trials = (Counter((a.suite, a.case_id) for a in group) for group in (passed, scored))
    cases = [Outcomes(passes[case], count) for case, count in trials.items()]
    costs = [cost for attempt in scored if (cost := model_cost(attempt)) is not None]
    # A ratio over ideals that two rules chose would be true of neither rule.
    rated, rated_passes = ([], []) if len(ideal_rules(scored)) > 1 else (scored, passed)
    return Metrics(
        passed=counts["passed"],
        failed=counts["failed"],
        errors=counts["error"],
        skipped=counts["skipped"],
        cases=len(cases),
        correctness=len(passed) / len(scored) if scored else None,
        correctness_interval=proportion(cases).interval if cases else None,
        mean_score=_mean([a.score or 0.0 for a in scored]),
        step_ratio=_ratio((a.steps, a.ideal_steps) for a in rated),
        tool_call_ratio=_ratio((a.tool_calls, a.ideal_tool_calls) for a in rated),
        read_ratio=_ratio((a.read_chars, a.ideal_read_chars) for a in rated),
        latency_ratio=_ratio((a.latency_s, a.ideal_latency_s) for a in rated),
        solve_rate=_mean([rate for rate in map(solve_rate, rated) if rate is not None]),
        median_duration_s=median_of_all([a.recorded("latency_s") for a in scored]),
        passed_step_ratio=_ratio((a.steps, a.ideal_steps) for a in rated_passes),
        passed_tool_call_ratio=_ratio((a.tool_calls, a.ideal_tool_calls) for a in rated_passes),
        passed_read_ratio=_ratio((a.read_chars, a.ideal_read_chars) for a in rated_passes),
        passed_latency_ratio=_ratio((a.latency_s, a.ideal_latency_s) for a in rated_passes),
        cost_per_attempt_usd=_mean(costs) if len(costs) == len(scored) else None,
    )


def ideal_rules(attempts: Iterable[Attempt]) -> dict[str, int]:
    """Counts the scored attempts by the rule that chose their ideal. Only a measured ideal has one."""
    return dict(sorted(Counter(a.ideal_rule for a in attempts if a.scored and a.ideal_rule).items()))


def group_by(
    attempts: Iterable[Attempt], label: Callable[[Attempt], Label | None]
) -> dict[Label, list[Attempt]]:
    """Groups in the order of their labels. An attempt with no label is in none."""
    groups = defaultdict(list)
    for attempt in attempts:
        if (name := label(attempt)) is not None:
            groups[name].append(attempt)
    return dict(sorted(groups.items()))


def by_case(attempts: Iterable[Attempt]) -> dict[CaseKey, list[Attempt]]:
    return group_by(attempts, lambda attempt: CaseKey(attempt.suite, attempt.case_id))


def outcomes(scored: Sequence[Attempt]) -> Outcomes:
    return Outcomes(sum(attempt.status == "passed" for attempt in scored), len(scored))


def capability_attempts(attempts: Sequence[Attempt]) -> list[Attempt]:
    """The attempts that measure a model: all but the unit tests, unless there is nothing else."""
    others = [attempt for attempt in attempts if attempt.category != UNIT_TESTS]
    return others if any(attempt.status != "skipped" for attempt in others) else list(attempts)


def is_zeroed_judge_error(attempt: Attempt) -> bool:
    """Failed only because the judge did, under --eval-judge-errors zero."""
    return attempt.status == "failed" and attempt.reason == "judge"


def model_cost(attempt: Attempt) -> float | None:
    agent, subagents = attempt.agent_usage.cost_usd, attempt.subagent_usage.cost_usd
    return None if agent is None or subagents is None else agent + subagents


def solve_rate(attempt: Attempt) -> float | None:
    if not attempt.ideal_steps:
        return None
    return (
        attempt.ideal_steps / attempt.latency_s if attempt.status == "passed" and attempt.latency_s else 0.0
    )


def median_of_all(values: Sequence[float | None]) -> float | None:
    """None if any value is unknown."""
    known = [value for value in values if value is not None]
    return median(known) if known and len(known) == len(values) else None


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _ratio(pairs: Iterable[tuple[float | None, float | None]]) -> float | None:
    known = [(actual, ideal) for actual, ideal in pairs if actual is not None and ideal is not None]
    ideal_sum = fsum(ideal for _, ideal in known)
    return fsum(actual for actual, _ in known) / ideal_sum if ideal_sum else None
