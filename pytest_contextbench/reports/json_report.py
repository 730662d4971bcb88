"""The JSON report of one model, and the rows of its attempts. docs/reports.md lists the keys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from pytest_contextbench.analysis.choice import Choice
from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.metrics import ATTEMPT_METRICS, Metrics, ideal_rules, measure
from pytest_contextbench.analysis.provenance import provenance
from pytest_contextbench.analysis.scorecard import TrialStats, cause_of, scorecard
from pytest_contextbench.analysis.statistics import Estimate
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.trajectory import TOKEN_COUNTS, Usage
from pytest_contextbench.reports.failure import failure_text

REPORT_VERSION = 1


def report_object(results: ModelResults) -> dict[str, Any]:
    card, attempts = scorecard(results), results.attempts
    spend = card.spend
    return {
        "format_version": REPORT_VERSION,
        "created_at": min(run.manifest.created_at for run in results.runs).isoformat(),
        "sdk_version": results.sdk_version,
        "model": results.model,
        "model_spec": results.model_spec,
        "label": results.label,
        "self_check": results.self_check,
        **results.conditions.model_dump(mode="json", exclude={"agent_digest", "model_spec"}),
        "max_steps": results.conditions.max_steps or None,
        **provenance(results.runs).agreed(),
        "complete": results.complete,
        "stopped_early": results.stopped_early,
        "verdict": results.verdict,
        "verdict_text": results.verdict_text,
        "total": card.total,
        "unfinished": results.unfinished,
        "judge_errors_scored_zero": card.judge_errors_scored_zero,
        **_metrics(card.overall),
        "capability": _metrics(card.capability),
        "macro_correctness": card.macro and _estimate(card.macro),
        "confirmed": card.confirmed and _metrics(card.confirmed),
        "category_scores": {name: each.correctness for name, each in card.breakdowns["category"].items()},
        **{f"by_{name}": _groups(groups) for name, groups in card.breakdowns.items()},
        "trials": card.trials and _trials(card.trials),
        "ideal_sources": dict(card.ideal_sources),
        "ideal_rules": ideal_rules(attempts),
        "tokens": {name: spend.total.reported()[name] for name in TOKEN_COUNTS},
        "cost_usd": spend.total.cost_usd,
        "paid_usd": spend.paid_usd,
        "reused_calls": spend.reused_calls,
        "reused_usd": spend.reused_usd,
        "usage": _usage(spend.parts, attempts),
        "failure_causes": dict(card.causes),
        "error_reasons": dict(card.error_reasons),
        "warnings": list(card.warnings),
        "notes": list(card.notes),
        "experiment_urls": [link.url for link in card.experiments],
        "experiment_links": [link.model_dump() for link in card.experiments],
        "failures": [_details(a) | {"cause": cause_of(a)} for a in attempts if a.status == "failed"],
        "error_details": [_details(a) | {"reason": a.reason} for a in attempts if a.status == "error"],
    }


def choice_object(results: ModelResults, choices: Sequence[Choice]) -> dict[str, Any]:
    """The `choice` key, where the model was ranked against others."""
    for choice in choices:
        for candidate in choice.candidates:
            if candidate.results is results:
                found = {"pick": choice.pick and choice.pick.label, "rank": candidate.rank}
                return {"choice": found | {"reason": choice.reason, "caveat": choice.caveat}}
    return {}


def attempt_rows(results: ModelResults) -> Iterator[dict[str, Any]]:
    setup = {"self_check": results.self_check, "label": results.label, "toolset": results.conditions.toolset}
    for attempt in results.attempts:
        metrics = measure([attempt])
        figures = {name: getattr(metrics, name) for name in ATTEMPT_METRICS}
        yield attempt.reported() | figures | {"cost_usd": attempt.usage.cost_usd} | setup


def _usage(parts: Mapping[str, Usage], attempts: Sequence[Attempt]) -> dict[str, Any]:
    reported = {name: usage.reported() for name, usage in parts.items()}
    for name, field in (("subagents", "subagent_usage"), ("judge", "judge_usage")):
        if any(field in attempt.unrecorded for attempt in attempts):
            reported[name] = dict.fromkeys(reported[name])
    return reported


def _metrics(metrics: Metrics) -> dict[str, Any]:
    interval = metrics.correctness_interval
    return asdict(metrics) | {"correctness_interval": interval and list(interval)}


def _groups(groups: Mapping[Any, Metrics]) -> dict[str, Any]:
    return {str(label): _metrics(metrics) for label, metrics in groups.items()}


def _estimate(estimate: Estimate) -> dict[str, Any]:
    return {"value": estimate.value, "interval": list(estimate.interval), "cases": estimate.cases}


def _trials(trials: TrialStats) -> dict[str, Any]:
    return {
        "count": trials.count,
        "by_trial": _groups(trials.by_trial),
        "pass_at_k": {str(k): _estimate(each) for k, each in trials.pass_at_k.items()},
        "pass_all_k": {str(k): _estimate(each) for k, each in trials.pass_all_k.items()},
        "flipping": [key._asdict() | case._asdict() for key, case in trials.flipping.items()],
    }


def _details(attempt: Attempt) -> dict[str, Any]:
    names = {"test_name", "suite", "case_id", "trial", "category"}
    return attempt.model_dump(include=names) | {"failure_message": failure_text(attempt)}
