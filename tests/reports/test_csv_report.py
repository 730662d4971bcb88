import csv
import io

import pytest

from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.records.attempt import Cause
from pytest_contextbench.reports.csv_report import report_csv
from tests.saved_runs import attempt, attempts, run_of, usage


def rows_of(records, **options):
    text = report_csv(merge([run_of(records, **options)]))
    return list(csv.DictReader(io.StringIO(text.encode().decode("utf-8-sig"), newline="")))


def test_a_row_holds_the_verdict_the_work_and_the_cause():
    cause = Cause(name="other_finalist", summary="It is the runner-up.")
    passed, failed, error = rows_of([attempt(0), attempt(1, "F", cause=cause), attempt(2, "E")])
    names = ("case_id", "status", "score", "steps", "ideal_steps", "step_ratio", "cost_usd", "cause")
    assert [passed[name] for name in names] == ["cb-lockers-0", "passed", "1.0", "6", "4", "1.5", "0.101", ""]
    assert (failed["cause"], failed["cause_summary"]) == ("other_finalist", "It is the runner-up.")
    assert (error["status"], error["score"], error["correctness"]) == ("error", "", "")


def test_a_row_says_what_could_mislead():
    (row,) = rows_of([attempt(model="reference", agent_usage=usage(None))], shard=(1, 2), toolset="shell")
    assert (row["self_check"], row["toolset"], row["cost_usd"]) == ("True", "shell", "unknown")
    assert row["warnings"] == "shard 2/2 is missing"


@pytest.mark.parametrize(
    ("answer", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1 555", "'+1 555"),
        ("-2+3", "'-2+3"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("  =1", "'  =1"),
        ("\t=1", "\t'=1"),
        ("\r=1", "\\r=1"),
        ("＝1", "'＝1"),
        ("a;=1\n=2", "a;'=1\n'=2"),
        ("-12.5", "-12.5"),
        ('Zoë, "Z"\nsecond = line', 'Zoë, "Z"\nsecond = line'),
    ],
)
def test_text_is_never_a_formula(answer, cell):
    (row,) = rows_of([attempt(answer=answer, rationale=answer, case_id=answer)])
    assert row["answer"] == row["rationale"] == row["case_id"] == cell


def test_excel_can_open_it():
    assert report_csv(merge([run_of(attempts("P"))])).startswith("\ufeffid,model,")
    (row,) = rows_of([attempt(answer="😀" * 50_000)])
    assert len(row["answer"].encode("utf-16-le")) // 2 <= 32_767
    assert row["answer"].endswith("[shortened]")
