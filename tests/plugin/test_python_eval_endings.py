"""A Python eval that ends badly is a failure only if that was the model's doing."""

import re

from tests.doubles.provider import fault, tool, verdict
from tests.harness import KEY


def outcomes(project):
    return {a.case_id: (a.status, a.reason) for a in project.attempts()}


ENDINGS = """
import json
import re
from contextlib import suppress

import pytest
from deepagents import create_deep_agent

def broken() -> str:
    "Raises."
    raise ValueError("a bug in the tool")

def test_fault(run_agent): run_agent("fault")
def test_fault_swallowed(run_agent):
    with suppress(Exception): run_agent("fault")
def test_fault_swallowed_then_skipped(model):
    try: model.invoke("fault")
    except Exception: pytest.skip("flaky")
def test_fault_swallowed_then_judged(run_agent, judge):
    with suppress(Exception): run_agent("fault")
    assert judge("", "It is right.")
@pytest.fixture
def faulted(run_agent): run_agent("fault")
def test_fault_in_a_fixture(faulted): pass

def test_steps(run_agent): run_agent("loop")
def test_steps_swallowed(model):
    with suppress(Exception): create_deep_agent(model).invoke({"messages": "loop"})
@pytest.fixture
def looped(run_agent): run_agent("loop")
def test_steps_in_a_fixture(looped): pass
def test_overflow(model): model.invoke("overflow")

def test_broken_exit(run_agent): run_agent("hi"); raise SystemExit
def test_wrong_file(run_agent): run_agent("hi").files["/out.txt"]
def test_wrong_json(run_agent): json.loads(run_agent("hi").answer)
def test_wrong_match(run_agent): re.search("x(y)", run_agent("hi").answer).group(1)
def test_wrong_by_fail(run_agent): run_agent("hi"); pytest.fail("no")
def test_wrong_by_judge(run_agent, judge): assert judge(run_agent("hi").answer, "It is {long}.", "It rhymes.")
def test_wrong_with_a_call_beyond_the_ideal(run_agent, model):
    assert run_agent("hi", ideal=["Done."]).answer != model.invoke("hi").text

def test_broken_name(run_agent): assert run_agent("hi").answer == expected
def test_broken_attribute(run_agent): assert run_agent("hi").anwser
def test_broken_step_attribute(run_agent): assert run_agent("hi").steps[0].calls
def test_broken_use(run_agent): assert "Done" in run_agent("hi")
def test_broken_method(run_agent): assert len(run_agent("hi").calls) == 0
def test_broken_path(run_agent): assert run_agent("hi").answer == open("expected.txt").read()
def test_broken_argument(run_agent): run_agent("hi", file={})
def test_broken_memory(run_agent): run_agent("hi", memory="/AGENTS.md")
def test_broken_ideal(run_agent): run_agent("hi", ideal="Done.")
def test_broken_criteria(run_agent, judge): judge(run_agent("hi").answer)
def test_broken_without_a_call(model): pass

def test_tool(run_agent): run_agent("break", tools=[broken])
def test_tool_in_own_agent(model): create_deep_agent(model, [broken]).invoke({"messages": "break"})
def test_skip(run_agent): run_agent("hi"); pytest.skip("not today")
"""


def test_each_ending_is_put_down_to_whoever_caused_it(project, provider):
    project.write("test_endings.py", ENDINGS)
    replies = {
        "fault": fault(500, f"down, and your key is {KEY}"),
        "overflow": fault(400, "over the maximum context length", "context_length_exceeded"),
        "loop": tool("ls", path="/"),
        "break": tool("broken"),
        "hi": "Done.",
    }
    provider.agent = lambda request: replies[request.prompt]
    provider.judge = lambda request: verdict(0.0, "It does not rhyme.")

    result = project.evaluate("--eval-max-steps=3", '--eval-model-kwargs={"max_retries": 0}')

    due = {
        "fault": ("error", "provider"),
        "steps": ("failed", "step_limit"),
        "overflow": ("failed", "context_overflow"),
        "wrong": ("failed", "assertion"),
        "broken": ("error", "setup"),
        "tool": ("error", "agent"),
        "skip": ("skipped", None),
    }
    names = re.findall(r"def (test_\w+)", ENDINGS)
    assert outcomes(project) == {name: due[name.split("_")[1]] for name in names}
    assert "passed" not in result.parseoutcomes()
    attempts = {a.case_id: a for a in project.attempts()}
    assert (attempts["test_steps_in_a_fixture"].steps, attempts["test_skip"].steps) == (3, 1)
    assert attempts["test_wrong_by_judge"].rationale == "It does not rhyme."
    assert attempts["test_broken_memory"].message == "run_agent's memory must be a list, not str"
    assert attempts["test_wrong_with_a_call_beyond_the_ideal"].ideal_steps is None
    (asked,) = provider.judge_requests
    assert "- It is {long}.\n- It rhymes." in asked.prompt
    assert KEY not in result.stdout.str()


def test_a_slow_agent_hits_the_time_limit(project, provider):
    project.write("test_slow.py", "def test_slow(run_agent): run_agent('hi')")
    provider.delay = 60

    project.evaluate("--eval-timeout=0.3")

    assert outcomes(project) == {"test_slow": ("failed", "time_limit")}
