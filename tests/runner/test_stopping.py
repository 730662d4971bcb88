from contextlib import closing
from dataclasses import replace

import pytest

from benchmarks import early_stopping as simulation
from pytest_contextbench.analysis.choice import choose
from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.analysis.verdict import place_in_order
from pytest_contextbench.errors import UserError
from pytest_contextbench.records.verdict import EarlyStop
from pytest_contextbench.runner.coordinator import Coordinator
from pytest_contextbench.runner.settings import Settings
from pytest_contextbench.runner.stopping import AgainstBaseline, Pilot, Race
from tests.saved_runs import MODEL, attempt, results_of, run_of, save_run


def in_order(letters, **fields):
    """The attempts of `tests.saved_runs`, with the letters in the order in which the cases are run."""
    numbers = sorted(range(len(letters)), key=lambda number: place_in_order(attempt(number).key))
    return [attempt(number, letter, **fields) for number, letter in zip(numbers, letters, strict=True)]


def feed(rule, records, **options):
    run = run_of(records, **options)
    rule.start(run.manifest)
    rule.update(run.attempts)
    return rule


def against(base, new, *, early=True, margin=0.1, **options):
    base = results_of(in_order(base)) if isinstance(base, str) else base
    rule = AgainstBaseline("base", {MODEL: base}, margin, early=early)
    return feed(rule, in_order(new) if isinstance(new, str) else new, **options)


@pytest.mark.parametrize(
    ("base", "new", "name", "cases", "words"),
    [
        ("P" * 60, "P" * 60, "not_worse", 33, "rules out a drop of 10 points"),
        ("P" * 60, "F" * 60, "worse", 6, "0.0% correct against 100.0%"),
        ("F" * 60, "P" * 60, "not_worse", 5, "100.0% correct against 0.0%"),
        ("P" * 20, "P" * 20, "undecided", 20, "about 13 more cases like these"),
        # Only the last look, which is that of `contextbench compare`, can see this one.
        ("FPPPP" * 4 + "P" * 20, "PFPPP" * 4 + "FP" * 10, "worse", 40, "too large to be chance"),
        # An error or a zeroed judge error can neither convict an agent nor clear it.
        ("P" * 60, "E" * 60, "undecided", 60, "rerun the errored"),
        ("P" * 60, "Z" * 60, "undecided", 60, "at most 100.0% correct"),
        ("P" * 60, "PPPPE" * 12, "undecided", 60, "rerun the errored"),
        ("P" * 60, "PPPPS" * 12, "undecided", 48, "12 more are skipped"),
        ("PPPPU" * 12, "PPPPF" * 12, "undecided", 48, "90% must be paired"),
        ("PPPPE" * 12, "PPPPF" * 12, "undecided", 60, "rerun the baseline's errored"),
        # The baseline's errors may hide wrong answers. Without them it would seem to pass everything.
        ("PPE" * 20, "FPP" * 20, "undecided", 60, "66.7% correct against at least 66.7%"),
        ("PPPPS" * 12, "PPPPF" * 12, "not_worse", 33, "rules out"),
        ("PPPPE" * 12, "F" * 60, "worse", 7, "too large to be chance"),
        ("PP", "SS", "undecided", 0, "no case has a result in both runs"),
    ],
)
def test_verdicts(base, new, name, cases, words):
    rule = against(base, new)
    verdict = rule.verdicts()[MODEL]
    assert (verdict.name, verdict.cases) == (name, cases)
    assert words in verdict.reason
    assert bool(rule.stops) == (name != "undecided")


def test_no_case_counts_before_every_trial_of_the_earlier_ones_is_in():
    slow, *quick = in_order("P" * 60, trial=2) + in_order("P" * 60)
    rule = against("P" * 60, quick, unstarted=[slow])
    assert (rule.verdicts()[MODEL].cases, rule.stops) == (0, {})
    rule.update({each.key: each for each in (*quick, slow)})
    assert rule.why_not(slow.key) == "the verdict is not_worse"


def test_a_full_run_is_judged_on_all_its_cases():
    rule = against("P" * 60, "P" * 40 + "F" * 20, early=False)
    assert (rule.verdicts()[MODEL].name, rule.stops) == ("worse", {})


def test_what_differs_from_the_baseline_is_said_and_reworded_cases_are_left_out():
    new = in_order("F" * 12, judge="rules", question="Another question")
    rule = against("P" * 10, new, digest="d2", toolset="shell")
    assert rule.verdicts()[MODEL].cases == 0
    for words in ("suite lockers differs", "judges differ", "toolsets differ", "lacks 2 of these 12 cases"):
        assert words in "\n".join(rule.warnings)
        assert words in rule.verdicts()[MODEL].reason


def test_a_judge_that_kept_its_name_and_changed_its_model_is_named():
    rule = against("P" * 6, "F" * 6, judge_variant={"model": "openai:other"})
    assert "the judges differ in model" in rule.verdicts()[MODEL].reason


def test_unit_tests_are_not_weighed_and_not_called_missing():
    records = [*in_order("P" * 6), attempt(6, category="unit_tests")]
    rule = against(results_of(records), records)
    assert (rule.verdicts()[MODEL].cases, rule.warnings) == (6, [])


def test_a_shard_that_shares_no_case_with_the_baseline_is_refused():
    with pytest.raises(UserError, match="no result to pair"):
        against("PP", [attempt(2)], shard=(2, 2))


@pytest.mark.parametrize("letter", "EU")
def test_a_resumed_run_finishes_what_it_began_beyond_its_verdict(tmp_path, letter):
    *begun, unstarted = in_order("P" * 40 + letter + "P")
    run = save_run(tmp_path, begun, unstarted=[unstarted])
    rule = AgainstBaseline("base", {MODEL: results_of(in_order("P" * 42))}, 0.1, early=True)
    with closing(Coordinator(tmp_path, Settings(), resume=True, rule=rule)) as coordinator:
        coordinator.open(run.manifest)
        assert [coordinator.look(a.key).state for a in (begun[-1], unstarted)] == ["open", "variant_stopped"]


def decided(run, **decisions):
    return replace(run, manifest=run.manifest.model_copy(update=decisions))


def test_a_baseline_that_stopped_early_is_used_as_far_as_it_goes():
    records = in_order("P" * 60)
    run = run_of(records[:20], unstarted=records[20:])
    (base,) = merge([decided(run, stopped_early={MODEL: EarlyStop(reason="it was decided")})])
    assert (base.complete, base.unfinished) == (True, 0)
    rule = against(base, "P" * 60)
    assert (rule.verdicts()[MODEL].name, rule.verdicts()[MODEL].cases) == ("undecided", 20)
    assert (
        "the baseline: stopped early because it was decided; its score is based on 20 of 60 cases"
        in rule.warnings
    )


def test_shards_divide_the_chance_of_a_false_alarm():
    assert against("P" * 60, "F" * 60, shard=(1, 8)).verdicts()[MODEL].cases == 10


@pytest.mark.parametrize(
    ("shards", "verdict"),
    [
        (["P" * 40, "P" * 40], "not_worse"),
        (["P" * 40], "undecided"),
        (["P" * 40, "P" * 5], "undecided"),
        (["P" * 40, "F" * 40], "worse"),
    ],
)
def test_one_shard_can_fail_a_run_and_it_takes_all_to_clear_it(shards, verdict):
    runs = [
        decided(
            run_of(in_order(letters, trial=number), shard=(number, 2)),
            verdicts=against("P" * len(letters), letters).verdicts(),
        )
        for number, letters in enumerate(shards, 1)
    ]
    assert merge(runs)[0].verdict == verdict


def test_a_run_keeps_its_verdict_when_it_is_reported_with_its_baseline():
    base = run_of(in_order("P" * 40))
    assert (
        merge([base, decided(base, verdicts=against("P" * 40, "P" * 40).verdicts())])[0].verdict
        == "not_worse"
    )


@pytest.mark.parametrize(
    ("letters", "stops"),
    [
        (["P" * 30, "P" * 30, "F" * 30], {"c": True}),
        (["P" * 30, "F" * 30, "PF" * 15], {"a": False, "b": True, "c": True}),
        (["P" * 30, "P" * 30, "E" * 30], {}),
        # Surely behind, but by less than the margin.
        (["P" * 300, "P" * 300, ("P" * 19 + "F") * 15], {}),
    ],
)
def test_a_race_drops_only_those_that_are_clearly_behind(letters, stops):
    records = [each for model, own in zip("abc", letters, strict=True) for each in in_order(own, model=model)]
    rule = feed(Race(list("abc"), 0.1), records)
    assert {model: stop.dropped for model, stop in rule.stops.items()} == stops


@pytest.mark.parametrize("dropped", ["c", "bc"])
def test_a_model_dropped_early_takes_no_cases_from_the_choice(dropped):
    records = in_order("P" * 30, model="a") + in_order("PF" * 15, model="b")
    behind = in_order("F" * 30, model="c")
    stops = dict.fromkeys(dropped, EarlyStop(reason="it is behind", dropped=True))
    run = run_of(records + behind[:6], unstarted=[*behind[6:], attempt(30, model="b")])
    (choice,) = choose(merge([decided(run, stopped_early=stops)]))
    assert (choice.pick.label, choice.cases) == ("a", 30)
    assert "c is not ranked: it is behind" in choice.warnings


def test_a_pilot_replaces_a_skipped_case():
    records = in_order("SPPPPPPP")
    rule = feed(Pilot(), records[:1], unstarted=records[1:])
    assert [not rule.why_not(each.key) for each in records[1:]] == [True] * 5 + [False] * 2


@pytest.mark.parametrize("agent", [simulation.steady, simulation.noisy])
def test_error_rates(agent):
    """benchmarks/early_stopping.py measures them closely. At a true 5%, 200 runs exceed 9% once in 170."""
    rates = agent(60)
    equal, lower = simulation.against_baseline(rates, [rates, simulation.evenly(rates, 0.1)], 1, 200)
    assert max(equal["worse"], lower["not_worse"]) <= 0.09
