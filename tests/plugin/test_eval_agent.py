"""--eval-agent puts the user's own agent under cases and Python evals."""

from tests.doubles.provider import play, tool, write_answer
from tests.harness import ROOT

EVALS = """
def test_plain(run_agent):
    assert "x" in run_agent("read", files={"/a.txt": "x"}).calls("read_file")[0].result

def test_with_a_prompt(run_agent):
    run_agent("read", system_prompt="Speak softly.")
"""

GRAPH = """
from langgraph.graph import MessagesState, StateGraph

def build(model, backend):
    async def answer(state):
        reply = await model.ainvoke(state["messages"])
        await backend.awrite("/app/answer.txt", reply.text)
        return {"messages": [reply]}

    return StateGraph(MessagesState).add_node(answer).set_entry_point("answer").compile()
"""


def test_the_example_runs_with_its_prompt_and_its_subagent_is_counted(project, provider):
    project.suite(1)
    project.write("test_mine.py", EVALS)
    project.write("examples/careful_agent.py", (ROOT / "examples" / "careful_agent.py").read_text())
    agents = {
        "Who": play(tool("task", subagent_type="checker", description="check"), write_answer("owner-0")),
        "check": play(tool("grep", pattern="owner")),
        "read": play(tool("read_file", file_path="/a.txt")),
    }
    provider.agent = lambda request: agents[request.prompt.split()[0]](request)

    project.evaluate("--eval-agent=examples.careful_agent:build").assert_outcomes(passed=3)

    assert [(a.kind, a.steps, a.tool_calls) for a in project.attempts()] == [
        ("case", 5, 3),
        ("python", 2, 1),
        ("python", 2, 1),
    ]
    main = [request.system for request in provider.agent_requests if request.prompt != "check"]
    assert all("Search before you read" in system for system in main)
    assert sum("Speak softly." in system for system in main) == 2


def test_a_plain_graph_answers_cases_and_skips_evals_that_need_more(project, provider):
    project.suite(1)
    project.write("test_mine.py", EVALS)
    project.write("mine.py", GRAPH)
    provider.agent = play("owner-0")

    result = project.evaluate("--eval-agent=mine:build")

    assert [(a.status, a.steps) for a in project.attempts()] == [("passed", 1), ("failed", 1), ("skipped", 0)]
    result.stdout.fnmatch_lines(["*needs system_prompt, which --eval-agent mine:build does not take*"])


def test_a_factory_that_raises_stops_the_run_before_any_call(project, provider):
    project.suite(1)
    project.write("test_mine.py", EVALS)
    project.write("mine.py", "def build(model, backend): raise KeyError('CRM_URL')")

    result = project.evaluate("--eval-agent=mine:build")

    result.stderr.fnmatch_lines(["ERROR: --eval-agent mine:build raised KeyError: 'CRM_URL'"])
    assert (result.ret, provider.requests, (project.path / "run").exists()) == (4, [], False)
