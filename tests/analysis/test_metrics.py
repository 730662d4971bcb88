import pytest

from pytest_contextbench.analysis.metrics import capability_attempts, group_by, measure
from tests.saved_runs import attempt, attempts, usage

NO_IDEAL = {"ideal_steps": None, "ideal_tool_calls": None, "ideal_latency_s": None, "ideal_source": None}


def test_the_five_metrics_of_one_attempt():
    found = measure([attempt()])

    assert (found.correctness, found.step_ratio, found.tool_call_ratio, found.latency_ratio) == (
        1,
        1.5,
        1.25,
        1.75,
    )
    assert found.solve_rate == pytest.approx(4 / 14)


def test_only_passed_and_failed_attempts_enter_a_figure():
    found = measure(attempts("PPHFESU"))

    assert (found.passed, found.failed, found.errors, found.skipped, found.cases) == (2, 2, 1, 1, 4)
    assert (found.correctness, found.mean_score, found.step_ratio) == (0.5, 0.625, 1.5)
    assert found.solve_rate == pytest.approx(2 / 14)
    assert (found.median_duration_s, found.cost_per_attempt_usd) == (14, 0.1)


def test_with_nothing_scored_no_figure_is_zero():
    found = measure(attempts("ES"))

    assert {name for name, value in vars(found).items() if value is not None} == {
        "passed",
        "failed",
        "errors",
        "skipped",
        "cases",
    }


def test_a_ratio_is_a_sum_over_a_sum_of_the_attempts_that_have_an_ideal():
    group = [
        attempt(0, steps=2, ideal_steps=1),
        attempt(1, steps=9, ideal_steps=9),
        attempt(2, steps=50, **NO_IDEAL),
    ]

    assert measure(group).step_ratio == 1.1


def test_calls_made_where_the_ideal_is_none_at_all_count_against_the_group():
    needless = attempt(0, tool_calls=3, ideal_tool_calls=0)

    assert measure([needless]).tool_call_ratio is None
    assert measure([needless, attempt(1)]).tool_call_ratio == 2


def test_giving_up_early_does_not_flatter_the_ratios_of_passed_attempts():
    found = measure([attempt(0), attempt(1, "F", steps=1, tool_calls=0, latency_s=2)])

    assert (found.step_ratio, found.tool_call_ratio, found.latency_ratio) == (0.875, 0.625, 1)
    assert (found.passed_step_ratio, found.passed_tool_call_ratio, found.passed_latency_ratio) == (
        1.5,
        1.25,
        1.75,
    )


def test_one_id_in_two_suites_is_two_cases_but_two_trials_are_one():
    two_suites = measure(attempts("PPF") + attempts("PPF", suite="other"))
    two_trials = measure(attempts("PPF", "PPF"))

    assert (two_suites.cases, two_trials.cases) == (6, 3)
    assert two_suites.correctness_interval.low > two_trials.correctness_interval.low


def test_the_cost_of_an_attempt_has_subagents_and_no_judge_and_may_be_unknown():
    delegating = attempt(0, subagent_usage=usage(0.4), judge_usage=usage(None))

    assert measure([delegating]).cost_per_attempt_usd == 0.5
    assert measure([delegating, attempt(1, agent_usage=usage(None))]).cost_per_attempt_usd is None


def test_unit_tests_are_judged_only_when_nothing_else_ran():
    plumbing, failed = attempts("PP", category="unit_tests"), attempts("F", first=2)

    assert capability_attempts(plumbing + failed) == failed
    assert measure(capability_attempts(plumbing + attempts("S", first=2))).correctness == 1


def test_an_attempt_with_no_label_is_in_no_group():
    group = [attempt(1), attempt(0), attempt(2, question_type=None)]

    assert list(group_by(group, lambda a: a.question_type).items()) == [
        ("lookup", [group[1]]),
        ("negation", [group[0]]),
    ]
