"""Against scipy and against enumeration. test_coverage.py checks the same functions by simulation."""

from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pytest_contextbench.analysis.statistics import (
    Outcomes,
    macro_average,
    paired_difference,
    paired_ratio,
    pass_all_k,
    pass_at_k,
    proportion,
)

PASS, FAIL = Outcomes(1, 1), Outcomes(0, 1)
outcomes = st.integers(1, 6).flatmap(lambda n: st.builds(Outcomes, st.integers(0, n), st.just(n)))
quick = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def single_trials(won, lost, tied):
    return [(FAIL, PASS)] * won + [(PASS, FAIL)] * lost + [(PASS, PASS)] * tied


@pytest.mark.parametrize(("passes", "cases"), [(0, 1), (1, 1), (0, 10), (10, 10), (3, 7), (92, 100)])
def test_with_one_trial_the_interval_is_wilsons(passes, cases):
    expected = stats.binomtest(passes, cases).proportion_ci(method="wilson")

    found = proportion([PASS] * passes + [FAIL] * (cases - passes))

    assert found.value == passes / cases
    assert found.interval == pytest.approx(tuple(expected))


@pytest.mark.parametrize("passes", [0, 15, 20])
def test_trials_that_always_agree_narrow_nothing(passes):
    once = proportion([PASS] * passes + [FAIL] * (20 - passes))
    repeated = proportion([Outcomes(10, 10)] * passes + [Outcomes(0, 10)] * (20 - passes))

    assert repeated.interval == pytest.approx(once.interval)


def test_on_many_cases_the_interval_is_the_cluster_robust_one():
    cases = [Outcomes(number % 5, 4) for number in range(2000)]
    error = stats.sem([case.share for case in cases])

    low, high = proportion(cases).interval

    assert (high - low) / 2 == pytest.approx(1.96 * error, rel=0.01)


def test_one_failure_in_many_trials_earns_little_more_confidence_than_none():
    perfect = proportion([Outcomes(10, 10)] * 30).interval
    nearly = proportion([Outcomes(10, 10)] * 29 + [Outcomes(9, 10)]).interval
    mirrored = proportion([Outcomes(0, 10)] * 29 + [Outcomes(1, 10)]).interval

    assert nearly.low == pytest.approx(perfect.low, abs=0.025)
    assert mirrored.high == pytest.approx(1 - nearly.low)


def test_many_trials_of_one_case_say_little_about_other_cases():
    low, high = proportion([Outcomes(50, 100)]).interval

    assert high - low > 0.8


@quick
@given(st.lists(outcomes, min_size=1, max_size=30))
def test_an_interval_holds_its_estimate_and_has_width(cases):
    for found in (proportion(cases), pass_at_k(cases, 1), macro_average([cases, cases[:1]])):
        assert 0 <= found.interval.low <= found.value <= found.interval.high <= 1
        assert found.interval.high - found.interval.low > 0.01


def test_the_macro_average_weighs_groups_alike():
    found = macro_average([[PASS] * 90 + [FAIL] * 10, [PASS, FAIL]])

    assert found.value == pytest.approx(0.7)
    assert found.interval.high - found.interval.low > 0.4  # Half of it rests on two cases.


@pytest.mark.parametrize("k", [1, 2, 5])
def test_pass_at_k_and_pass_all_k_are_means_over_every_choice_of_k_trials(k):
    cases = [Outcomes(passes, 5) for passes in (0, 1, 2, 2, 4, 5)]
    choices = [chosen for passes, n in cases for chosen in combinations([1] * passes + [0] * (n - passes), k)]

    assert pass_at_k(cases, k).value == pytest.approx(fmean(map(any, choices)))
    assert pass_all_k(cases, k).value == pytest.approx(fmean(map(all, choices)))


def test_pass_at_k_and_pass_all_k_are_unbiased():
    chances = {Outcomes(passes, 6): stats.binom.pmf(passes, 6, 0.3) for passes in range(7)}

    assert sum(p * pass_at_k([case], 3).value for case, p in chances.items()) == pytest.approx(1 - 0.7**3)
    assert sum(p * pass_all_k([case], 3).value for case, p in chances.items()) == pytest.approx(0.3**3)


def test_a_case_with_fewer_than_k_trials_is_left_out():
    found = pass_all_k([Outcomes(3, 3), Outcomes(0, 2)], 3)

    assert (found.value, found.cases) == (1.0, 1)


@pytest.mark.parametrize("tied", [0, 80])
def test_with_one_trial_the_p_value_is_mcnemars_exact_one(tied):
    for won in range(12):
        for lost in range(1, 24):
            found = paired_difference(single_trials(won, lost, tied))

            assert found.p_value == pytest.approx(stats.binomtest(won, won + lost).pvalue)
            assert (found.won, found.lost, found.tied) == (won, lost, tied)


def test_on_thousands_of_changed_cases_the_approximate_p_value_is_close():
    found = paired_difference(single_trials(2000, 2130, 0))

    assert found.p_value == pytest.approx(stats.binomtest(2000, 4130).pvalue, rel=0.001)


def test_with_trials_the_p_value_is_that_of_a_permutation_test():
    base, new = [3, 3, 2, 3, 1, 3, 2, 0, 3, 2], [1, 0, 2, 2, 2, 0, 0, 1, 1, 0]
    expected = stats.permutation_test((base, new), lambda a, b: sum(b) - sum(a), permutation_type="samples")

    found = paired_difference([(Outcomes(a, 3), Outcomes(b, 3)) for a, b in zip(base, new, strict=True)])

    assert found.p_value == pytest.approx(expected.pvalue)
    assert found.value == pytest.approx(-13 / 30)


@quick
@given(st.lists(st.tuples(outcomes, outcomes), min_size=1, max_size=8), st.integers(1, 6))
def test_the_interval_and_the_p_value_agree_and_swapping_sides_mirrors_them(pairs, copies):
    found = paired_difference(pairs * copies)
    mirrored = paired_difference([(new, base) for base, new in pairs * copies])

    low, high = found.interval
    assert -1 <= low <= found.value <= high <= 1
    assert found.significant == (not low <= 0 <= high)
    assert (mirrored.p_value, mirrored.interval) == (found.p_value, (-high, -low))


def test_equal_results_still_leave_room_for_a_difference():
    found = paired_difference(single_trials(0, 0, 100))

    assert (found.value, found.p_value) == (0, 1)
    assert found.interval == pytest.approx((-0.027, 0.027), abs=0.001)
    # It takes six lost cases to be significant.
    assert 0.8 <= stats.binom.sf(5, 100, found.smallest_detectable) <= 0.95


def test_five_cases_can_detect_nothing():
    five, six = (paired_difference(single_trials(0, lost, 0)) for lost in (5, 6))

    assert (five.significant, five.smallest_detectable) == (False, None)
    assert (six.significant, six.smallest_detectable) == (True, 1.0)


def test_against_a_constant_base_the_ratio_has_students_standard_error():
    new = [3, 4, 4, 5, 7, 9]
    relative = stats.t.ppf(0.975, 5) * stats.sem(new) / fmean(new)

    found = paired_ratio([(2, each) for each in new])

    assert found.value == pytest.approx(fmean(new) / 2)
    assert found.interval.high / found.value == pytest.approx(2.718282**relative, rel=0.001)


@pytest.mark.parametrize("pairs", [[(1, 2)] * 5, [(0, 2)] * 9, [(2, 0)] * 9])
def test_there_is_no_ratio_on_few_cases_or_a_total_of_zero(pairs):
    assert paired_ratio(pairs) is None


def test_rounding_noise_is_not_a_change():
    assert paired_ratio([(0.1 + 0.2, 0.3)] * 50).interval == (1, 1)
