import pytest

from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.analysis.scorecard import scorecard
from pytest_contextbench.records.attempt import Cause
from pytest_contextbench.records.links import ExperimentLink, Links
from pytest_contextbench.records.spend import SPEND, Charge
from pytest_contextbench.records.trajectory import Usage
from tests.saved_runs import MODEL, attempt, attempts, results_of, save_run, usage


def card_of(records, **options):
    return scorecard(results_of(records, **options))


def test_a_clean_run_has_no_caveat():
    card = card_of(attempts("PPF"))

    assert (card.warnings, card.notes, card.trials, card.confirmed) == ((), (), None, None)
    assert list(card.breakdowns["difficulty"]) == ["easy", "medium", "hard"]


def test_capability_and_the_macro_average_leave_out_the_unit_tests():
    card = card_of(
        attempts("PPPPPPFF")
        + attempts("FF", suite="python", category="memory")
        + attempts("P" * 10, suite="plumbing", category="unit_tests")
    )

    assert (card.overall.correctness, card.capability.correctness, card.macro.value) == (0.8, 0.6, 0.375)
    assert card.breakdowns["category"]["unit_tests"].correctness == 1


def test_the_confirmed_score_leaves_out_disputed_and_unaudited_keys():
    others = [
        attempt(n, "F", key_status=status) for n, status in enumerate(("wrong", "ambiguous", "unplanned"), 4)
    ]

    card = card_of(attempts("PPPF", key_status="confirmed") + others)

    assert (card.overall.correctness, card.confirmed.correctness) == (3 / 7, 0.75)


def test_trials_show_what_flips_and_an_error_is_no_flip():
    trials = card_of(attempts("PPFP", "PFFE", "PPFP")).trials

    assert trials.flipping == {("lockers", "cb-lockers-1"): (2, 3)}
    assert trials.pass_at_k[1].value == pytest.approx((1 + 2 / 3 + 0 + 1) / 4)
    assert (trials.pass_at_k[3].value, trials.pass_all_k[3].value) == pytest.approx((2 / 3, 1 / 3))
    assert [each.passed for each in trials.by_trial.values()] == [3, 1, 3]


def test_every_failure_has_one_cause_and_no_error_has_any():
    finalist = Cause(name="other_finalist", summary="It lost the last tie-break.")
    limited = attempt(9).failed("step_limit", "too many steps")

    card = card_of([*attempts("PFZE"), *attempts("FF", first=4, cause=finalist), limited])

    assert next(iter(card.causes)) == "other_finalist"
    assert card.causes == {"other_finalist": 2, "unexplained": 1, "judge_error": 1, "step_limit": 1}
    assert card.error_reasons == {"provider": 1}


def test_errors_come_with_the_range_that_they_could_hide():
    card = card_of(attempts("PPPPPPFEEES"))

    assert card.warnings == (
        "3 of 10 attempts ended in an error and are left out; "
        "with every attempt scored, correctness would be from 60.0% to 90.0%",
    )


def test_judge_errors_scored_as_zero_are_counted_and_named():
    card = card_of(attempts("PPPZ"), judge_errors="zero")

    assert (card.overall.correctness, card.judge_errors_scored_zero) == (0.75, 1)
    assert card.warnings[0].startswith("1 of 4 attempts failed only because the judge did")


def test_a_verdict_kept_from_another_judge_is_named():
    card = card_of([attempt(0, judge="rules"), attempt(1)])

    assert card.warnings == ("1 of 2 attempts were graded by gpt-judge, not by rules",)


def test_notes_say_what_the_ratios_rest_on():
    card = card_of(
        [
            attempt(0),
            attempt(1, ideal_source="estimated"),
            attempt(2, ideal_tool_calls=None),
            attempt(3).with_ideal(None),
        ]
    )

    assert [note.partition(" scored")[0] for note in card.notes] == [
        "the ideals of 1 of 4",
        "the ratios and the solve rate cover 3 of 4",
        "the tool call ratio covers 2 of 4",
    ]


def test_spend_has_what_was_paid_for_and_not_scored():
    spend = card_of(
        [attempt(0, subagent_usage=usage(0.5)), attempt(1, "U"), attempt(2, "E", agent_usage=usage(0.2))]
    ).spend

    assert [part.cost_usd for part in (*spend.parts.values(), spend.total)] == [
        0.4,
        0.5,
        0.001,
        0.901,
    ]
    assert spend.total.input_tokens == 4 * 9000 + 400


def test_one_unknown_cost_makes_the_total_unknown_and_leaves_the_other_parts():
    card = card_of([attempt(0), attempt(1, judge_usage=usage(None))])

    assert (
        card.spend.parts["agent"].cost_usd,
        card.spend.parts["judge"].cost_usd,
        card.spend.total.cost_usd,
    ) == (
        0.2,
        None,
        None,
    )
    assert "--eval-price" in card.notes[0]


def test_money_spent_on_attempts_that_were_not_kept_is_named(tmp_path):
    run = save_run(tmp_path / "run", attempts("P"))
    (model,) = run.manifest.models

    def card(*charges):
        lines = (Charge(model=m, called=m, usage=Usage(cost_usd=usd)).model_dump_json() for m, usd in charges)
        (run.path / SPEND).write_text("\n".join(lines))
        return scorecard(merge([run])[0])

    assert card((model, 0.101), ("another model", 9.0)).notes == ()
    assert card((model, 2.5), (model, 0.101)).notes[0].startswith("$2.60 was paid in total, $2.50 of it")


def test_shards_of_one_experiment_give_one_link(tmp_path):
    link, other = (ExperimentLink(name=name, url=f"http://127.0.0.1/{name}") for name in ("ours", "theirs"))
    runs = [
        save_run(
            tmp_path / str(n),
            attempts("P", first=n),
            shard=(n, 2),
            links=Links(experiments={MODEL: link, "openai:small": other}, attempts={f"id-{n}": f"url-{n}"}),
        )
        for n in (1, 2)
    ]

    card = scorecard(merge(runs)[0])

    assert (card.experiments, card.trace_urls) == ((link,), {"id-1": "url-1", "id-2": "url-2"})
