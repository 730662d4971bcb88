import json

from pytest_contextbench.records.spend import read_charges
from tests.doubles.provider import INPUT_TOKENS, play, tool, verdict
from tests.doubles.server import Response
from tests.harness import KEY, MODEL

READS_A_FILE = """
import pytest
from pytest_contextbench import call

@pytest.mark.eval_category("file_operations")
def test_port(run_agent):
    run = run_agent(
        "Which port is in /a.conf?",
        files={"/a.conf": "port=8012"},
        ideal=[call("read_file", file_path="/a.conf"), "8012"],
    )
    assert "8012" in run.answer
    assert "8012" in run.calls("read_file")[0].result

def test_ordinary():
    assert True
"""


def test_a_python_eval_is_an_attempt_and_an_ordinary_test_is_not(project, provider):
    project.write("test_files.py", READS_A_FILE)
    provider.agent = play(tool("ls", path="/"), tool("read_file", file_path="/a.conf"), "It is 8012.")

    result = project.evaluate("--model=reference", "--model=idle")

    result.assert_outcomes(passed=3, failed=1)
    idle, real, reference = project.attempts()
    assert (idle.status, idle.reason) == ("failed", "assertion")
    assert (real.case_id, real.category, real.status) == ("test_port", "file_operations", "passed")
    assert (real.steps, real.tool_calls, real.ideal_steps, real.ideal_tool_calls) == (3, 2, 2, 1)
    assert (reference.status, reference.steps, reference.tool_calls) == ("passed", 2, 1)


def test_reference_warns_of_an_ideal_whose_call_fails(project):
    mistyped = READS_A_FILE.replace('{"/a.conf"', '{"/a.cnof"')
    project.write("test_files.py", mistyped.replace('run.calls("read_file")[0].result', "run.answer"))

    result = project.evaluate(model="reference")

    result.stdout.fnmatch_lines(["*test_port*", "*the ideal's call of read_file failed:*/a.conf*not found*"])


WAYS_TO_RUN = """
import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from deepagents import create_deep_agent
from langgraph.graph import MessagesState, StateGraph
from pytest_contextbench import call

ASK = {"messages": [{"role": "user", "content": "delegate"}]}
LS, TASK = call("ls", path="/"), call("task", subagent_type="general-purpose", description="look")
IDEAL = [TASK, LS, "Done.", "Done."]

@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"

@pytest.fixture(scope="module")
async def lasting_loop():
    yield

def test_run_agent(run_agent):
    run = run_agent("delegate", ideal=IDEAL)
    assert (len(run.steps), [made.name for made in run.calls()]) == (2, ["task", "ls"])

@pytest.mark.anyio
async def test_awaited(run_agent, judge, lasting_loop):
    (run,) = await asyncio.gather(run_agent("delegate", ideal=IDEAL))
    assert await judge(run.answer, "It says done.")

@pytest.mark.anyio
async def test_own_async(model, lasting_loop):
    await create_deep_agent(model).ainvoke(ASK)

def test_own_on_a_new_loop(model):
    asyncio.run(create_deep_agent(model).ainvoke(ASK))

def test_own(model):
    create_deep_agent(model).invoke(ASK)

def test_own_by_name_in_a_thread(model_name):
    with ThreadPoolExecutor() as pool:
        pool.submit(create_deep_agent(model_name).invoke, ASK).result()

def test_own_handed_over(run_agent, model):
    run = run_agent("delegate", agent=create_deep_agent(model), files={"a.txt": "x"}, ideal=IDEAL)
    assert "/a.txt" in run.calls("ls")[0].result
    assert run.files == {"/a.txt": "x"}

@pytest.fixture
def ran(run_agent):
    return run_agent("delegate", ideal=IDEAL)

def test_in_a_fixture(ran):
    assert ran.answer == "Done."

def test_graph(run_agent, model):
    def reply(state):
        return {"messages": [model.invoke(state["messages"])]}

    graph = StateGraph(MessagesState).add_node(reply).set_entry_point("reply").compile()
    run = run_agent(["count", "count"], agent=graph, ideal=["1", "2"])
    assert [turn.answer for turn in run.turns] == ["1", "2"]
"""


def test_every_way_to_run_an_agent_is_counted_alike(project, provider):
    project.write("test_ways.py", WAYS_TO_RUN)
    delegate = play(tool("task", subagent_type="general-purpose", description="look"))
    agents = {
        "delegate": delegate,
        "look": play(tool("ls", path="/")),
        "count": lambda r: str(len(r.prompts)),
    }
    provider.agent = lambda request: agents[request.prompt](request)
    provider.judge = lambda request: verdict(1.0)

    result = project.evaluate("--model=reference")

    result.assert_outcomes(passed=13, skipped=5)
    real = {a.case_id: a for a in project.attempts() if a.model == MODEL}
    assert (real.pop("test_graph").steps, len(real)) == (2, 8)
    for attempt in real.values():
        assert (attempt.steps, attempt.tool_calls) == (4, 2), attempt.case_id
        assert attempt.agent_usage.input_tokens == attempt.subagent_usage.input_tokens == 2 * INPUT_TOKENS
        assert 0 < attempt.latency_s <= attempt.duration_s
    assert real["test_awaited"].judge_usage.input_tokens == INPUT_TOKENS
    assert len(read_charges(project.path / "run")) == len(provider.requests) == 8 * 4 + 2 + 1
    result.stdout.fnmatch_lines_random(
        [
            "*1 skipped: this eval needs a model judge*",
            "*3 skipped: the reference model has no ideal*",
            "*1 skipped: reference cannot be built from model_name*",
        ]
    )


def test_without_a_model_or_a_judge_evals_say_why_they_are_skipped(project, provider, monkeypatch):
    project.write(
        "test_judged.py", "def test_judged(run_agent, judge): assert judge(run_agent('a').answer, 'b')"
    )
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("BASETEN_API_KEY", KEY)

    project.pytest().stdout.fnmatch_lines(["*1 skipped: evals run only with --model*"])
    result = project.evaluate(model="baseten:some/model")

    result.stdout.fnmatch_lines(["*1 skipped: this eval needs a model judge*JUDGE_API_KEY*"])
    assert ([a.status for a in project.attempts()], provider.requests) == (["skipped"], [])


COMPACTS = """
def test_compacts(run_agent):
    run = run_agent(["word " * 4000] * 3, max_input_tokens=16_000)
    assert [step.is_summary for step in run.steps] == [False, False, True, False]
"""


def test_a_small_window_holds_with_an_output_limit_that_is_larger(project, provider):
    project.write("test_window.py", COMPACTS)
    provider.agent = play()

    project.evaluate('--eval-model-kwargs={"max_tokens": 64000}').assert_outcomes(passed=1)

    assert [request.body["max_output_tokens"] for request in provider.requests] == [64000] * 4


STREAMS = """
import asyncio
import pytest

@pytest.mark.parametrize("loop", [1, 2])
def test_streams(model, loop):
    async def pieces():
        return [chunk.text async for chunk in model.astream("hi") if chunk.text]

    assert asyncio.run(pieces()) == ["Do", "ne."]
"""


def test_the_model_streams_on_any_event_loop(project, provider):
    project.write("test_streams.py", STREAMS)
    deltas = [
        {"choices": [{"index": 0, "delta": {"role": "assistant", "content": s}}]} for s in ("Do", "ne.")
    ]
    events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, deltas), "[DONE]"])
    provider.agent = lambda request: Response(events.encode(), 200, {"Content-Type": "text/event-stream"})

    project.evaluate('--eval-model-kwargs={"use_responses_api": false}').assert_outcomes(passed=2)

    assert [(a.steps, a.answer) for a in project.attempts()] == [(1, "Done.")] * 2
