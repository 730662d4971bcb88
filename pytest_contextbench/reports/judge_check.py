"""What `check-judge` found, as text or as data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pytest_contextbench.analysis.statistics import Estimate, Interval
from pytest_contextbench.grading.checking import ErrorRate, LabelledAnswer, error_rate
from pytest_contextbench.plain import one_line
from pytest_contextbench.records.spend import dollars
from pytest_contextbench.records.trajectory import Usage
from pytest_contextbench.reports.figures import NO_FIGURE, counted, with_interval
from pytest_contextbench.reports.terminal import paragraph, table

_EXAMPLES = 8


def check_text(answers: Sequence[LabelledAnswer], paid: Usage) -> str:
    rows = [["", "misjudged", "rate (95% interval)"]]
    for title, is_right in (
        ("Wrong answers passed", False),
        ("Right answers failed", True),
    ):
        group = [answer for answer in answers if answer.is_right == is_right]
        rows.append(_row(title, error_rate(group)))
        rows += [_row(f"  {kind}", rate) for kind, rate in _by_kind(group).items()]
    lines = table(rows)
    overall = error_rate(answers)
    # On made-up answers, agreement would only reflect how many of each kind were made.
    if (agreement := _agreement(overall)) and not _by_kind(answers):
        lines += ["", f"Agreement: {with_interval(agreement)} on {counted(overall.judged, 'answer')}"]
    misjudged = [answer for answer in answers if answer.misjudged]
    for answer in _examples(misjudged):
        attempt = answer.attempt
        origin = answer.kind or f"{attempt.model}, trial {attempt.trial}"
        lines += [
            "",
            *paragraph(f"False {'fail' if answer.is_right else 'pass'}: {attempt.case_id} [{origin}]"),
        ]
        texts = {"Key": attempt.expected, "Answer": attempt.answer, "Judge": attempt.rationale}
        lines += [f"  {name + ':':<8}{one_line(text, 90)}" for name, text in texts.items() if text]
    if (hidden := len(misjudged) - len(_examples(misjudged))) > 0:
        lines += ["", f"--json lists {hidden} more."]
    if paid != Usage():
        lines += ["", grading_cost(paid)]
    return "\n".join(lines)


def grading_cost(paid: Usage) -> str:
    cost = "an unknown amount; see --price" if paid.cost_usd is None else dollars(paid.cost_usd)
    incomplete = (
        ". That is incomplete: calls that timed out may have been billed" if paid.unmetered_calls else ""
    )
    return f"Grading cost {cost}{incomplete}"


def check_data(answers: Sequence[LabelledAnswer], paid: Usage) -> dict[str, Any]:
    shown = {"model", "suite", "case_id", "trial", "expected", "answer", "score", "rationale"}
    return {
        "false_pass": _rate_data(error_rate(answer for answer in answers if not answer.is_right)),
        "false_fail": _rate_data(error_rate(answer for answer in answers if answer.is_right)),
        "agreement": _estimate_data(_agreement(error_rate(answers))),
        "kinds": {kind: _rate_data(rate) for kind, rate in _by_kind(answers).items()},
        "ungraded": sum(not answer.judged for answer in answers),
        "usage": paid.model_dump(),
        "misjudged": [
            {"is_right": answer.is_right, "kind": answer.kind, **answer.attempt.model_dump(include=shown)}
            for answer in answers
            if answer.misjudged
        ],
    }


def _by_kind(answers: Sequence[LabelledAnswer]) -> dict[str, ErrorRate]:
    kinds = sorted({answer.kind for answer in answers if answer.kind})
    return {kind: error_rate(answer for answer in answers if answer.kind == kind) for kind in kinds}


def _examples(misjudged: list[LabelledAnswer]) -> list[LabelledAnswer]:
    """False passes first, and one of each kind."""
    distinct = {answer.kind or answer.attempt.id: answer for answer in misjudged}
    return sorted(distinct.values(), key=lambda answer: answer.is_right)[:_EXAMPLES]


def _agreement(errors: ErrorRate) -> Estimate | None:
    if (rate := errors.estimate) is None:
        return None
    return Estimate(1 - rate.value, Interval(1 - rate.interval.high, 1 - rate.interval.low), rate.cases)


def _row(title: str, rate: ErrorRate) -> list[str]:
    return [
        title,
        f"{rate.misjudged} of {rate.judged}",
        with_interval(rate.estimate) if rate.estimate else NO_FIGURE,
    ]


def _rate_data(rate: ErrorRate) -> dict[str, Any]:
    return {"misjudged": rate.misjudged, "judged": rate.judged, **_estimate_data(rate.estimate)}


def _estimate_data(estimate: Estimate | None) -> dict[str, Any]:
    return {"rate": estimate and estimate.value, "interval": estimate and list(estimate.interval)}
