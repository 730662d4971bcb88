"""The amount read, in every report."""

import csv
import io

import pytest

from pytest_contextbench.analysis.comparison import compare
from pytest_contextbench.analysis.metrics import measure
from pytest_contextbench.analysis.scorecard import scorecard
from pytest_contextbench.records.trajectory import Step, ToolCall, Trajectory, Turn
from pytest_contextbench.reports.attempt_text import attempt_text
from pytest_contextbench.reports.comparison_text import comparison_text
from pytest_contextbench.reports.csv_report import report_csv
from pytest_contextbench.reports.html import report_html
from pytest_contextbench.reports.json_report import attempt_rows, report_object
from pytest_contextbench.reports.markdown import report_markdown
from pytest_contextbench.reports.text import summary_text
from tests.saved_runs import attempt, attempts, results_of

READ = {"read_chars": 27_000, "ideal_read_chars": 90_000}


def test_what_subagents_read_counts_and_a_call_that_never_returned_does_not():
    inner = Step(tool_calls=[ToolCall(name="grep", result="é" * 100)])
    calls = [ToolCall(name="task", result="Ada", steps=[inner]), ToolCall(name="ls")]
    work = Trajectory(turns=[Turn(prompt="Who?", steps=[Step(tool_calls=calls)])])
    assert attempt().with_work(work, 1.0).read_chars == 103


def test_the_ratio_is_of_sums_over_the_attempts_that_know_both_amounts():
    records = [
        attempt(0, read_chars=100, ideal_read_chars=400),
        attempt(1, "F", read_chars=0, ideal_read_chars=600),
        attempt(2, ideal_read_chars=5000),
        attempt(3, read_chars=5000),
        attempt(4, "E", read_chars=5000, ideal_read_chars=1),
    ]
    metrics = measure(records)

    assert (metrics.read_ratio, metrics.passed_read_ratio) == (0.1, 0.25)
    assert scorecard(results_of(records)).notes[0].startswith("the read ratio covers 2 of 4 scored attempts")


@pytest.mark.parametrize(
    ("report", "shown"),
    [
        (summary_text, "1.50   1.25   0.30     1.75"),
        (report_markdown, "| 1.50 | 1.25 | 0.30 | 1.75 |"),
        (report_html, '<td data-label="Read ratio">0.30'),
    ],
)
def test_it_stands_beside_the_other_ratios(report, shown):
    assert shown in report([results_of(attempts("PF", **READ))])


def test_the_longest_question_type_still_fits_beside_it():
    records = attempts("PP", question_type="multi_entity_comparison", **READ) + attempts("PP", first=2)
    assert "multi_entity_comparison     2/2" in summary_text([results_of(records)])


def test_rows_have_it_and_an_unknown_amount_is_never_zero():
    results = results_of([attempt(0, **READ), attempt(1)])
    cells = csv.DictReader(io.StringIO(report_csv([results])))

    assert report_object(results)["read_ratio"] == 0.3
    assert [(r["read_chars"], r["read_ratio"]) for r in attempt_rows(results)] == [(27000, 0.3), (None, None)]
    assert [(r["read_chars"], r["read_ratio"]) for r in cells] == [("27000", "0.3"), ("unknown", "")]


def test_show_and_compare_give_the_amounts():
    base, new = (results_of(attempts("PPPPPP", read_chars=count)) for count in (27_000, 54_000))

    assert "27,000 characters of tool results (ideal 90,000)" in attempt_text(attempt(**READ), None)
    assert "characters read 27,000 54,000 +100.0%" in " ".join(comparison_text(compare(base, new)).split())
