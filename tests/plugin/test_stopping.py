import json
import re

import pytest

from pytest_contextbench.analysis.merging import merge
from tests.doubles.provider import fault, write_answer
from tests.harness import MODEL, number_in
from tests.saved_runs import attempt, save_run

OTHER = "openai:gpt-5.6-terra"
EARLY = ("--eval-baseline=base", "--eval-stop-early", "--eval-judge=rules", "--evals-report-file=report.json")
PYTHON_EVALS = """
import pytest

@pytest.mark.parametrize("number", range({count}))
def test_locker(run_agent, number):
    assert run_agent(f"Who rents locker {{number}}?").answer == "right"
"""


def agent(is_right=lambda request: True):
    def reply(request):
        answer = f"owner-{number_in(request)}" if is_right(request) else "nobody"
        return "Done." if request.step else write_answer(answer)

    return reply


def with_baseline(project, count, model=MODEL):
    """A suite, and a run in `base` that passed all of it for $0.101 an attempt."""
    project.suite(count)
    save_run(project.path / "base", [attempt(n, model=model, judge="rules") for n in range(count)])


def report(project):
    return json.loads((project.path / "report.json").read_text())


def test_a_stopped_run_is_complete_and_resumes_to_the_end_with_nothing_paid_twice(project, provider):
    with_baseline(project, 24)
    project.write("test_other.py", "def test_unit(): pass")
    provider.agent = agent(lambda request: number_in(request) != 1)
    flags = ("--eval-margin=0.5", "--eval-concurrency=3")

    done = project.evaluate(*EARLY, *flags, "--eval-budget=1", "-v")

    ran = len(provider.started)
    assert done.ret == 0
    assert "test_unit PASSED" in done.stdout.str()
    assert ran < 20
    assert [a.scored for a in project.attempts()] == [True] * ran
    assert f"{MODEL}: not_worse against base" in done.stdout.str()
    assert f"is based on {ran} of 24 cases" in " ".join(done.stdout.str().split())
    assert f"forecast for 24 attempts of {MODEL}: $2.42 (" in done.stdout.str()
    assert "the budget of $1 is unlikely to be enough" in done.stdout.str()
    assert (report(project)["verdict"], report(project)["complete"]) == ("not_worse", True)

    done = project.evaluate(*(flag for flag in EARLY if flag != "--eval-stop-early"), *flags, "--eval-resume")

    assert done.ret == 0
    assert len(provider.started) == len(set(provider.started)) == 24
    assert "stopped early" not in done.stdout.str()
    assert (report(project)["verdict"], report(project)["failed"]) == ("not_worse", 1)


def test_xdist_workers_stop_together_and_save_what_was_in_flight(project, provider):
    with_baseline(project, 60)
    provider.agent = agent(lambda request: False)

    done = project.evaluate(*EARLY, "-n2", "--eval-concurrency=2")

    assert (done.ret, report(project)["verdict"]) == (1, "worse")
    assert len(provider.started) == report(project)["failed"] < 30


def test_an_error_fails_an_undecided_run(project, provider):
    with_baseline(project, 3)
    provider.agent = lambda request: fault(500) if number_in(request) == 1 else agent()(request)

    done = project.evaluate(*EARLY)

    assert (done.ret, report(project)["verdict"]) == (1, "undecided")
    assert "1 attempt ended in an error" in done.stdout.str()


def test_a_judge_outage_that_is_scored_as_zero_does_not_pass_the_gate(project, provider):
    with_baseline(project, 2)
    provider.judge = lambda request: fault(500)

    done = project.evaluate("--eval-baseline=base", "--eval-judge-errors=zero")

    assert done.ret == 1
    assert "2 judge errors scored as zero may hide a drop" in done.stdout.str()


def test_python_evals_advance_together_and_a_model_far_behind_is_dropped(project, provider):
    project.write("test_lockers.py", PYTHON_EVALS.format(count=12))
    provider.agent = lambda request: "right" if "luna" in request.model else "wrong"

    done = project.evaluate(f"--model={OTHER}", "--eval-stop-early")

    assert done.ret == 0
    assert [r.model for r in provider.agent_requests] == ["gpt-5.6-luna", "gpt-5.6-terra"] * 6
    assert [(r.dropped, r.complete) for r in merge([project.saved()])] == [(False, True), (True, True)]
    assert f"clearly behind {MODEL}" in " ".join(done.stdout.str().split())


def test_a_spent_budget_leaves_a_ranking(project, provider):
    project.write("test_lockers.py", PYTHON_EVALS.format(count=12))
    provider.agent = lambda request: "right"
    prices = (f"--eval-price={model}=100,0,100" for model in (MODEL, OTHER))

    done = project.evaluate(f"--model={OTHER}", *prices, "--eval-budget=0.55")

    assert done.ret == 2
    assert "3 shared cases" in done.stdout.str()
    assert [(a.model, a.case_id) for a in project.attempts() if a.scored] == [
        (model, f"test_locker[{number}]") for model in (MODEL, OTHER) for number in range(3)
    ]


def test_a_pilot_forecasts_the_rest_and_is_kept_for_it(project, provider):
    project.suite(7)
    provider.agent = agent(lambda request: False)
    flags = ("--eval-judge=rules", "--eval-trials=2", f"--eval-price={MODEL}=100,0,100")

    done = project.evaluate(*flags, "--eval-estimate", "--eval-min-correctness=0.9", "--eval-budget=2")

    assert (done.ret, len(set(provider.started)), len(provider.started)) == (0, 5, 5)
    assert re.search(
        r"forecast for 9 attempts of \S+: \$1.80 \(\$[\d.]+ to \$[\d.]+\) and .* to ", done.stdout.str()
    )
    assert "the budget of $2 is unlikely to be enough; $1.00 of it is spent" in done.stdout.str()
    assert "--eval-resume in place of --eval-estimate" in done.stdout.str()

    project.evaluate(*flags, "--eval-resume")

    assert len(provider.started) == 14


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--eval-stop-early"], "needs --eval-baseline, or two models"),
        (["--eval-baseline=base", "--eval-margin=10"], "--eval-margin must be between 0 and 1"),
        (["--eval-baseline=nowhere"], "is not a run directory"),
        (["--eval-baseline="], "the path is empty"),
        (["--eval-baseline=base", "-k", "lockers-2"], "has no result to pair"),
    ],
)
def test_what_cannot_give_a_verdict_is_refused_before_any_call(project, provider, flags, message):
    with_baseline(project, 2)
    project.suite(3)

    done = project.evaluate(*flags)

    assert (done.ret, provider.requests) == (4, [])
    assert message in done.stderr.str()
    assert not (project.path / "run").exists()
