"""Entries through the real agent and the real client, against the provider double."""

import asyncio

import pytest
from deepagents import create_deep_agent
from langchain.agents.middleware import wrap_tool_call
from langgraph.checkpoint.memory import InMemorySaver

from pytest_contextbench.records.manifest import SuiteInfo
from pytest_contextbench.runner.evaluate import evaluate
from pytest_contextbench.runner.settings import Settings
from pytest_contextbench.tasks.bfcl.task import BfclTask
from tests.core import variant
from tests.doubles.provider import fault, play, tool
from tests.tasks.bfcl.samples import ATTIC, HALL, lamps, shed, stateful

DIM_HALL, DIM_ATTIC = tool("lamp_dim", room="hall", level=0.5), tool("lamp_dim", room="attic", level=0.2)
WRITE = [
    tool("cd", folder="box"),
    tool("touch", file_name="plan.txt"),
    tool("echo", content="sow", file_name="plan.txt"),
]
READ = tool("cat", file_name="seeds.txt")
BROKEN = {"name": "lamp_dim", "arguments": '{"room": hall'}


@pytest.fixture
def attempt_at(wheel, provider, tmp_path):
    def run(entry, *steps, agent=None, resume=False):
        if steps:
            provider.agent = play(*steps)
        info = SuiteInfo(digest="1")
        task = BfclTask(id="t", suite="s", suite_info=info, category="tool_use", wheel=wheel, entry=entry)
        who = variant(agent=agent and f"{__name__}:{agent.__name__}")
        (attempt,) = evaluate([task], [who], tmp_path / "run", Settings(), resume=resume).attempts.values()
        return attempt

    return run


def outcome(attempt):
    return attempt.cause.name if attempt.cause else attempt.reason or attempt.status


def test_the_model_is_sent_the_entry_and_the_turn_ends_at_its_call(attempt_at, provider):
    history = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}]
    provider.agent = lambda request: tool("lamp_dim", room="hall", level=0.5, config={"fade": "fast"})

    attempt = attempt_at(lamps(HALL, system_prompt="You keep house.", history=history))

    (request,) = provider.requests
    assert (request.prompts, "You keep house." in request.system) == (["Hello.", "Dim."], True)
    (sent,) = [each["parameters"] for each in request.body["tools"] if each["name"] == "lamp_dim"]
    assert sent["properties"] == {
        "room": {"type": "string"},
        "level": {"type": "number", "description": "Choose from: 0.2, 0.5."},
        "config": {"type": "object", "properties": {"fade": {"type": "string"}}},
        "timers": {"type": "array", "items": {"type": "object", "additionalProperties": True}},
    }
    assert "'fade': 'fast'" in attempt.message
    assert (attempt.expected, attempt.ideal_steps) == ("lamp_dim(room='hall', level=0.5)", 1)


@pytest.mark.parametrize(
    ("entry", "steps", "wanted"),
    [
        (lamps(HALL), [tool("ls", path="/"), DIM_HALL], "passed"),
        (lamps(HALL), [tool("dim"), DIM_HALL], "wrong_call_count"),
        (lamps(HALL), [[DIM_HALL, BROKEN]], "malformed_tool_call"),
        (lamps(HALL, ATTIC, group="parallel"), [[DIM_ATTIC, DIM_HALL]], "passed"),
        (lamps(HALL, ATTIC, group="parallel"), [DIM_ATTIC, DIM_HALL], "wrong_call_count"),
        (lamps(group="irrelevance"), [tool("read_file", file_path="/none"), "I cannot."], "passed"),
        (lamps(group="irrelevance"), [tool("invented")], "unwanted_call"),
        (lamps(group="irrelevance"), [BROKEN], "malformed_tool_call"),
        (lamps(group="irrelevance"), [fault(400)], "provider"),
    ],
)
def test_which_calls_count(attempt_at, entry, steps, wanted):
    assert outcome(attempt_at(entry, *steps)) == wanted


def test_the_placeholder_that_ends_a_single_turn_is_not_read(attempt_at, provider):
    attempt = attempt_at(lamps(HALL), tool("ls", path="/"), DIM_HALL)
    assert attempt.read_chars == len(provider.requests[-1].results[0]) > 0


def leaves_tools_to_a_subagent(model, backend, tools=()):
    caller = {"name": "caller", "description": "Calls.", "system_prompt": "Call.", "tools": tools}
    return create_deep_agent(model, backend=backend, subagents=[caller])


def test_a_subagents_call_counts(attempt_at, provider):
    delegate = play(tool("task", description="Hall.", subagent_type="caller"))
    provider.agent = lambda request: DIM_HALL if request.prompt == "Hall." else delegate(request)
    assert outcome(attempt_at(lamps(HALL), agent=leaves_tools_to_a_subagent)) == "passed"


def earlier_calls_take_longer(model, backend, tools=()):
    @wrap_tool_call
    async def slow(request, handler):
        await asyncio.sleep({"cd": 0.1, "touch": 0.05}.get(request.tool_call["name"], 0))
        return await handler(request)

    return create_deep_agent(model, tools, backend=backend, middleware=[slow], checkpointer=InMemorySaver())


def test_calls_run_in_order_and_a_withheld_function_arrives_later(attempt_at, wheel, provider):
    entry = shed(wheel, withheld_until={"cat": 1})

    attempt = attempt_at(entry, [*WRITE, READ], "Written.", READ, "Kale.", agent=earlier_calls_take_longer)

    assert (attempt.status, attempt.ideal_steps, attempt.ideal_tool_calls) == ("passed", 6, 4)
    first, *_, last = provider.requests
    assert ("cat" in first.tools, "cat" in last.tools) == (False, True)
    assert ["kale" in result for result in last.results[-2:]] == [False, True]
    assert "scratch space" in last.prompts[0]
    sent = {each["name"]: each["description"] for each in last.body["tools"]}
    assert all(sent[function["name"]] == function["description"] for function in entry.functions)


def test_a_resumed_conversation_pays_only_for_what_is_left(attempt_at, wheel, provider):
    entry = shed(wheel, withheld_until={"cat": 1})
    assert outcome(attempt_at(entry, WRITE, "Written.", fault(400))) == "provider"
    provider.requests.clear()

    assert outcome(attempt_at(entry, WRITE, "Written.", READ, "Kale.", resume=True)) == "passed"
    assert [request.step for request in provider.requests] == [2, 3]


@pytest.mark.parametrize(("number", "wanted"), [(10**20, "passed"), (10**21, "missing_result")])
def test_a_huge_integer_is_graded_like_any_other(attempt_at, wheel, number, wanted):
    entry = stateful(wheel, {"MathAPI": {}}, [f"add(a={10**20}, b=1)"], ["add(a=1, b=1)"])
    steps = tool("add", a=number, b=1), "Added.", tool("add", a=1, b=1)
    assert outcome(attempt_at(entry, *steps)) == wanted


def test_a_turn_has_twenty_steps(attempt_at, wheel, provider):
    attempt = attempt_at(shed(wheel), *[tool("pwd")] * 21)
    assert (attempt.reason, len(provider.requests[-1].prompts)) == ("step_limit", 1)


def takes_no_tools(model, backend):
    return create_deep_agent(model, backend=backend)


def drops_its_tools(model, backend, **extras):
    return create_deep_agent(model, backend=backend)


def asks_first(model, backend, tools=()):
    return create_deep_agent(model, tools, backend=backend, interrupt_on={"ring": True})


@pytest.mark.parametrize(
    ("agent", "status", "message"),
    [
        (takes_no_tools, "skipped", "needs tools"),
        (drops_its_tools, "error", "drops its `tools`"),
        (asks_first, "error", "paused for approval"),
    ],
)
def test_an_agent_that_cannot_make_a_call_gets_no_pass(attempt_at, agent, status, message):
    attempt = attempt_at(lamps(group="irrelevance"), tool("ring"), agent=agent)
    assert (attempt.status, message in attempt.message) == (status, True)
