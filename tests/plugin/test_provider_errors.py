import json
import random
import shutil
import subprocess
import sys
import threading

import pytest

from tests.doubles.provider import answering, fault, matching_judge, play, tool, verdict, write_answer
from tests.doubles.server import DROP
from tests.harness import KEY, MODEL, number_in


def outcome(attempt):
    return attempt.case_id, attempt.status, attempt.score, attempt.steps, attempt.tool_calls, attempt.usage


def test_scores_survive_a_fifth_of_calls_failing(project, provider):
    project.suite(20)
    provider.agent = agent = answering(
        lambda r: "nobody" if number_in(r) % 5 == 0 else f"owner-{number_in(r)}"
    )
    project.evaluate(run="clean")
    chance, lock, injected, stalled = random.Random(4), threading.Lock(), [], []

    def flaky(reply, kinds):
        def respond(request):
            with lock:
                if chance.random() >= 0.2:
                    return reply(request)
                # A call is tried only once more after a time-out, so no attempt stalls twice.
                if (kind := kinds[len(injected) % len(kinds)]) == "stall" and request.prompt in stalled:
                    return reply(request)
                injected.append(kind)
                stalled.extend([request.prompt] * (kind == "stall"))
            if kind == "stall":
                provider.closing.wait()
            return {"429": fault(429, retry_after=1), "503": fault(503)}.get(kind, DROP)

        return respond

    provider.agent = flaky(agent, ["429", "503", "drop", "stall"])
    # A stalled judge call is given up only after the reference judge's 120 s.
    provider.judge = flaky(matching_judge, ["429", "503", "drop"])
    project.evaluate('--eval-model-kwargs={"timeout": 3}', "--eval-concurrency=20", run="flaky")

    assert set(injected) == {"429", "503", "drop", "stall"}
    assert list(map(outcome, project.attempts("flaky"))) == list(map(outcome, project.attempts("clean")))


def test_waiting_out_a_rate_limit_is_not_charged_to_the_model(project, provider):
    project.suite(1)
    answer, replies = provider.agent, [fault(429, retry_after=4)]
    provider.agent = lambda request: replies.pop() if replies else answer(request)

    project.evaluate("--eval-timeout=3").assert_outcomes(passed=1)

    (attempt,) = project.attempts()
    assert attempt.duration_s - attempt.latency_s >= 4


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (fault(401, "Incorrect API key."), "*cannot be used*Incorrect API key*"),
        (fault(404, "No such route."), "*cannot be used*use_responses_api*"),
        (fault(429, "Out of credit.", code="insufficient_quota"), "*cannot be used*Out of credit*"),
    ],
    ids=["401", "404", "quota"],
)
def test_a_hopeless_model_stops_the_run_at_once(project, provider, reply, cause):
    project.suite(30)
    provider.agent = lambda request: reply

    result = project.evaluate("--eval-concurrency=2")

    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines([f"The run stopped: {cause}"])
    assert len(provider.requests) <= 2


def test_a_hopeless_judge_stops_the_run_and_keeps_the_answers(project, provider):
    project.suite(30)
    provider.judge = lambda request: fault(404, "No such model.", code="model_not_found")

    result = project.evaluate("--eval-concurrency=2", "--eval-judge=misspelt")

    result.stdout.fnmatch_lines(["The run stopped: the judge misspelt failed*No such model*"])
    assert len(provider.started) <= 2
    assert [attempt.awaits_grade for attempt in project.attempts()] == [True] * len(provider.started)


def test_a_stall_does_not_use_up_a_short_time_limit(project, provider):
    project.suite(1)
    answer, stalls = provider.agent, [True]

    def agent(request):
        if request.step == 1 and stalls and stalls.pop():
            provider.closing.wait()
        return answer(request)

    provider.agent = agent

    project.evaluate("--eval-timeout=3").assert_outcomes(passed=1)

    assert len(provider.agent_requests) == 4


def test_errors_that_recur_do_not_keep_a_resumed_run_from_the_rest(project, provider):
    project.suite(14)
    healthy = provider.agent
    provider.agent = lambda request: fault(400) if number_in(request) < 10 else healthy(request)
    project.evaluate("--eval-concurrency=1").assert_outcomes(errors=10, skipped=1)

    project.evaluate("--eval-concurrency=1", "--eval-resume").assert_outcomes(errors=10, passed=4)


def test_parallel_subagents_overshoot_the_budget_by_one_call_and_all_of_it_is_reported(project, provider):
    project.suite(1)
    tasks = [tool("task", description=f"Part {n}.", subagent_type="general-purpose") for n in range(10)]
    provider.agent = lambda request: "Found." if request.prompt.startswith("Part") else tasks
    provider.delay = 0.1

    project.evaluate("--eval-price=gpt-5.6-luna=1000,0", "--eval-budget=1.5", "--evals-report-file=r.json")

    report = json.loads((project.path / "r.json").read_text())
    assert (len(provider.requests), report["paid_usd"], report["unfinished"]) == (2, 2.0, 1)


def test_a_later_budget_counts_what_was_spent_before_the_price_was_known(project, provider):
    project.suite(3)
    project.evaluate("--eval-judge=rules", "-k", "lockers-0", model="openai:house")

    flags = ["--eval-judge=rules", "--eval-resume", "--eval-price=house=1000,0", "--eval-budget=3"]
    result = project.evaluate(*flags, model="openai:house")

    result.stdout.fnmatch_lines(["The run stopped: the budget of $3 is spent"])
    assert len(provider.requests) == 3


def test_a_streak_of_errors_stops_the_run_resumably(project, provider):
    project.suite(20)
    healthy, provider.agent = provider.agent, lambda request: fault(500)

    stopped = project.evaluate("--eval-concurrency=2", '--eval-model-kwargs={"max_retries": 1}')
    calls, provider.agent = len(provider.requests), healthy

    stopped.stdout.fnmatch_lines(["The run stopped: 10 errors in a row*"])
    assert calls in (20, 22)
    project.evaluate("--eval-resume").assert_outcomes(passed=20)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_budget_holds_and_what_it_cuts_off_is_resumable(project, provider, workers):
    project.suite(12)
    # Each call of the double then costs $1.
    limits = ["--eval-price=gpt-5.6-luna=1000,0", "--eval-concurrency=2"]

    stopped = project.evaluate(*limits, "--eval-budget=15", "-n", workers)
    calls, saved = len(provider.requests), project.attempts()

    assert stopped.ret == pytest.ExitCode.INTERRUPTED
    stopped.stdout.fnmatch_lines(
        ["The run stopped: the budget of $15 is spent", "*--eval-resume and a higher --eval-budget"]
    )
    assert 15 <= calls < 15 + 2 * max(int(workers), 1)
    assert {attempt.status for attempt in saved} <= {"passed", "ungraded"}

    project.evaluate(*limits, "--eval-budget=15", "--eval-resume")
    assert len(provider.requests) == calls
    project.evaluate(*limits, "--eval-budget=100", "--eval-resume").assert_outcomes(passed=12)
    assert {attempt.id for attempt in saved} <= {attempt.id for attempt in project.attempts()}


def test_no_key_reaches_any_output(project, provider):
    project.suite(3)
    given, header = "sk-in-the-kwargs-987654", "header-token-55555"
    leak = f"{KEY} {given} {header}"
    agents = [play(write_answer(leak)), lambda request: fault(400, leak), lambda request: fault(401, leak)]
    provider.agent = lambda request: agents[number_in(request)](request)
    provider.judge = lambda request: verdict(0, leak)
    kwargs = json.dumps({"api_key": given, "default_headers": {"X-Auth-Token": header}})

    result = project.evaluate(
        f"--eval-model-kwargs={kwargs}", "--junitxml=junit.xml", "--evals-report-file=r.json", "-l"
    )

    assert provider.agent_requests[0].headers["Authorization"] == f"Bearer {given}"
    written = [path.read_text(errors="replace") for path in project.path.rglob("*") if path.is_file()]
    everything = "\n".join([*written, *result.outlines, *result.errlines])
    assert "[redacted]" in everything
    assert [secret for secret in leak.split() if secret in everything] == []


def test_a_full_disk_stops_the_run_and_loses_no_answer(project, provider, small_disk):
    project.suite(30)
    provider.agent = lambda r: play(write_answer(f"owner-{number_in(r)}"), "long " * 60_000)(r)

    result = small_disk("pytest", f"--model={MODEL}", "--eval-run=disk/run", "--eval-concurrency=3")

    assert "The run stopped: cannot write to" in result.stdout
    assert "No space left on device" in result.stdout
    assert 0 < len(provider.started) < 30
    assert [attempt.status for attempt in project.attempts()] == ["passed"] * len(provider.started)
    project.evaluate("--eval-resume").assert_outcomes(passed=30)
    assert len(provider.started) == 30


@pytest.fixture
def small_disk(project):
    """Runs a module with a real 5 MB file system at disk/, and copies disk/run out to run/ afterwards."""
    (project.path / "disk").mkdir()
    mounted = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--size",
        str(5 * 2**20),
        "--tmpfs",
        str(project.path / "disk"),
    ]
    if not shutil.which("bwrap") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("needs bubblewrap to mount a small file system")

    def run(*args):
        command = [*mounted, "sh", "-c", '"$@"; cp -r disk/run run', "-", sys.executable, "-m", *args]
        return subprocess.run(command, cwd=project.path, capture_output=True, text=True, timeout=240)

    return run
