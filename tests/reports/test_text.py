import pytest
from rich.cells import cell_len

from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.records.links import ExperimentLink, Links
from pytest_contextbench.records.spend import dollars
from pytest_contextbench.reports.figures import percent
from pytest_contextbench.reports.text import summary_text
from tests.saved_runs import MODEL, attempts, run_of, save_run, usage


def summary(records, **options):
    return summary_text(merge([run_of(records, **options)]))


def shows(text, *patterns):
    pytest.LineMatcher([" ".join(line.split()) for line in text.splitlines()]).fnmatch_lines(patterns)


def test_the_whole_summary_of_one_model():
    assert (
        summary(attempts("PPPFPE", difficulty=None))
        == """\
openai:large: 80.0% correct (95% interval 38-96%)
  4 passed, 1 failed, 1 error; mean score 0.800; median latency 14.0 s
  judge gpt-judge, toolset files, suite lockers, category retrieval

                                                        95%   step   call  latency  solve
                          passed  errors  correct  interval  ratio  ratio    ratio   rate
  all                        4/5       1    80.0%    38-96%   1.50   1.25     1.75   0.23
    passed attempts only                                      1.50   1.25     1.75
  question type
    lookup                   3/3       0   100.0%   44-100%   1.50   1.25     1.75   0.29
    negation                 1/2       1    50.0%     9-91%   1.50   1.25     1.75   0.14

  Errors:   1 provider
  Cost:     $0.5050 (agent $0.5000, judge $0.0050)
  Tokens:   agent 45,000 in (20,000 cached), 2,500 out (1,000 reasoning)
            judge 2,000 in (0 cached), 200 out (0 reasoning)
  Warning:  1 of 6 attempts ended in an error and are left out; with every attempt scored,
            correctness would be from 66.7% to 83.3%

Each ratio is the agent's work divided by the ideal trajectory's, so lower is better. The read ratio
counts characters of tool results. Solve rate is ideal steps per second, and 0 for a failure."""
    )


def test_categories_trials_and_confirmed_keys_get_their_figures():
    text = summary(
        attempts("PPPP", "PPPF", key_status="confirmed")
        + attempts("F", "F", suite="python", category="memory", ideal_source="estimated")
        + attempts("P", "P", suite="plumbing", category="unit_tests")
    )

    shows(
        text,
        "all 9/12 *",
        "capability (no unit_tests) 7/10 0 70.0% *",
        "confirmed keys only 7/8 0 87.5% *",
        "Average: 70.0% (*) over attempts (micro), 43.8% (*) over categories (macro)",
        "Trials: mean 75.0% (*), pass@2 83.3% (*), pass^2 66.7% (*)",
        "Flaky: cb-lockers-3 (1/2)",
        "Note: the ideals of 2 of 12 scored attempts are estimated*",
    )


NO_IDEAL = dict.fromkeys(("ideal_steps", "ideal_tool_calls", "ideal_latency_s", "ideal_source"))


def test_without_ideals_no_table_note_or_legend_speaks_of_ratios():
    records = [each for model in (MODEL, "openai:b") for each in attempts("PPFP", model=model, **NO_IDEAL)]

    text = summary(records)

    shows(
        text,
        "passed errors correct interval",
        "all 3/4 0 75.0% 30-95%",
        "rank correct interval attempt latency",
    )
    assert not {"-", "ratio", "ratios", "Ratio:", "alone"} & set(text.split())


def test_a_breakdown_into_single_cases_is_left_out_and_so_is_a_table_that_adds_nothing():
    records = attempts("P", "P", **NO_IDEAL) + attempts("F", "F", suite="other", first=1, **NO_IDEAL)

    text = summary(records)

    shows(text, "openai:large: 50.0% correct*", "2 passed, 2 failed*", "Trials: *")
    assert not {"all", "errors", "lookup", "other"} & set(text.split("\n", 2)[2].split())


def test_unexplained_failures_are_counted_only_beside_others():
    (limited,) = attempts("F", first=9)

    assert "Failures" not in summary(attempts("PFF"))
    shows(
        summary([*attempts("PFF"), limited.failed("step_limit", "")]), "Failures: 2 unexplained, 1 step_limit"
    )


def test_a_self_check_is_labelled_and_never_chosen():
    text = summary(attempts("PP", model="reference") + attempts("PF"))

    shows(text, "reference (self-check, not a model's score): 100.0% correct*", "openai:large: 50.0%*")
    assert "Choice" not in text


def test_several_models_end_in_a_choice():
    text = summary(
        attempts("P" * 20)
        + attempts("P" * 19 + "F", model="openai:small", agent_usage=usage(0.01))
        + attempts("PF" * 10, model="openai:old", agent_usage=usage(0.2))
    )

    shows(
        text,
        "Choice (toolset files, 20 shared cases): openai:large",
        "It is the most correct, 5.0 points above openai:small.",
        "openai:large 1 100.0% *",
        "openai:small undecided 95.0% 76-99% $0.0100 14.0 s 0.27",
        "openai:old ruled out 50.0% *",
        "openai:old is dominated by openai:large, openai:small",
        "Note: openai:small runs at a tenth of the cost but may be*",
    )


def test_a_run_with_no_verdict_shows_no_score():
    text = summary(attempts("EESU"))

    shows(
        text, "openai:large: no attempt was scored", "0 passed, 0 failed, 2 errors, 1 skipped, 1 unfinished"
    )


def test_an_unknown_cost_is_never_zero():
    shows(summary(attempts("P", agent_usage=usage(None))), "Cost: unknown (agent unknown, judge $0.0010)")


def test_rounding_never_makes_a_cost_free_or_a_score_perfect():
    assert [dollars(cost) for cost in (0, 1e-6, 1234.5)] == ["$0.00", "<$0.0001", "$1,234.50"]
    assert [percent(share) for share in (0, 0.0001, 0.9999, 1)] == ["0.0%", "0.1%", "99.9%", "100.0%"]


def test_long_and_wide_names_fit_in_100_columns_whole():
    long, wide = "a_question_type_" * 4, "多段階の推論"
    names = [f"openrouter:some-laboratory/a-model-with-a-rather-long-name-{n}" for n in (1, 2)]
    records = [
        each
        for name in names
        for first, kind in ((0, long), (600, wide))
        for each in attempts("PF" * 300, first=first, model=name, question_type=kind)
    ]

    lines = summary(records).splitlines()

    assert max(map(cell_len, lines)) <= 100
    assert f"    {long}" in lines
    assert len({cell_len(line) for line in lines if "/600" in line}) == 1


def test_names_cannot_act_on_the_terminal_or_pass_for_a_line():
    name = "x\x1b[2J\u202e\nWarning: forged"

    text = summary(
        attempts("PF", "FF", model=name, suite=name, question_type=name) + attempts("P", model=name, first=5)
    )

    assert not {"\x1b", "\u202e"} & set(text)
    assert "x\\x1b[2J\\u202e Warning: forged" in text


def test_a_long_link_is_not_broken(tmp_path):
    link = ExperimentLink(name="nightly", url="http://127.0.0.1/o/" + "0123-4567-" * 12)
    run = save_run(tmp_path / "run", attempts("P"), links=Links(experiments={MODEL: link}))

    assert link.url in summary_text(merge([run]))
