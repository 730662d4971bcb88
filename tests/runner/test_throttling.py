import threading

import pytest

from pytest_contextbench.models.throttle import Throttle
from pytest_contextbench.records.trajectory import all_steps
from pytest_contextbench.runner import admission
from pytest_contextbench.runner.evaluate import evaluate
from pytest_contextbench.runner.settings import Settings
from pytest_contextbench.tasks.loading import load_tasks
from tests.core import attempt_at, python_task, variant
from tests.doubles.provider import fault, play, tool
from tests.doubles.rate_limits import TokenBucket


def test_after_a_rate_limit_all_wait_and_the_oldest_goes_first():
    throttle = Throttle()
    assert [throttle.seconds_to_wait(call, 0, now=0) for call in "ab"] == [0, 0]

    strikes = [throttle.finish(call, "rate_limited", 5, now=1) for call in "ab"]

    assert strikes == [0, 1], "calls that went out together count once, and not while one may yet succeed"
    assert [
        round(throttle.seconds_to_wait(call, rank, now=2)) for call, rank in (("young", 1), ("old", 0))
    ] == [4, 4]
    assert [throttle.seconds_to_wait(call, rank, now=6) > 0 for call, rank in (("young", 1), ("old", 0))] == [
        True,
        False,
    ]


def test_replies_speed_it_up_again_and_excuse_later_refusals():
    throttle = Throttle()
    throttle.seconds_to_wait("a", 0, now=0)
    throttle.finish("a", "rate_limited", 0, now=0)
    for _ in range(8):
        throttle.seconds_to_wait("a", 0, now=1)
        throttle.finish("a", "replied", None, now=1)

    assert [throttle.seconds_to_wait(call, 0, now=1) == 0 for call in range(5)] == [True] * 4 + [False]
    assert max(throttle.finish(call, "rate_limited", 0, now=1) for call in range(4)) <= 0


def test_a_run_that_makes_progress_loses_nothing_to_a_rate_limit(project, provider):
    limit = provider.agent = TokenBucket(provider.agent, tokens=1000, period_s=0.2)
    judge = provider.judge = TokenBucket(provider.judge, tokens=500, period_s=0.2)
    impatient = variant(model_kwargs={"max_retries": 1})

    run = evaluate(load_tasks(project.suite(16), project.path), [impatient], project.path / "run", Settings())

    assert [attempt.status for attempt in run.attempts.values()] == ["passed"] * 16
    assert limit.refused + judge.refused > 2


def test_a_model_that_only_refuses_is_given_up(tmp_path, provider):
    provider.agent = lambda request: fault(429)

    attempt, _ = attempt_at(
        lambda run_agent: run_agent("Hi."), tmp_path, variant(model_kwargs={"max_retries": 2})
    )

    assert (attempt.status, attempt.reason, len(provider.requests)) == ("error", "provider", 3)


def test_a_call_that_times_out_is_tried_once_more(tmp_path, provider):
    provider.agent = lambda request: provider.closing.wait() and "Too late."

    attempt, _ = attempt_at(
        lambda run_agent: run_agent("Hi."), tmp_path, variant(model_kwargs={"timeout": 0.5})
    )

    assert (attempt.status, len(provider.requests)) == ("error", 2)


@pytest.mark.parametrize("status", [429, 503])
def test_one_subagents_wait_is_not_the_models_time_while_another_works(tmp_path, provider, status):
    faults = [fault(status, retry_after=2)]

    def agent(request):
        if request.prompt == "Waits." and faults:
            return faults.pop()
        if request.prompt == "Works.":
            provider.closing.wait(0.2)
            return play(*[tool("ls", path="/")] * 2)(request)
        parts = [tool("task", description=d, subagent_type="general-purpose") for d in ("Waits.", "Works.")]
        return play(parts)(request) if request.prompt == "Go." else "Done."

    provider.agent = agent

    attempt, trajectory = attempt_at(lambda run_agent: run_agent("Go."), tmp_path)

    works = sum(step.seconds for step in all_steps(trajectory.steps[0].tool_calls[1].steps))
    assert 0.6 <= works <= attempt.latency_s <= attempt.duration_s - 1


def test_a_call_that_blocks_the_loop_does_not_wait_for_ever_for_one_on_it(tmp_path, provider, monkeypatch):
    monkeypatch.setattr(admission, "STANDSTILL_S", 0.3)
    faults, is_out, is_blocked = [fault(429)] * 4, threading.Event(), threading.Event()

    def agent(request):
        if request.prompt == "Slow.":
            is_out.set()
            return is_blocked.wait(30) and "Done."
        if request.prompt == "Go.":
            return is_out.wait(30) and play(tool("summarize"))(request)
        is_blocked.set()
        return faults.pop() if faults else "Short."

    def slow(run_agent):
        run_agent("Slow.")

    def blocks(run_agent, model):
        async def summarize() -> str:
            """Summarize both."""
            return str(len(model.batch(["One.", "Two."])))

        run_agent("Go.", tools=[summarize])

    provider.agent = agent

    run = evaluate([python_task(slow), python_task(blocks)], [variant()], tmp_path, Settings())

    assert [attempt.status for attempt in run.attempts.values()] == ["passed"] * 2


def test_a_broken_model_stops_only_itself(project, provider):
    project.suite(6)
    healthy = provider.agent
    provider.agent = lambda r: (
        fault(404, "No such model.", "model_not_found") if r.model == "typo" else healthy(r)
    )

    result = project.evaluate("--model=openai:typo", "--eval-concurrency=2")

    result.assert_outcomes(passed=6, errors=1, skipped=5)
    result.stdout.fnmatch_lines(["openai:typo was stopped, and the other models continued: *No such model*"])
    assert result.ret == pytest.ExitCode.INTERRUPTED
