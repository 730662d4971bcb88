import json
import re
import time
from itertools import count

import pytest
from langchain_openai import ChatOpenAI

from pytest_contextbench.analysis.comparison import compare
from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.errors import UserError
from pytest_contextbench.records.saved_run import read_run
from pytest_contextbench.records.trajectory import all_steps
from pytest_contextbench.reports.json_report import report_object
from pytest_contextbench.runner.evaluate import evaluate
from pytest_contextbench.runner.settings import Settings
from pytest_contextbench.tasks.loading import load_tasks
from tests.core import python_task, variant
from tests.doubles.provider import fault, play, tool, verdict
from tests.doubles.server import Response
from tests.harness import KEY, MODEL

DOLLAR_A_CALL = ("gpt-5.6-luna=1000,0",)
CHAT = {"use_responses_api": False}


def run(function, path, who=None, *, resume=False, **settings):
    saved = evaluate([python_task(function)], [who or variant()], path, Settings(**settings), resume=resume)
    (attempt,) = saved.attempts.values()
    return attempt, saved.trajectory(attempt)


def delegates(request):
    """Two like subagents, whose replies differ, then one on another model."""
    if request.prompt == "Pick.":
        return tool("ls", path="/") if request.step == 0 else f"Picked {time.monotonic_ns()}."
    same = [tool("task", description="Pick.", subagent_type="general-purpose")] * 2
    return play(same, tool("task", description="Pick.", subagent_type="small"), tool("note", text="x"))(
        request
    )


@pytest.mark.parametrize("kwargs", [{}, CHAT], ids=["responses", "chat"])
def test_a_resume_after_an_outage_pays_only_for_the_call_that_failed(tmp_path, provider, kwargs):
    notes = []

    def note(text: str) -> str:
        """Take a note."""
        notes.append(text)
        return "Noted."

    def works(run_agent):
        notes.clear()
        small = {
            "name": "small",
            "description": "Small.",
            "system_prompt": "Go.",
            "model": "openai:gpt-4o-mini",
        }
        run_agent("Go.", tools=[note], subagents=[small])
        assert notes == ["x"]

    who = variant(model_kwargs=kwargs)
    provider.delay, provider.agent = 0.1, lambda r: fault(400) if "Noted." in r.results else delegates(r)
    first, was = run(works, tmp_path, who)
    provider.agent = delegates
    provider.requests.clear()

    second, now = run(works, tmp_path, who, resume=True)

    assert (first.status, second.status, len(provider.requests)) == ("error", "passed", 1)
    assert (second.steps, second.reused_calls) == (first.steps + 1, 0)
    figures = [[(s.text, s.usage, round(s.seconds, 6)) for s in all_steps(t.steps)] for t in (was, now)]
    assert figures[1][:-1] == figures[0]
    # The two like subagents ran side by side, so their times must not be added up.
    calls = [step.seconds for step in all_steps(now.steps)]
    assert sum(calls) - max(calls[1] + calls[2], calls[3] + calls[4]) <= second.latency_s


def test_compaction_replays_though_its_file_has_a_new_name_each_time(tmp_path, provider):
    def agent(request):
        history = re.search(r"/conversation_history/\S+\.md", json.dumps(request.messages))
        if history and request.prompts[-1] == "Look it up." and not request.results:
            return tool("read_file", file_path=history[0], limit=3)
        return "Fine."

    def compacts(run_agent):
        done = run_agent(
            [*(f"Part {n}. {'word ' * 3000}" for n in range(4)), "Look it up."], max_input_tokens=12000
        )
        assert "Summarized at" in done.calls("read_file")[0].result

    provider.agent = agent
    first, _ = run(compacts, tmp_path / "a")
    provider.requests.clear()

    second, trajectory = run(compacts, tmp_path / "b", reuse=tmp_path / "a")

    assert (first.status, second.status, provider.requests) == ("passed", "passed", [])
    assert any(step.is_summary for step in trajectory.steps)


def test_reuse_pays_from_the_first_request_that_differs_and_says_so(tmp_path, provider):
    def with_result(result):
        def lookup() -> str:
            """Look it up."""
            return result

        def judged(run_agent, judge):
            assert judge(run_agent("Go.", tools=[lookup]).answer, "It is done.")

        return judged

    provider.agent, provider.judge = play(tool("ls", path="/"), tool("lookup")), lambda request: verdict(1)
    run(with_result("old"), tmp_path / "a", prices=DOLLAR_A_CALL)
    provider.requests.clear()

    saved = evaluate(
        [python_task(with_result("new"))],
        [variant(name="renamed")],
        tmp_path / "b",
        Settings(prices=DOLLAR_A_CALL, reuse=tmp_path / "a"),
    )

    report = report_object(merge([saved])[0])
    assert [request.results[-1] for request in provider.requests] == ["new"]
    assert [report[name] for name in ("cost_usd", "paid_usd", "reused_calls", "reused_usd")] == [4, 1, 3, 3]
    assert (
        "3 calls were reused from an earlier run: $3.00 of the cost. This run paid $1.00" in report["notes"]
    )
    compared = compare(merge([read_run(tmp_path / "a")])[0], merge([saved])[0])
    assert compared.notes[0].startswith("new: 1 of 1 attempts reused replies")
    third, _ = run(with_result("new"), tmp_path / "c", prices=DOLLAR_A_CALL, reuse=tmp_path / "b")
    assert (len(provider.requests), third.reused_calls) == (1, 4)


def test_an_agent_that_ran_afresh_is_a_new_sample_though_its_verdict_was_reused(tmp_path, provider):
    def asking(prompt):
        def judged(run_agent, judge):
            assert judge(run_agent(prompt).answer, "It is done.")

        return judged

    provider.agent, provider.judge = play("Done."), lambda request: verdict(1)
    run(asking("Go."), tmp_path / "a")

    attempt, _ = run(asking("Go on."), tmp_path / "b", reuse=tmp_path / "a")

    assert (attempt.steps, attempt.reused_calls, attempt.reused_steps) == (1, 1, 0)
    assert compare(*(merge([read_run(tmp_path / name)])[0] for name in "ab")).notes == ()


def says_hello(run_agent):
    run_agent("Hello.")


def test_each_trial_reuses_only_its_own_replies(tmp_path, provider):
    numbers = count()
    provider.agent = lambda request: f"Reply {next(numbers)}."
    first = evaluate([python_task(says_hello)], [variant()], tmp_path / "a", Settings(trials=2))

    settings = Settings(trials=3, reuse=tmp_path / "a")
    second = evaluate([python_task(says_hello)], [variant()], tmp_path / "b", settings)

    answers = [[a.answer for _, a in sorted(each.attempts.items())] for each in (first, second)]
    assert answers[1] == [*answers[0], "Reply 2."]


@pytest.mark.parametrize(
    "other",
    [
        variant("openai:gpt-4o-mini", name=MODEL),
        variant(model_kwargs={"reasoning_effort": "high"}),
        variant(model_kwargs={"default_headers": {"X-Route": "beta"}}),
        variant(system_prompt="Be brief."),
    ],
    ids=["model", "setting", "header", "prompt"],
)
def test_another_model_or_setting_never_matches(tmp_path, provider, other):
    provider.agent = play()
    run(says_hello, tmp_path / "a")

    attempt, _ = run(says_hello, tmp_path / "b", other, reuse=tmp_path / "a")

    assert (attempt.reused_calls, len(provider.requests)) == (0, 2)


def test_only_the_endpoint_and_settings_of_an_evals_own_model_tell_it_apart(tmp_path, provider):
    def asking(**kwargs):
        def asks(model):
            ChatOpenAI(model="gpt-4o-mini", **kwargs).invoke("Hello.")

        return asks

    provider.agent = play()
    run(asking(), tmp_path / "a")
    changes = [
        {"timeout": 9, "api_key": "sk-rotated"},
        {"temperature": 0.5},
        {"base_url": f"{provider.url}/v2"},
    ]

    reused = [run(asking(**c), tmp_path / str(n), reuse=tmp_path / "a")[0] for n, c in enumerate(changes)]

    assert [attempt.reused_calls for attempt in reused] == [1, 0, 0]


def test_a_failure_that_was_the_models_doing_gets_no_second_chance(tmp_path, provider):
    provider.agent = lambda request: fault(400, "Failed to call a function.", "tool_use_failed")
    run(says_hello, tmp_path / "a")
    provider.agent = play()

    attempt, _ = run(says_hello, tmp_path / "b", reuse=tmp_path / "a")

    assert (attempt.status, attempt.reason, len(provider.requests)) == ("failed", "malformed_tool_call", 1)


def test_a_reply_with_a_secret_is_not_saved_and_so_not_replayed_masked(tmp_path, provider):
    def keeps_it(run_agent):
        assert KEY not in run_agent("Hello.").answer

    provider.agent = play(f"It is {KEY}.")
    run(keeps_it, tmp_path / "a")

    attempt, _ = run(keeps_it, tmp_path / "b", reuse=tmp_path / "a")

    assert attempt.status == "failed"
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_stream_is_retried_whole_and_replayed(tmp_path, provider):
    def events(*data):
        text = "".join(f"data: {json.dumps(each)}\n\n" for each in data)
        return Response(text.encode(), 200, {"Content-Type": "text/event-stream"})

    call = {"index": 0, "id": "c1", "type": "function", "function": tool("ls", path="/")}
    first, last = (
        {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}]}
        for delta, reason in (
            ({"content": "Lo"}, None),
            ({"content": "ok.", "tool_calls": [call]}, "tool_calls"),
        )
    )
    replies = [events(first, last), events(first, {"error": {"message": "overloaded"}}), fault(429)]
    provider.agent = lambda request: replies.pop()

    def streams(model):
        whole, *rest = model.stream("Hello.")
        whole = sum(rest, whole)
        assert (whole.text, [c["args"] for c in whole.tool_calls]) == ("Look.", [{"path": "/"}])

    who = variant(model_kwargs=CHAT)
    attempts = [
        run(streams, tmp_path / "a", who)[0],
        run(streams, tmp_path / "b", who, reuse=tmp_path / "a")[0],
    ]

    assert [(a.status, a.steps, a.reused_calls) for a in attempts] == [("passed", 1, 0), ("passed", 1, 1)]


def test_a_small_budget_buys_verdicts_and_is_not_reset_by_deleting_the_charges(project, provider):
    questions, path = load_tasks(project.suite(8), project.path), project.path / "run"
    provider.delay = 0.05

    def within(budget, **how):
        return evaluate(
            questions, [variant()], path, Settings(budget_usd=budget, prices=DOLLAR_A_CALL), **how
        )

    scored, calls = sum(a.scored for a in within(14).attempts.values()), len(provider.requests)
    (path / "spend.jsonl").unlink()
    within(14, resume=True)

    assert (scored >= 2, len(provider.requests)) == (True, calls)
    assert [a.status for a in within(100, resume=True).attempts.values()] == ["passed"] * 8
    assert len(provider.requests) == 8 * 4


def test_reusing_what_is_not_a_run_is_refused(tmp_path, provider):
    with pytest.raises(UserError, match=r"--eval-reuse: .* is not a run directory"):
        run(says_hello, tmp_path / "b", reuse=tmp_path / "typo")

    assert not (tmp_path / "b").exists()


def is_judged(run_agent, judge):
    assert judge(run_agent("Hello.").answer, "It is done.")


@pytest.mark.parametrize(
    ("variable", "reused"), [("OPENAI_BASE_URL", 0), ("JUDGE_BASE_URL", 1), ("DB_HOST", 2)]
)
def test_an_endpoint_in_the_environment_tells_models_apart(tmp_path, provider, monkeypatch, variable, reused):
    provider.agent, provider.judge = play(), lambda request: verdict(1)
    run(is_judged, tmp_path / "a")
    monkeypatch.setenv(variable, f"{provider.url}/v2")

    attempt, _ = run(is_judged, tmp_path / "b", reuse=tmp_path / "a")

    assert (attempt.status, attempt.reused_calls) == ("passed", reused)


def test_reused_calls_that_had_no_price_get_the_new_one_and_are_not_paid_for(tmp_path, provider):
    provider.agent, provider.judge = play(), lambda request: verdict(1)
    who = variant("openai:local")
    run(is_judged, tmp_path / "a", who, judge="local")

    attempt, _ = run(
        is_judged, tmp_path / "b", who, judge="local", prices=("local=1000,0",), reuse=tmp_path / "a"
    )

    assert (attempt.usage.cost_usd, attempt.reused_usage.cost_usd, attempt.paid_usd) == (2, 2, 0)


def test_calls_that_got_their_price_at_a_resume_count_once_at_the_next(tmp_path, provider):
    who, prices = variant("openai:local"), ("local=1000,0",)
    provider.agent = play(tool("ls", path="/"), fault(400))
    run(says_hello, tmp_path, who, judge="rules")
    run(says_hello, tmp_path, who, judge="rules", resume=True, prices=prices)
    provider.agent = play(tool("ls", path="/"))

    attempt, _ = run(says_hello, tmp_path, who, judge="rules", resume=True, prices=prices, budget_usd=1.5)

    assert attempt.status == "passed"


@pytest.mark.parametrize("reuses", [False, True], ids=["resume", "reuse"])
def test_subagents_that_follow_a_replay_keep_to_the_budget(tmp_path, provider, reuses):
    parts = [tool("task", description=f"Part {n}.", subagent_type="general-purpose") for n in range(8)]
    provider.agent, provider.delay = lambda r: play(parts)(r) if r.prompt == "Hello." else "Done.", 0.2
    task, first = [python_task(says_hello)], tmp_path / "a"
    evaluate(task, [variant()], first, Settings(budget_usd=1, prices=DOLLAR_A_CALL))

    settings = Settings(budget_usd=3 - reuses, prices=DOLLAR_A_CALL, reuse=first if reuses else None)
    evaluate(task, [variant()], tmp_path / "b" if reuses else first, settings, resume=not reuses)

    assert len(provider.requests) == 3


def test_a_run_that_paid_under_a_cent_does_not_say_that_it_paid_nothing(provider, tmp_path):
    def asks(run_agent):
        run_agent("Hi")

    def asks_more(run_agent):
        run_agent("Hi")
        run_agent("And?")

    asks_more.__name__ = asks.__name__
    provider.agent = play()
    run(asks, tmp_path / "a")

    saved = evaluate([python_task(asks_more)], [variant()], tmp_path / "b", Settings(reuse=tmp_path / "a"))

    (note,) = (note for note in report_object(merge([saved])[0])["notes"] if "reused" in note)
    assert note.endswith(": $0.0002 of the cost. This run paid $0.0002")
