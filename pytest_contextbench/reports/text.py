"""The summary as the terminal shows it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pytest_contextbench.reports.json_report import BREAKDOWNS
from pytest_contextbench.reports.plain import inert
from pytest_contextbench.results.attempt import Attempt
from pytest_contextbench.results.merging import ModelResults
from pytest_contextbench.results.metrics import group_by, measure


def summary_text(merged: Sequence[ModelResults]) -> str:
    lines = []
    for results in merged:
        label = " (self-check, not a model's score)" if results.self_check else ""
        lines += [f"{results.label}{label}, judge {results.conditions.judge}", _row("all", results.attempts)]
        for name, of in BREAKDOWNS.items():
            lines += [_row(f"{name} {key}", group) for key, group in group_by(results.attempts, of).items()]
        lines += [f"warning: {warning}" for warning in results.warnings]
    return inert("\n".join(lines))


def _row(label: str, attempts: Iterable[Attempt]) -> str:
    m = measure(attempts)
    figures = (m.correctness, m.step_ratio, m.tool_call_ratio, m.latency_ratio, m.solve_rate)
    shown = " ".join("     -" if figure is None else f"{figure:6.2f}" for figure in figures)
    return f"  {label:<40} {m.passed:>4} passed {m.failed:>4} failed {m.errors:>4} errors {shown}"
