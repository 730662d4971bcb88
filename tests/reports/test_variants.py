"""Every report names a variant, and gives its model and where it ran."""

from datetime import UTC, datetime

import pytest

from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.reports.csv_report import report_csv
from pytest_contextbench.reports.html import report_html
from pytest_contextbench.reports.json_report import attempt_rows, report_object
from pytest_contextbench.reports.markdown import report_markdown
from pytest_contextbench.reports.text import summary_text
from tests.saved_runs import MODEL, attempts, invocation, run_of

TERSE = attempts("PF", model="terse", model_spec=MODEL)
SMOKE = attempts("PP", model="smoke", model_spec="reference")
MERGED = merge([run_of(attempts("PP") + TERSE + SMOKE)])


@pytest.mark.parametrize(
    ("report", "shown"),
    [
        (summary_text, f"terse ({MODEL}): 50.0% correct"),
        (summary_text, "smoke (reference, self-check, not a model's score): 100.0% correct"),
        (report_markdown, f"| `terse` (`{MODEL}`) | 50.0%"),
        (report_html, f'terse <span class="muted">({MODEL})</span>'),
        (report_csv, ",warnings,model_spec,"),
        (report_csv, ",reference,unknown,"),
    ],
)
def test_a_variants_model_is_beside_its_name(report, shown):
    assert shown in report(MERGED)


def test_a_variant_of_a_scripted_model_is_a_self_check():
    reports = [report_object(results) for results in MERGED]

    assert [(each["model"], each["model_spec"], each["self_check"]) for each in reports] == [
        (MODEL, MODEL, False),
        ("terse", MODEL, False),
        ("smoke", "reference", True),
    ]
    assert [row["self_check"] for row in attempt_rows(MERGED[2])] == [True, True]
    assert "smoke" not in summary_text(MERGED).partition("Choice")[2]


@pytest.mark.parametrize(
    ("shards", "expected"),
    [
        ([[invocation("abc")], [invocation("abc")]], ("abc", False, 8)),
        ([[invocation("abc"), invocation("def", dirty=True)]], (None, None, 8)),
        ([[invocation("abc")], [invocation("abc", 2)]], ("abc", False, None)),
        ([[invocation(None, dirty=None)]], (None, None, 8)),
        ([[], [invocation("abc")]], (None, None, None)),
        # A format 1 run, resumed after its attempts were made.
        ([[invocation("abc", started_at=datetime.max.replace(tzinfo=UTC))]], (None, None, None)),
    ],
)
def test_the_commit_and_concurrency_are_given_only_where_all_agree(shards, expected):
    (results,) = merge([run_of([TERSE[n]], invocations=each) for n, each in enumerate(shards)])

    report = report_object(results)

    assert (report["git_commit"], report["git_dirty"], report["concurrency"]) == expected
