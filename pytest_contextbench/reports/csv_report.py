"""One attempt a row, for a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence

from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.scorecard import cause_of, scorecard
from pytest_contextbench.plain import inert
from pytest_contextbench.reports.json_report import attempt_rows
from pytest_contextbench.reports.leaderboards import capped_warnings, web_link

_COLUMNS = (
    *("id", "model", "label", "self_check", "toolset", "suite", "case_id", "trial"),
    *("category", "tier", "question_type", "difficulty", "status", "score", "correctness"),
    *("reason", "cause", "cause_summary", "question", "expected", "answer", "judge", "rationale", "message"),
    *("key_status", "steps", "ideal_steps", "step_ratio", "tool_calls", "ideal_tool_calls"),
    *("tool_call_ratio", "latency_s", "ideal_latency_s", "latency_ratio", "solve_rate", "ideal_source"),
    *("input_tokens", "output_tokens", "cost_usd", "started_at", "trace_url", "warnings", "model_spec"),
    *("read_chars", "ideal_read_chars", "read_ratio", "ideal_rule"),
)
_MEASURED = ("steps", "tool_calls", "read_chars", "latency_s", "input_tokens", "output_tokens", "cost_usd")
# Without it, Excel reads UTF-8 in the system's code page.
_BOM = "\ufeff"
# Excel holds 32,767 UTF-16 units in a cell, and spills the rest into a row of its own.
_LONGEST_CELL = 16_000
# Where the list separator is a semicolon, a spreadsheet also starts a cell after one, and after a line break.
_FORMULA = re.compile(r'(^|[;\t\n])(?=(?:[^\S\t\n]|")*[=+\-@＝＋－＠])')
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def report_csv(merged: Sequence[ModelResults]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for results in merged:
        card = scorecard(results)
        warnings = " | ".join(capped_warnings(card))
        for attempt, row in zip(results.attempts, attempt_rows(results), strict=True):
            usage = attempt.usage.reported()
            row |= {
                "cause": cause_of(attempt) if attempt.status == "failed" else None,
                "cause_summary": attempt.cause and attempt.cause.summary,
                "input_tokens": usage["input_tokens"],
                "output_tokens": usage["output_tokens"],
                "trace_url": web_link(card.trace_urls.get(attempt.id)),
                "warnings": warnings,
            }
            # A spreadsheet would take an empty cell for 0.
            row |= {name: "unknown" for name in _MEASURED if row[name] is None}
            writer.writerow(_cell(row[name]) for name in _COLUMNS)
    return _BOM + text.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    text = _FORMULA.sub(r"\1'", inert(value))
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]} [shortened]"
