"""The JSON report of one model, and the rows of its attempts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict
from types import MappingProxyType
from typing import Any

from pytest_contextbench.reports.failure import failure_text
from pytest_contextbench.results.attempt import Attempt
from pytest_contextbench.results.merging import ModelResults
from pytest_contextbench.results.metrics import group_by, measure
from pytest_contextbench.results.trajectory import Usage

REPORT_VERSION = 1

BREAKDOWNS: Mapping[str, Callable[[Attempt], str | None]] = MappingProxyType(
    {
        "suite": lambda attempt: attempt.suite,
        "category": lambda attempt: attempt.category,
        "question_type": lambda attempt: attempt.question_type,
        "difficulty": lambda attempt: attempt.difficulty,
    }
)


def report_object(results: ModelResults) -> dict[str, Any]:
    attempts = results.attempts
    breakdowns = {
        f"by_{name}": {label: asdict(measure(group)) for label, group in group_by(attempts, of).items()}
        for name, of in BREAKDOWNS.items()
    }
    usage = Usage.total(attempt.usage for attempt in attempts)
    return {
        "format_version": REPORT_VERSION,
        "created_at": min(run.manifest.created_at for run in results.runs).isoformat(),
        "sdk_version": results.runs[0].manifest.sdk_version,
        "model": results.model,
        "self_check": results.self_check,
        "judge": results.conditions.judge,
        "toolset": results.conditions.toolset,
        "total": len(attempts) + results.unfinished,
        "unfinished": results.unfinished,
        **asdict(measure(attempts)),
        "category_scores": {name: m["correctness"] for name, m in breakdowns["by_category"].items()},
        **breakdowns,
        "tokens": usage.model_dump(exclude={"cost_usd"}),
        "cost_usd": usage.cost_usd,
        "warnings": list(results.warnings),
        "failures": [
            {"test_name": a.test_name, "category": a.category, "failure_message": failure_text(a)}
            for a in attempts
            if a.status == "failed"
        ],
    }


def attempt_row(attempt: Attempt) -> dict[str, Any]:
    metrics = asdict(measure([attempt]))
    names = ("correctness", "step_ratio", "tool_call_ratio", "latency_ratio", "solve_rate")
    return attempt.model_dump(mode="json") | {name: metrics[name] for name in names}
