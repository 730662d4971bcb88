"""Ideals that different rules chose are neither pooled nor compared."""

import pytest

from pytest_contextbench.analysis.choice import choose
from pytest_contextbench.analysis.comparison import compare
from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.analysis.metrics import IDEAL_METRICS
from pytest_contextbench.records.saved_run import read_run
from pytest_contextbench.reports.json_report import attempt_rows, report_object
from tests.harness import ROOT
from tests.saved_runs import attempt, attempts, results_of, run_of, save_run

OLD = {"ideal_rule": "unlimited_reading"}
NEW = {"ideal_rule": "within_100k", "ideal_steps": 6, "read_chars": 10, "ideal_read_chars": 20}


@pytest.mark.parametrize("name", ["run-v1", "run-v2"])
def test_an_earlier_release_recorded_no_amount_read(name):
    saved = read_run(ROOT / "tests" / "samples" / name).attempts.values()
    assert {(a.read_chars, a.ideal_read_chars, a.ideal_rule) for a in saved} == {(None, None, None)}


def test_a_saved_ideal_that_was_measured_by_no_named_rule_had_unlimited_reading(tmp_path):
    records = [attempt(0), attempt(1, ideal_source="stated"), attempt(2, **NEW)]
    saved = save_run(tmp_path / "run", records).attempts.values()
    assert [each.ideal_rule for each in saved] == ["unlimited_reading", None, "within_100k"]


@pytest.mark.parametrize("sharded", [False, True])
def test_a_resumed_run_or_shards_under_two_rules_give_no_pooled_ratio(sharded):
    old, new = attempts("PF", **OLD), attempts("P", first=2, suite="newer", **NEW)
    runs = [run_of(old, shard=(1, 2)), run_of(new, shard=(2, 2))] if sharded else [run_of(old + new)]
    (results,) = merge(runs)
    report = report_object(results)

    assert {report[name] for name in IDEAL_METRICS} | {report["passed_step_ratio"]} == {None}
    assert (report["passed"], report["ideal_rules"]) == (2, {"unlimited_reading": 2, "within_100k": 1})
    assert "different rules (2 by unlimited_reading, 1 by within_100k)" in report["warnings"][0]
    assert report["notes"] == []
    assert [each["step_ratio"] for each in report["by_suite"].values()] == [1.5, 1.0]
    assert [row["step_ratio"] for row in attempt_rows(results)] == [1.5, 1.5, 1.0]


def test_stated_ideals_and_errors_do_not_count_as_a_second_rule():
    stated = attempts("P", first=1, ideal_source="stated")
    results = results_of(attempts("P", **NEW) + stated + attempts("E", first=2, **OLD))
    assert (report_object(results)["step_ratio"], results.warnings) == (1.2, ())


@pytest.mark.parametrize(("base", "alike"), [(OLD, False), (NEW, True)])
def test_compare_leaves_out_only_what_rests_on_the_ideal(base, alike):
    found = compare(results_of(attempts("PPPPPP", **base)), results_of(attempts("PPPPPP", **NEW)))

    assert found.paired.efficiency["steps"].ratio.value == 1
    assert ("solve rate" in found.paired.efficiency) is alike
    assert any("different rules" in warning for warning in found.warnings) is not alike


def test_a_longer_ideal_does_not_make_a_model_the_choice():
    merged = merge([run_of(attempts("P" * 60, model="a", **OLD) + attempts("P" * 60, model="b", **NEW))])
    (choice,) = choose(merged)

    assert [(each.label, each.dominated_by) for each in choice.candidates] == [("a", ()), ("b", ())]
    assert "solve rate is not compared" in choice.warnings[0]
    assert "cannot be compared with those of b" in merged[0].warnings[0]
    assert "cannot be compared with those of a" in merged[1].warnings[0]
