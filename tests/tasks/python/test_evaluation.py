import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from deepagents import create_deep_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_openai import ChatOpenAI

from pytest_contextbench import call
from pytest_contextbench.workspace.sandbox.limits import SandboxError
from tests.core import attempt_at, variant
from tests.doubles.provider import INPUT_TOKENS, play, tool


def test_two_threads_keep_their_own_trajectories(tmp_path):
    both, runs = threading.Barrier(2), []

    def meet(tag: str) -> str:
        """Wait for the other."""
        both.wait(timeout=30)
        return tag

    def two(run_agent):
        def one(tag):
            return run_agent(f"do {tag}", tools=[meet], ideal=[call("meet", tag=tag), f"done {tag}"])

        with ThreadPoolExecutor(2) as pool:
            runs.extend(pool.map(one, "ab"))

    attempt, _ = attempt_at(two, tmp_path, variant("reference"))

    assert [(r.answer, len(r.steps), [c.result for c in r.calls()]) for r in runs] == [
        ("done a", 2, ["a"]),
        ("done b", 2, ["b"]),
    ]
    assert (attempt.status, attempt.steps, attempt.ideal_steps) == ("passed", 4, 4)


@pytest.fixture
def _checker_says_yes(provider):
    provider.agent = lambda request: "YES" if "Is that right?" in request.prompt else "Paris"


def checks_after_run_agent(run_agent):
    run = run_agent("The capital of France?", ideal=["Paris"])
    assert ChatOpenAI(model="gpt-4o-mini").invoke(f"{run.answer}. Is that right?").text == "YES"


def checks_around_its_own_agent(model):
    checker = ChatOpenAI(model="gpt-4o-mini")
    checker.invoke([("system", "You check."), ("user", "Is that right?")])
    create_deep_agent(model).invoke({"messages": "The capital of France?"})


@pytest.mark.usefixtures("_checker_says_yes")
@pytest.mark.parametrize(
    ("function", "ideal"), [(checks_after_run_agent, 1), (checks_around_its_own_agent, None)]
)
def test_a_checker_model_is_paid_for_as_a_judge_and_is_not_the_agent(tmp_path, function, ideal):
    attempt, trajectory = attempt_at(function, tmp_path)

    assert (attempt.status, attempt.question, attempt.answer) == ("passed", "The capital of France?", "Paris")
    assert (attempt.steps, attempt.ideal_steps) == (1, ideal)
    assert attempt.agent_usage.input_tokens == attempt.judge_usage.input_tokens == INPUT_TOKENS
    assert "You check" not in trajectory.system_prompt


@pytest.mark.usefixtures("_checker_says_yes")
def test_a_check_by_the_model_under_test_is_not_the_answer(tmp_path):
    def checks_itself(run_agent, model):
        model.invoke(f"{run_agent('The capital of France?').answer}. Is that right?")

    attempt, _ = attempt_at(checks_itself, tmp_path)

    assert (attempt.question, attempt.answer) == ("The capital of France?", "Paris")


def test_a_long_question_keeps_both_ends_and_says_what_is_left_out(tmp_path):
    prompt = "START" + "x" * 30_000 + "END"

    attempt, trajectory = attempt_at(lambda run_agent: run_agent(prompt), tmp_path, variant("idle"))

    start, note, end = attempt.question.split("\n")
    assert (start[:5], end[-3:], trajectory.turns[0].prompt) == ("START", "END", prompt)
    assert note == f"[{len(prompt) - len(start + end):,} characters left out; the trajectory has them]"


def test_an_evals_prompt_adds_to_the_variants(tmp_path):
    who = variant("idle", name="terse", system_prompt="Be terse.")

    attempt, trajectory = attempt_at(
        lambda run_agent: run_agent("hi", system_prompt="Speak Welsh."), tmp_path, who
    )

    assert (trajectory.system_prompt.strip(), attempt.task_set_prompt) == ("Be terse.\n\nSpeak Welsh.", True)


def test_a_sandbox_error_that_the_agent_swallows_is_still_an_error(tmp_path, provider):
    def shell() -> str:
        """Run a command."""
        raise SandboxError("the sandbox did not start")

    def gives_up(run_agent, model):
        run_agent(
            "Go.", agent=create_deep_agent(model, [shell], middleware=[ToolRetryMiddleware(max_retries=0)])
        )

    provider.agent = play(tool("shell"), "I give up.")

    attempt, _ = attempt_at(gives_up, tmp_path)

    assert attempt.answer == "I give up."
    assert (attempt.status, attempt.reason, attempt.message) == (
        "error",
        "setup",
        "the sandbox did not start",
    )
