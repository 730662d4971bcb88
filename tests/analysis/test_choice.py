import pytest

from pytest_contextbench.analysis.choice import choose
from pytest_contextbench.analysis.merging import merge
from tests.saved_runs import attempts, run_of, usage


def model(name, passes, cost=0.1, latency_s=14.0, rest="F", cases=50, **options):
    verdicts = ("P" * passes).ljust(cases, rest)
    return run_of(
        attempts(verdicts, model=name, agent_usage=usage(cost), latency_s=latency_s), path=name, **options
    )


def choice_of(*runs, bar=None, floor=0.0):
    (choice,) = choose(merge(runs), bar, floor=floor)
    return choice


def ranks(choice):
    return [(candidate.results.label, candidate.rank) for candidate in choice.candidates]


def test_the_cheapest_model_that_is_not_significantly_worse_comes_first():
    choice = choice_of(
        model("poor", 20, 0.001), model("best", 46, 1.0), model("close", 44), model("weak", 30, 0.01)
    )

    assert ranks(choice) == [("close", 1), ("best", 2), ("weak", None), ("poor", None)]
    assert (choice.pick.results.label, choice.cases, choice.warnings) == ("close", 50, ())
    assert choice.caveat.startswith("close scored 4.0 points below the most correct model")


def test_a_given_bar_replaces_the_test_against_the_best():
    runs = model("best", 46, 1.0), model("weak", 30, 0.01)

    assert ranks(choice_of(*runs, bar=0.6)) == [("weak", 1), ("best", 2)]
    assert choice_of(*runs, bar=0.95).pick is None


def test_a_floor_can_raise_the_bar_but_never_lowers_it():
    runs = model("best", 46, 1.0), model("close", 44), model("weak", 30, 0.01)

    assert ranks(choice_of(*runs, floor=0.5)) == [("close", 1), ("best", 2), ("weak", None)]
    raised = choice_of(*runs, floor=0.9)
    assert ranks(raised) == [("best", 1), ("close", None), ("weak", None)]
    assert raised.bar == "not significantly below the best, and at least 90% correct"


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
    choice = choice_of(model("slow", 44, latency_s=30), model("fast", 45), model("exact", 46, 1.0))

    assert [(c.results.label, c.dominated_by) for c in choice.candidates] == [
        ("fast", ()),
        ("slow", ("fast",)),
        ("exact", ()),
    ]


def test_an_unknown_cost_is_neither_free_nor_dear():
    choice = choice_of(model("slow", 45, None, 30), model("priced", 45), model("fast", 45, None, 5))

    assert ranks(choice) == [("fast", 1), ("priced", 2), ("slow", 3)]
    assert choice.order == "latency, then solve rate"
    assert "unknown for slow, fast" in choice.warnings[0]
    assert not any(candidate.dominated_by for candidate in choice.candidates)


def test_self_checks_and_other_toolsets_are_not_ranked_with_models():
    apart = [model("reference", 50, 0.0), model("idle", 0, 0.0), model("shelled", 50, toolset="shell")]

    assert choose(merge([model("a", 40), *apart])) == []
    assert ranks(choice_of(model("a", 40), model("b", 40, 0.2), *apart)) == [("a", 1), ("b", 2)]


def test_errors_on_the_hard_cases_do_not_make_a_model_the_best():
    choice = choice_of(model("steady", 30), model("flaky", 30, rest="E"))

    assert (choice.cases, [c.metrics.correctness for c in choice.candidates]) == (30, [1, 1])
    assert choice.warnings == (
        "flaky has attempts that are left out (errors: 20)",
        "the cases differ: only the 30 of 50 that each scored are paired",
    )


def test_one_models_outage_leaves_the_others_their_cases():
    choice = choice_of(model("a", 45), model("b", 25), model("down", 2, rest="E"))

    assert (choice.cases, ranks(choice)) == (50, [("a", 1), ("b", None)])
    assert choice.warnings[0].startswith("down is not ranked")


def test_models_with_no_case_in_common_are_not_ranked():
    choice = choice_of(model("a", 45), run_of(attempts("PPP", model="b", suite="other")))

    assert (choice.candidates, choice.pick) == ((), None)
    assert "no case was scored by every model" in choice.warnings[-1]
