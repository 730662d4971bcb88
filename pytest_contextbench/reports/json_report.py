"""The JSON report of one model, and the rows of its attempts. docs/metrics.md lists the keys."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.metrics import Metrics, measure
from pytest_contextbench.analysis.scorecard import Trials, cause_of, scorecard
from pytest_contextbench.analysis.statistics import Estimate
from pytest_contextbench.records.attempt import SELF_CHECKS, Attempt
from pytest_contextbench.reports.failure import failure_text

REPORT_VERSION = 1

_ROW_METRICS = ("correctness", "step_ratio", "tool_call_ratio", "latency_ratio", "solve_rate")


def report_object(results: ModelResults) -> dict[str, Any]:
    card, attempts = scorecard(results), results.attempts
    spend = card.spend
    parts = {"agent": spend.agent, "subagents": spend.subagents, "judge": spend.judge}
    return {
        "format_version": REPORT_VERSION,
        "created_at": min(run.manifest.created_at for run in results.runs).isoformat(),
        "sdk_version": results.sdk_version,
        "model": results.model,
        "label": results.label,
        "self_check": results.self_check,
        **results.conditions.model_dump(mode="json", exclude={"agent_digest"}),
        "complete": results.complete,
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
        "tokens": spend.total.model_dump(exclude={"cost_usd"}),
        "cost_usd": spend.total.cost_usd,
        "paid_usd": spend.paid_usd,
        "usage": {name: usage.model_dump() for name, usage in parts.items()},
        "failure_causes": dict(card.causes),
        "error_reasons": dict(card.error_reasons),
        "warnings": list(card.warnings),
        "notes": list(card.notes),
        "experiment_urls": [link.url for link in card.experiments],
        "experiment_links": [link.model_dump() for link in card.experiments],
        "failures": [_account(a) | {"cause": cause_of(a)} for a in attempts if a.status == "failed"],
        "error_details": [_account(a) | {"reason": a.reason} for a in attempts if a.status == "error"],
    }


def attempt_row(attempt: Attempt) -> dict[str, Any]:
    metrics = measure([attempt])
    return {
        **attempt.model_dump(mode="json"),
        **{name: getattr(metrics, name) for name in _ROW_METRICS},
        "cost_usd": attempt.usage.cost_usd,
        "self_check": attempt.model in SELF_CHECKS,
    }


def attempt_rows(results: ModelResults) -> list[dict[str, Any]]:
    """With what tells one model's results from another's of the same name."""
    setup = {"label": results.label, "toolset": results.conditions.toolset}
    return [attempt_row(attempt) | setup for attempt in results.attempts]


def _metrics(metrics: Metrics) -> dict[str, Any]:
    interval = metrics.correctness_interval
    return asdict(metrics) | {"correctness_interval": interval and list(interval)}


def _groups(groups: Mapping[Any, Metrics]) -> dict[str, Any]:
    return {str(label): _metrics(metrics) for label, metrics in groups.items()}


def _estimate(estimate: Estimate) -> dict[str, Any]:
    return {"value": estimate.value, "interval": list(estimate.interval), "cases": estimate.cases}


def _trials(trials: Trials) -> dict[str, Any]:
    return {
        "count": trials.count,
        "by_trial": _groups(trials.by_trial),
        "pass_at_k": {str(k): _estimate(each) for k, each in trials.pass_at_k.items()},
        "pass_all_k": {str(k): _estimate(each) for k, each in trials.pass_all_k.items()},
        "flipping": [key._asdict() | case._asdict() for key, case in trials.flipping.items()],
    }


def _account(attempt: Attempt) -> dict[str, Any]:
    names = {"test_name", "suite", "case_id", "trial", "category"}
    return attempt.model_dump(include=names) | {"failure_message": failure_text(attempt)}
