import asyncio
from dataclasses import replace

import pytest

from pytest_contextbench.analysis.calibration import calibrate
from pytest_contextbench.analysis.calibration_trials import gather
from pytest_contextbench.errors import UserError
from pytest_contextbench.grading.regrading import regrade
from pytest_contextbench.grading.rules import RulesJudge
from pytest_contextbench.records.manifest import SuiteInfo
from pytest_contextbench.records.saved_run import read_run
from tests.saved_runs import MODEL, attempt, attempts, run_of, save_run

SMALL = "openai:small"


def calibrated(*runs, size=None, suite=None):
    return calibrate(gather(runs, suite), size)


def rates(found, model=MODEL):
    return [(task.models[model].pass_rate, task.models[model].n) for task in found.tasks.values()]


def warned(found, text):
    return any(text in warning for warning in found.warnings)


def test_tiers_follow_the_mean_pass_rate_at_their_bounds():
    found = calibrated(run_of(attempts("PPPPPF", "PPPPFF", "PPPFFH", "PPFFFF", "PFFFFF")))
    assert [(task.pass_rate, task.tier) for task in found.tasks.values()] == [
        (1.0, "easy"),
        (0.8, "easy"),
        (0.6, "medium"),
        (0.4, "medium"),
        (0.2, "hard"),
        (0.0, "hard"),
    ]
    assert [task.source_difficulty for task in found.tasks.values()] == ["easy", "medium", "hard"] * 2
    assert (found.models[MODEL].score, found.models[MODEL].n, found.warnings) == (0.5, 30, [])


def test_models_weigh_the_same_and_only_what_all_always_fail_is_flagged():
    found = calibrated(run_of(attempts(*["PFF"] * 8) + attempts("FFF", "FPF", model=SMALL)))
    assert [task.pass_rate for task in found.tasks.values()] == [0.5, 0.25, 0.0]
    assert rates(found, SMALL) == [(0.0, 2), (0.5, 2), (0.0, 2)]
    assert found.always_failed == ["cb-lockers-2"]


def test_variants_of_one_model_are_calibrated_by_name_and_a_scripted_one_is_left_out():
    specs = {"high": MODEL, "low": MODEL, "smoke": "reference"}
    found = calibrated(run_of([attempt(model=name, model_spec=spec) for name, spec in specs.items()]))
    assert list(found.models) == ["high", "low"]
    assert warned(found, "self-checks, not models (smoke)")


def test_another_run_is_more_trials_but_a_copy_is_not():
    first, second = run_of(attempts("PF")), run_of(attempts("FF", "PF"))
    found = calibrated(first, second)
    assert (rates(found), found.warnings) == ([(0.6667, 3), (0.0, 3)], [])

    again = calibrated(first, second, first)
    assert rates(again) == rates(found)
    assert warned(again, "2 attempts are copies")


def regraded(run, output):
    asyncio.run(regrade(run, RulesJudge(), output, resume=False, explain=lambda attempt: None))
    return read_run(output)


def test_a_regrade_is_neither_more_trials_nor_another_model(tmp_path):
    first = save_run(tmp_path / "first", attempts("PFPF"))
    by_rules = regraded(first, tmp_path / "rules")
    with pytest.raises(UserError, match="the same answers, graded twice"):
        calibrated(first, by_rules)

    found = calibrated(by_rules, regraded(by_rules, tmp_path / "again"), size=2)
    assert (found.models[MODEL].n, found.subset.models[MODEL].held_out_error) == (4, None)
    assert warned(found, "4 attempts are copies")


def test_what_happened_to_another_suite_changes_nothing():
    first = run_of(attempts("PF") + attempts("P", suite="other"))
    second = run_of(attempts("FF"), unstarted=attempts("P", suite="other"), path="second")
    second.manifest.suites["other"] = SuiteInfo(digest="edited")

    found = calibrated(first, second, suite="lockers")

    assert (list(found.models), found.warnings) == ([MODEL], [])
    assert rates(found) == [(0.5, 2), (0.0, 2)]


def test_errors_are_never_failures():
    found = calibrated(run_of(attempts("PEEP", "EZFP", "ZUFP") + attempts("PPPS", "PPPS", model=SMALL)))
    assert list(found.tasks) == ["cb-lockers-0", "cb-lockers-2"]
    assert rates(found) == [(1.0, 1), (0.0, 2)]
    assert found.always_failed == []
    assert warned(found, "6 attempts are errors or ungraded")
    assert warned(found, "2 of 4 tasks are left out, such as cb-lockers-1")
    assert warned(found, "1 of 2 tasks have one trial")


def test_self_checks_count_only_by_themselves_and_are_named():
    scripted = run_of(attempts("PP", "PP", model="reference"), toolset="shell")
    found = calibrated(run_of(attempts("PF", "PF")), scripted)
    assert (list(found.models), found.self_check, found.always_failed) == ([MODEL], False, ["cb-lockers-1"])
    assert warned(found, "(reference): left out")

    alone = calibrated(scripted)
    assert alone.self_check
    assert warned(alone, "say nothing about any model")


def test_other_settings_are_another_model_and_a_missing_shard_is_named():
    found = calibrated(
        run_of(attempts("P"), path="a", shard=(1, 2)), run_of(attempts("F", judge="rules"), path="b")
    )
    assert {name: each.score for name, each in found.models.items()} == {f"{MODEL} (a)": 1, f"{MODEL} (b)": 0}
    assert warned(found, "different judges")
    assert warned(found, "shard 2/2 is missing")


def test_one_suite_is_calibrated():
    run = run_of([*attempts("P"), *attempts("F", suite="other"), attempt(suite="python", expected=None)])
    with pytest.raises(UserError, match=r"--suite: lockers, other$"):
        calibrated(run)
    assert rates(calibrated(run, suite="other")) == [(0.0, 1)]


@pytest.mark.parametrize(
    ("runs", "size", "message"),
    [
        ([run_of(attempts("P")), run_of(attempts("P", model=SMALL), toolset="shell")], None, "in toolset"),
        ([run_of(attempts("P")), run_of(attempts("P", model=SMALL), digest="d2")], None, "lockers changed"),
        ([run_of(attempts("EE"))], None, "no task has a scored trial"),
        ([run_of(attempts("SS"))], None, "no task has a scored trial"),
        ([run_of(attempts("P", expected=None))], None, "Python evals are not calibrated"),
        ([run_of(attempts("PP"))], 3, "give 1 to 2"),
        ([run_of(attempts("PP"))], 0, "give 1 to 2"),
    ],
)
def test_refusals(runs, size, message):
    with pytest.raises(UserError, match=message):
        calibrated(*runs, size=size)


def test_a_subset_keeps_the_flags_of_all_tasks_and_needs_two_trials_for_a_held_out_error():
    found = calibrated(run_of(attempts("PPPFFF")), size=2)
    assert (len(found.tasks), found.measured_tasks, len(found.always_failed)) == (2, 6, 3)
    assert found.subset.models[MODEL].model_dump() == {
        "score": 0.5,
        "error": 0.0,
        "held_out_error": None,
        "held_out_worst": None,
    }
    assert found.subset.question_types["lookup"].model_dump() == {"all": 3, "subset": 1}
    assert warned(found, "held-out error is not measured")


def test_the_order_of_the_runs_changes_nothing():
    runs = [
        run_of(attempts("PFPPFP")),
        run_of(attempts("PPFPFF")),
        run_of(attempts("FPFPPF", "PPFFFF", model=SMALL)),
    ]
    reordered = [replace(run, attempts=dict(reversed(run.attempts.items()))) for run in reversed(runs)]
    assert calibrated(*runs, size=3).model_dump_json() == calibrated(*reordered, size=3).model_dump_json()
