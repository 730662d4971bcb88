"""Every figure for one variant, computed once so that all reports agree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.metrics import (
    UNIT_TESTS,
    CaseKey,
    Metrics,
    by_case,
    group_by,
    ideal_rules,
    is_zeroed_judge_error,
    measure,
    outcomes,
)
from pytest_contextbench.analysis.statistics import Estimate, Outcomes, macro_average, pass_all_k, pass_at_k
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.links import ExperimentLink, read_links
from pytest_contextbench.records.spend import dollars, read_charges
from pytest_contextbench.records.trajectory import Usage

SELF_CHECK_LABEL = "self-check, not a model's score"
UNEXPLAINED = "unexplained"
NO_CAUSE = "No known kind of mistake explains this answer."

BREAKDOWNS: Mapping[str, Callable[[Attempt], str | None]] = MappingProxyType(
    {
        "suite": lambda attempt: attempt.suite,
        "category": lambda attempt: attempt.category,
        "tier": lambda attempt: attempt.tier,
        "question_type": lambda attempt: attempt.question_type,
        "difficulty": lambda attempt: attempt.difficulty,
    }
)
DIFFICULTIES = ("easy", "medium", "hard")


@dataclass(frozen=True, kw_only=True)
class TrialStats:
    """What repeating the cases showed."""

    count: int
    """The most scored trials of any case, and so the largest k."""
    by_trial: Mapping[int, Metrics]
    pass_at_k: Mapping[int, Estimate]
    """By k. pass@1 is the mean over trials, with each case weighing the same."""
    pass_all_k: Mapping[int, Estimate]
    flipping: Mapping[CaseKey, Outcomes]
    """The cases that both passed and failed."""


@dataclass(frozen=True, kw_only=True)
class Spend:
    """Of every saved attempt, scored or not. A `cost_usd` of None is unknown, and must never read as $0."""

    parts: Mapping[str, Usage]
    """By `agent`, `subagents` and `judge`."""
    total: Usage
    paid_usd: float | None
    """The total, and what went on attempts that were cut off, run again or doubled, less what was reused."""
    reused_calls: int
    reused_usd: float | None


@dataclass(frozen=True, kw_only=True)
class Scorecard:
    results: ModelResults
    overall: Metrics
    capability: Metrics
    """Without the unit tests. Its correctness is the micro average over categories."""
    macro: Estimate | None
    """The mean correctness of the categories, without the unit tests."""
    confirmed: Metrics | None
    """On the questions whose key the audit confirmed. None if no key was audited."""
    breakdowns: Mapping[str, Mapping[str, Metrics]]
    """By the names in BREAKDOWNS, then by group."""
    trials: TrialStats | None
    """None unless some case was scored twice."""
    spend: Spend
    causes: Mapping[str, int]
    """Failed attempts by `cause_of`, commonest first."""
    error_reasons: Mapping[str, int]
    judge_errors_scored_zero: int
    ideal_sources: Mapping[str, int]
    """Scored attempts by where their ideal came from: stated, measured, estimated or none."""
    warnings: tuple[str, ...]
    """Why the correctness may mislead. Every report shows them."""
    notes: tuple[str, ...]
    """What the ratios and costs rest on. Every report shows them."""
    experiments: tuple[ExperimentLink, ...]
    trace_urls: Mapping[str, str]
    """By attempt id."""

    @property
    def title(self) -> str:
        results = self.results
        asides = [results.conditions.model_spec, SELF_CHECK_LABEL if results.self_check else None]
        return f"{results.label} ({', '.join(filter(None, asides))})" if any(asides) else results.label

    @property
    def total(self) -> int:
        return len(self.results.attempts) + self.results.unfinished


def scorecard(results: ModelResults) -> Scorecard:
    attempts = results.attempts
    scored = [attempt for attempt in attempts if attempt.scored]
    categories = group_by((a for a in scored if a.category != UNIT_TESTS), BREAKDOWNS["category"])
    by_category = [[outcomes(trials) for trials in by_case(group).values()] for group in categories.values()]
    audited = any(attempt.key_status not in (None, "unplanned") for attempt in attempts)
    links = [read_links(run.path) for run in results.runs]
    experiments = (each.experiments.get(results.model) for each in links)
    spend = _spend(results)
    return Scorecard(
        results=results,
        overall=measure(attempts),
        capability=measure(attempt for attempt in attempts if attempt.category != UNIT_TESTS),
        macro=macro_average(by_category) if by_category else None,
        confirmed=measure(a for a in attempts if a.key_status == "confirmed") if audited else None,
        breakdowns={name: _breakdown(attempts, label) for name, label in BREAKDOWNS.items()},
        trials=_trials(attempts),
        spend=spend,
        causes=dict(Counter(cause_of(a) for a in scored if a.status == "failed").most_common()),
        error_reasons=dict(
            Counter(a.reason or "unknown" for a in attempts if a.status == "error").most_common()
        ),
        judge_errors_scored_zero=sum(map(is_zeroed_judge_error, attempts)),
        ideal_sources=dict(Counter(a.ideal_source or "none" for a in scored).most_common()),
        warnings=(*results.warnings, *_warnings(results)),
        notes=tuple(_notes(scored, spend)),
        experiments=tuple(dict.fromkeys(link for link in experiments if link)),
        trace_urls={attempt_id: url for each in links for attempt_id, url in each.attempts.items()},
    )


def cause_of(failed: Attempt) -> str:
    """The name under which a failed attempt is counted."""
    if is_zeroed_judge_error(failed):
        return "judge_error"
    if failed.cause:
        return failed.cause.name
    return UNEXPLAINED if failed.reason is None or failed.reason == "wrong_answer" else failed.reason


def _breakdown(attempts: Sequence[Attempt], label: Callable[[Attempt], str | None]) -> dict[str, Metrics]:
    groups = group_by(attempts, label)
    return {name: measure(groups[name]) for name in dict.fromkeys([*DIFFICULTIES, *groups]) if name in groups}


def _trials(attempts: Sequence[Attempt]) -> TrialStats | None:
    cases = {key: outcomes(trials) for key, trials in by_case(a for a in attempts if a.scored).items()}
    if (count := max((case.trials for case in cases.values()), default=0)) < 2:
        return None
    listed, ks = list(cases.values()), range(1, count + 1)
    return TrialStats(
        count=count,
        by_trial={trial: measure(group) for trial, group in group_by(attempts, lambda a: a.trial).items()},
        pass_at_k={k: pass_at_k(listed, k) for k in ks},
        pass_all_k={k: pass_all_k(listed, k) for k in ks},
        flipping={key: case for key, case in cases.items() if 0 < case.passes < case.trials},
    )


def _spend(results: ModelResults) -> Spend:
    saved = [run.attempts[key] for key, run in results.origins.items()]
    parts = {
        "agent": Usage.total(attempt.agent_usage for attempt in saved),
        "subagents": Usage.total(attempt.subagent_usage for attempt in saved),
        "judge": Usage.total(attempt.judge_usage for attempt in saved),
    }
    return Spend(
        parts=parts,
        total=Usage.total(parts.values()),
        paid_usd=_paid(results),
        reused_calls=sum(attempt.reused_calls for attempt in saved),
        reused_usd=Usage.total(attempt.reused_usage for attempt in saved).cost_usd,
    )


def _warnings(results: ModelResults) -> Iterator[str]:
    attempts = results.attempts
    counts = Counter(attempt.status for attempt in attempts)
    due = len(attempts) - counts["skipped"] + results.unfinished
    if errors := counts["error"]:
        low, high = counts["passed"] / due, 1 - counts["failed"] / due
        yield (
            f"{errors} of {due} attempts ended in an error and are left out; "
            f"with every attempt scored, correctness would be from {low:.1%} to {high:.1%}"
        )
    if zeros := sum(map(is_zeroed_judge_error, attempts)):
        yield f"{zeros} of {due} attempts failed only because the judge did (--eval-judge-errors zero)"
    judges = Counter(
        a.judge for a in attempts if a.scored and a.judge not in (None, results.conditions.judge)
    )
    for judge, count in judges.items():
        yield f"{count} of {due} attempts were graded by {judge}, not by {results.conditions.judge}"
    charges = (c for run in results.runs for c in read_charges(run.path) if c.model == results.model)
    if unmetered := sum(charge.usage.unmetered_calls for charge in charges):
        calls = "1 call" if unmetered == 1 else f"{unmetered} calls"
        yield f"the cost is incomplete: {calls} timed out or failed with no token count, and may have been billed"


def _notes(scored: Sequence[Attempt], spend: Spend) -> Iterator[str]:
    of_all = f"of {len(scored)} scored attempts"
    if estimated := sum(attempt.ideal_source == "estimated" for attempt in scored):
        yield f"the ideals of {estimated} {of_all} are estimated, so the ratios are rough"
    with_steps = sum(attempt.ideal_steps is not None for attempt in scored)
    with_calls = sum(attempt.ideal_tool_calls is not None for attempt in scored)
    if 0 < with_steps < len(scored):
        yield f"the ratios and the solve rate cover {with_steps} {of_all}; the rest have no ideal"
    if 0 < with_calls < with_steps:
        yield f"the tool call ratio covers {with_calls} {of_all}; the rest have no ideal number of calls"
    with_reading = sum(None not in (attempt.read_chars, attempt.ideal_read_chars) for attempt in scored)
    if 0 < with_reading < with_steps and len(ideal_rules(scored)) < 2:
        yield f"the read ratio covers {with_reading} {of_all}; the rest have no ideal amount to read"
    if spend.total.cost_usd is None and spend.total.unrecorded:
        yield "a cost is unknown: the imported job does not record it for every trial"
    elif spend.total.cost_usd is None:
        yield "a cost is unknown: a model has no price (give --eval-price), or its provider counted no tokens"
    elif (
        not spend.reused_calls
        and spend.paid_usd is not None
        and (extra := spend.paid_usd - spend.total.cost_usd) >= 0.005
    ):
        yield f"{dollars(spend.paid_usd)} was paid in total, {dollars(extra)} of it for attempts cut off or run again"
    if spend.reused_calls:
        calls = "1 call was" if spend.reused_calls == 1 else f"{spend.reused_calls:,} calls were"
        known = spend.reused_usd is not None and spend.paid_usd is not None
        money = (
            f": {dollars(spend.reused_usd)} of the cost. This run paid {dollars(spend.paid_usd)}"
            if known
            else ""
        )
        yield f"{calls} reused from an earlier run{money}"


def _paid(results: ModelResults) -> float | None:
    paid = 0.0
    for run in results.runs:
        charged = Usage.total(c.usage for c in read_charges(run.path) if c.model == results.model).cost_usd
        saved = [a.paid_usd for a in run.attempts.values() if a.model == results.model]
        if charged is None or None in saved:
            return None
        # A regraded run holds answers that another run paid for.
        paid += max(charged, round(sum(filter(None, saved)), 10))
    return paid
