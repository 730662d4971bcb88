from random import Random

import pytest

from pytest_contextbench.analysis.choice import choose
from pytest_contextbench.analysis.merging import merge
from tests.saved_runs import attempts, run_of, usage


def model(name, passes, cost=0.1, latency_s=14.0, rest="F", cases=50, **options):
    verdicts = ("P" * passes).ljust(cases, rest)
    return run_of(
        attempts(verdicts, model=name, agent_usage=usage(cost), latency_s=latency_s), path=name, **options
    )


def choice_of(*runs, bar=None, **options):
    (choice,) = choose(merge(runs), bar, **options)
    return choice


def ranks(choice):
    return [(candidate.results.label, candidate.rank) for candidate in choice.candidates]


def test_a_cheaper_model_is_chosen_once_it_is_shown_to_be_within_the_margin():
    choice = choice_of(
        model("poor", 20, 0.001), model("best", 45, 0.5), model("close", 44), model("weak", 30, 0.01)
    )

    assert ranks(choice) == [("close", 1), ("best", 2), ("weak", None), ("poor", None)]
    assert (choice.cases, choice.warnings) == (50, ())
    assert choice.reason == "It scored 2.0 points below best, at a fifth of the cost"
    assert choice.caveat == "close could really be up to 9 points below best"


def test_too_little_data_leaves_the_most_correct_and_the_cases_asked_for_do_settle_it():
    def on(cases):
        return choice_of(
            model("best", cases, 0.5, cases=cases), model("cheap", cases * 19 // 20, cases=cases)
        )

    few = on(20)

    assert ranks(few) == [("best", 1), ("cheap", None)]
    assert few.candidates[1].undecided
    assert few.reason == "It is the most correct, 5.0 points above cheap"
    assert few.caveat == (
        "cheap runs at a fifth of the cost but may be up to 20 points less correct; "
        "if the scores hold, about 85 more cases would show that cheap is within 10 points"
    )
    assert (on(80).pick.label, on(100).pick.label) == ("best", "cheap")


@pytest.mark.parametrize("options", [{}, {"bar": 0.8}, {"margin": 0.5}])
def test_a_saving_within_the_noise_buys_no_correctness(options):
    choice = choice_of(model("low", 31, 0.099, 13.5, cases=36), model("high", 35, cases=36), **options)

    assert choice.pick.label == "high"
    assert choice.reason.startswith("It is the most correct, 11.1 points above low, at about the same cost")


def test_a_tie_on_few_cases_goes_to_the_cheaper_and_is_not_called_equal():
    choice = choice_of(model("dear", 8, 0.2, cases=10), model("cheap", 8, cases=10))

    assert (choice.pick.label, choice.reason) == ("cheap", "It scored the same as dear, at half the cost")
    assert (
        "dear could really be up to 23 points more correct; if the scores hold, about 20 more"
        in choice.caveat
    )


@pytest.mark.parametrize("cases", [20, 100])
def test_a_model_that_is_behind_by_more_than_the_margin_is_seldom_chosen_over_one_that_scored_more(cases):
    random = Random(cases)

    def drawn(name, chance, cost):
        verdicts = "".join("PF"[random.random() > chance] for _ in range(cases))
        return run_of(attempts(verdicts, model=name, agent_usage=usage(cost)), path=name)

    picks = [choice_of(drawn("good", 0.9, 1), drawn("cheap", 0.79, 0.1)).pick for _ in range(60)]

    assert sum(pick.label == "cheap" and pick.against_best is not None for pick in picks) <= 3


def test_a_given_bar_replaces_the_test_against_the_best():
    runs = model("best", 46, 1.0), model("weak", 30, 0.01)

    assert ranks(choice_of(*runs, bar=0.6)) == [("weak", 1), ("best", 2)]
    assert choice_of(*runs, bar=0.95).pick is None


def test_a_floor_can_raise_the_bar_but_never_lowers_it():
    runs = model("best", 45, 1.0), model("close", 44), model("weak", 30, 0.01)

    assert ranks(choice_of(*runs, floor=0.5)) == [("close", 1), ("best", 2), ("weak", None)]
    raised = choice_of(*runs, floor=0.9)
    assert ranks(raised) == [("best", 1), ("close", None), ("weak", None)]
    assert raised.caveat is None


def test_errors_on_some_trials_of_the_hard_cases_flatter_no_figure():
    def run(name, hard_trials, extra):
        easy = attempts(*["P" * 30] * 3, model=name, agent_usage=usage(0.1 + extra))
        hard = attempts(*(v * 20 for v in hard_trials), first=30, model=name, agent_usage=usage(1 + extra))
        return run_of(easy + hard, path=name)

    choice = choice_of(run("steady", "FFF", 0), run("flaky", "FEE", 0.01), bar=0.6)

    assert ranks(choice) == [("steady", 1), ("flaky", 2)]
    steady, flaky = (candidate.metrics for candidate in choice.candidates)
    assert (flaky.correctness, flaky.cost_per_attempt_usd) == (0.6, pytest.approx(0.47))
    assert flaky.solve_rate == pytest.approx(steady.solve_rate)


def test_latency_breaks_a_tie_on_cost_and_only_an_all_round_loser_is_dominated():
    choice = choice_of(model("slow", 45, latency_s=30), model("fast", 45), model("exact", 46, 1.0))

    assert [(c.results.label, c.dominated_by) for c in choice.candidates] == [
        ("fast", ()),
        ("slow", ("fast",)),
        ("exact", ()),
    ]


def test_an_unknown_cost_is_neither_free_nor_dear():
    choice = choice_of(model("slow", 45, None, 30), model("priced", 45), model("fast", 45, None, 5))

    assert ranks(choice) == [("fast", 1), ("priced", 2), ("slow", 3)]
    assert choice.reason == "It scored the same as slow, at 17% of the latency"
    assert "unknown for fast, slow" in choice.warnings[0]
    assert not any(candidate.dominated_by for candidate in choice.candidates)


def test_self_checks_and_other_toolsets_are_not_ranked_with_models():
    apart = [model("reference", 50, 0.0), model("idle", 0, 0.0), model("shelled", 50, toolset="shell")]

    assert choose(merge([model("a", 40), *apart])) == []
    assert ranks(choice_of(model("a", 40), model("b", 40, 0.2), *apart)) == [("a", 1), ("b", 2)]


def test_errors_on_the_hard_cases_do_not_make_a_model_the_best():
    choice = choice_of(model("steady", 30), model("flaky", 30, rest="E"))

    assert (choice.cases, [c.metrics.correctness for c in choice.candidates]) == (30, [1, 1])
    assert choice.warnings == (
        "flaky has attempts with no score, which are left out (errors: 20)",
        "the cases differ: only the 30 of 50 that every side scored are compared",
    )


def test_one_models_outage_leaves_the_others_their_cases():
    choice = choice_of(model("a", 45), model("b", 25), model("down", 2, rest="E"))

    assert (choice.cases, ranks(choice)) == (50, [("a", 1), ("b", None)])
    assert choice.warnings[0].startswith("down is not ranked")


def test_models_with_no_case_in_common_are_not_ranked():
    choice = choice_of(model("a", 45), run_of(attempts("PPP", model="b", suite="other")))

    assert (choice.candidates, choice.pick) == ((), None)
    assert "no case was scored by every model" in choice.warnings[-1]
