import pytest

from pytest_contextbench.analysis.comparison import compare
from tests.saved_runs import attempt, attempts, results_of, usage

GOOD = "P" * 40


def compared(base, new, **options):
    return compare(results_of(attempts(base)), results_of(attempts(new), **options))


@pytest.mark.parametrize(
    ("base", "new", "conclusion"),
    [
        (GOOD, GOOD, "no detectable difference"),
        (GOOD, "P" * 35 + "F" * 5, "no detectable difference"),
        (GOOD, "P" * 34 + "F" * 6, "worse"),
        ("P" * 34 + "F" * 6, GOOD, "better"),
        (GOOD, "P" * 36 + "E" * 4, "no detectable difference"),
        (GOOD, "P" * 35 + "E" * 5, "too little to judge"),
        (GOOD, "P" * 30 + "U" * 10, "too little to judge"),
        (GOOD, "P" * 30 + "S" * 10, "too little to judge"),
        (GOOD, "P" * 30 + "Z" * 10, "too little to judge"),
        (GOOD, "P" * 30, "too little to judge"),
        (GOOD, "E" * 40, "too little to judge"),
        ("P" * 30 + "E" * 10, GOOD, "too little to judge"),
        ("P" * 30 + "U" * 10, "P" * 30, "too little to judge"),
        ("F" * 10 + "P" * 30, "P" * 10 + "E" * 30, "too little to judge"),
        ("PPPPP", "FFFFF", "too little to judge"),
        (GOOD, "F" * 10 + "E" * 30, "worse"),
        ("P" * 20, GOOD, "no detectable difference"),
        ("P" * 20 + "S" * 20, "P" * 20 + "S" * 20, "no detectable difference"),
    ],
)
def test_conclusions(base, new, conclusion):
    assert compared(base, new).conclusion == conclusion


def test_a_base_that_lost_a_shard_is_too_little():
    half = results_of(attempts("P" * 20), shard=(1, 2))

    comparison = compare(half, results_of(attempts(GOOD)))

    assert comparison.conclusion == "too little to judge"
    assert "base: shard 2/2 is missing" in comparison.warnings


def test_only_cases_with_a_score_in_both_are_paired():
    comparison = compared("PFPPFFEP", "FPPFEZP")

    paired = comparison.paired
    assert (paired.base.cases, paired.base.value, paired.new.value, paired.difference.value) == (
        4,
        0.75,
        0.5,
        -0.25,
    )
    assert [[key.case_id[-1] for key in keys] for keys in (paired.won, paired.lost)] == [["1"], ["0", "3"]]
    assert comparison.warnings == (
        "the cases differ: only the 4 of 8 that every side scored are compared",
        "base has attempts with no score, which are left out (errors: 1)",
        "new has attempts with no score, which are left out (errors: 1, judge errors scored as zero: 1)",
    )


def test_trials_are_not_taken_for_more_cases():
    base, new = (results_of(attempts(*[letters] * 10)) for letters in ("P" * 10, "P" * 8 + "FF"))

    assert compare(base, new).paired.difference.p_value == 0.5


def test_the_same_id_in_another_suite_is_another_case():
    assert compare(results_of(attempts(GOOD)), results_of(attempts(GOOD, suite="other"))).paired is None


def test_in_an_edited_suite_only_unchanged_questions_are_paired():
    edited = [*attempts("PP"), attempt(2, "F", question="Who paid?"), attempt(3, "F", expected="owner-9")]

    comparison = compare(results_of(attempts("PPPP")), results_of(edited, digest="edited"))

    assert comparison.paired.difference.tied == comparison.paired.base.cases == 2
    assert "suite lockers differs" in comparison.warnings[0]
    assert comparison.warnings[1].endswith("the question or its expected answer differs: 2")


def test_unit_tests_do_not_dilute_a_difference():
    plumbing = attempts(GOOD, suite="plumbing", category="unit_tests")

    comparison = compare(results_of(attempts("P" * 8) + plumbing), results_of(attempts("F" * 8) + plumbing))

    assert (comparison.paired.difference.value, comparison.shortfall) == (-1, None)


def test_another_judge_or_toolset_is_a_warning_and_another_agent_is_the_change():
    comparison = compared(GOOD, GOOD, judge="rules", toolset="shell", agent="app:build")

    assert comparison.settings == ("agent: None against 'app:build'",)
    assert [warning.partition(")")[0] for warning in comparison.warnings] == [
        "the judges differ (gpt-judge, rules",
        "the toolsets differ (files, shell",
    ]


def test_giving_up_early_is_no_gain_on_the_cases_that_both_passed():
    new = attempts("P" * 20) + attempts("F" * 20, first=20, steps=1, agent_usage=usage(None))

    paired = compare(results_of(attempts(GOOD)), results_of(new)).paired

    steps, cost = paired.efficiency["steps"], paired.efficiency["cost"]
    assert (steps.base, steps.new) == (6, 3.5)
    assert steps.ratio.interval.high < 1
    assert (paired.both_passed, paired.efficiency_when_passed["steps"].ratio.value) == (20, 1)
    assert (cost.base, cost.new, cost.ratio) == (0.1, None, None)
