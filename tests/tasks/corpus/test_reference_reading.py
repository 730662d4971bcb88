"""The reference model's script, through the real file tools and without an agent around it."""

import math

import pytest
from deepagents.middleware.filesystem import FilesystemMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage

from pytest_contextbench.suites.corpus import Corpus
from pytest_contextbench.suites.loading import load_suite
from pytest_contextbench.tasks.corpus.audit import Audit
from pytest_contextbench.tasks.corpus.notation import parse_plan
from pytest_contextbench.tasks.corpus.reference.ideal import Ideals
from pytest_contextbench.tasks.corpus.reference.script import fields_by_file, reference_script
from pytest_contextbench.tasks.corpus.solver import solve
from pytest_contextbench.tasks.corpus.tables import Tables
from pytest_contextbench.workspace.files import Workspace
from tests.tasks.corpus.towns import RICHEST, SAME_STATE, corpus, hamlet, owner_of, town

CAP = 80_000
MONEY = {"total": "sum(bank_accounts.balance)"}


def follow(plan, files):
    """The tools called in each step, the closing message, and what was written."""
    written, messages, steps = {}, [HumanMessage("")], []
    tools = {tool.name: tool for tool in FilesystemMiddleware(backend=Workspace(written, files)).tools}
    while not isinstance(step := reference_script(plan, shell=False)(messages), str):
        calls = [{"name": c.name, "args": c.args, "id": f"{len(steps)}-{n}"} for n, c in enumerate(step)]
        messages.append(AIMessage("", tool_calls=calls))
        for made in calls:
            runtime = ToolRuntime(
                state={}, context=None, config={}, stream_writer=print, tool_call_id=made["id"], store=None
            )
            messages.append(tools[made["name"]].invoke({**made["args"], "runtime": runtime}))
        steps.append([made["name"] for made in calls])
    return steps, step, written.get("/app/answer.txt", b"").decode()


def fewest_calls(plan, files):
    """Under the documented rule, with hindsight: for each file, its pages or one page and its searches."""
    calls = 2
    for file, fields in fields_by_file(plan).items():
        lines = list(enumerate(files[file].decode().lower().split("\n"), 1))
        labels = ["### ", *(f"{field}: " for field in fields if (file, field) != ("people.txt", "name"))]
        sizes = [sum(len(f"  {n}: {line}\n") for n, line in lines if label in line) for label in labels]
        pages = max(math.ceil(len(files[file]) / CAP), math.ceil(len(lines) / 6000))
        calls += min(pages, 1 + len(labels)) if max(sizes) <= CAP else pages
    return calls


def check(plan, files):
    steps, _, answer = follow(plan, files)
    assert answer == solve(plan, Tables(files)).answer != ""
    ideal = Ideals(Corpus(None, files), shell=False).measure(plan)
    assert (ideal.steps, ideal.tool_calls) == (len(steps) + 1, sum(map(len, steps)))
    return steps


@pytest.mark.parametrize(
    ("size", "rounds", "tool"), [(30, 1, "read_file"), (900, 2, "grep"), (2400, 2, "read_file")]
)
def test_it_takes_the_fewest_calls_at_any_size(size, rounds, tool):
    files = town(size, states=20)
    plan = parse_plan([{"has": "pets", "species": "Cat"}, RICHEST, SAME_STATE, RICHEST, SAME_STATE, MONEY])
    steps = check(plan, files)
    assert len(steps) == rounds + 2
    assert tool in steps[-2]
    assert sum(map(len, steps)) == fewest_calls(plan, files)


@pytest.mark.parametrize(
    ("later", "tool"), [((2, "y" * 900, "1"), "read_file"), ((2, "y", "2" + " " * 400), "grep")]
)
def test_a_file_that_is_unlike_its_first_page_costs_a_step_and_no_record(later, tool):
    rows = [(1, "x" * 300, "1")] * 600 + [later] * 250
    files = corpus([("Ada Quill", "1950-03-01")], bank_accounts=("note balance", rows))
    where = {"note": later[1]} if tool == "read_file" else {"balance": later[2].strip()}
    steps = check(parse_plan([{"find": "bank_accounts", **where}, MONEY]), files)
    assert [set(step) for step in steps[2:4]] == [{tool}, {"read_file"}]


def test_empty_files_and_missing_last_newlines_are_read():
    files = {name: text.rstrip() for name, text in hamlet().items()} | {"credit_cards.txt": b""}
    check(parse_plan([owner_of("Tiny"), SAME_STATE, {"lacks": "credit_cards"}, RICHEST]), files)


def test_it_gives_up_and_measures_nothing_where_the_tools_cannot_show_a_file():
    files = hamlet() | {"pets.txt": hamlet()["pets.txt"] + b"name: " + b"x" * CAP + b"\n"}
    plan = parse_plan([owner_of("Pip")])
    assert follow(plan, files)[1:] == (
        "I cannot follow the plan: read_file does not return the lines of /app/files/pets.txt.",
        "",
    )
    assert Ideals(Corpus(None, files), shell=False).measure(plan) is None


def test_the_ideals_of_context_bench_are_the_fewest_calls_and_those_in_the_docs(real_data):
    suite = load_suite(real_data / "filesystem_cloud.jsonl", real_data)
    audit, ideals = Audit(suite), Ideals(suite.corpus, shell=False)
    measured = {plan: ideals.measure(plan) for plan in map(audit.plan, suite.cases)}
    assert {ideal.steps for ideal in measured.values()} == {5}
    calls = [measured[audit.plan(case)].tool_calls for case in suite.cases]
    assert (min(calls), max(calls), sum(calls)) == (7, 18, 1239)
    for plan in {str(fields_by_file(plan)): plan for plan in measured}.values():
        assert measured[plan].tool_calls == fewest_calls(plan, suite.corpus.files)
