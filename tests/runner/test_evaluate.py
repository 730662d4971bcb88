from dataclasses import replace

import pytest

from pytest_contextbench import tasks
from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.errors import UserError
from pytest_contextbench.records.spend import read_charges
from pytest_contextbench.runner.evaluate import evaluate
from pytest_contextbench.runner.scheduler import InOrder
from pytest_contextbench.runner.settings import Settings
from pytest_contextbench.tasks.loading import load_tasks
from tests.core import python_task, variant
from tests.doubles.provider import answering, fault, matching_judge
from tests.harness import EVALS, MODEL, number_in

BY_THE_CLOCK = {"id", "test_name", "started_at", "duration_s", "latency_s"}


def test_it_gives_the_numbers_that_pytest_gives(project):
    suite = project.write("builtin.eval.toml", (EVALS / "retrieval" / "builtin.eval.toml").read_text())
    chosen = load_tasks(suite, project.path)[10:13]
    project.evaluate("-k", " or ".join(task.id for task in chosen), "--model=idle", model="reference")

    run = evaluate(chosen, [variant("reference"), variant("idle")], project.path / "direct", Settings())

    direct = [attempt for _, attempt in sorted(run.attempts.items())]
    assert [a.model_dump(exclude=BY_THE_CLOCK) for a in direct] == [
        a.model_dump(exclude=BY_THE_CLOCK) for a in project.attempts()
    ]
    assert [(a.status, a.ideal_source, a.ideal_steps - a.steps) for a in direct[3:]] == [
        ("passed", "measured", 0)
    ] * 3


def test_a_resume_only_grades_what_was_answered(project, provider):
    questions, path = load_tasks(project.suite(2), project.path), project.path / "run"
    provider.judge = lambda request: fault(400) if number_in(request) else matching_judge(request)
    first = evaluate(questions, [variant()], path, Settings())
    provider.judge = matching_judge
    provider.requests.clear()

    second = evaluate(questions, [variant()], path, Settings(), resume=True)

    assert sorted(attempt.status for attempt in first.attempts.values()) == ["error", "passed"]
    assert [attempt.status for attempt in second.attempts.values()] == ["passed", "passed"]
    assert (provider.agent_requests, len(provider.judge_requests)) == ([], 1)


def test_variants_of_one_model_share_one_budget(project, provider):
    a_dollar_a_call = Settings(budget_usd=5.5, prices=(f"{MODEL}=1000,0,1000",), judge="rules", concurrency=1)

    run = evaluate(
        load_tasks(project.suite(3), project.path),
        [variant(name="one"), variant(name="two")],
        project.path / "run",
        a_dollar_a_call,
    )

    assert [(charge.model, charge.called) for charge in read_charges(run.path)] == [
        (name, MODEL) for name in ("one", "two") for _ in range(3)
    ]
    assert [attempt.status for attempt in run.attempts.values()] == ["passed", "passed"]


def test_a_scheduler_chooses_the_order_and_stops_on_what_it_sees(project, provider):
    provider.agent = answering(lambda r: "nobody" if number_in(r) == 3 else f"owner-{number_in(r)}")

    def backwards(planned):
        return InOrder(reversed(planned), max_failures=1)

    questions = load_tasks(project.suite(6), project.path)
    evaluate(questions, [variant()], project.path / "run", Settings(concurrency=1), scheduler=backwards)

    assert [number_in(request) for request in provider.judge_requests] == [5, 4, 3]


@pytest.fixture
def lenient(pytester):
    """A factory that takes any option, and uses none."""
    pytester.makepyfile(
        lenient="from deepagents import create_deep_agent\n"
        "def build(model, backend, **unused): return create_deep_agent(model, backend=backend)"
    )
    pytester.syspathinsert()
    return "lenient:build"


def test_a_variants_settings_are_stored_without_their_secrets(tmp_path, lenient, monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", "from-the-environment")
    options = {"replicas": ["pg://bo:hunter2hunter2@db"], "crm": "from-the-environment", "password": "short"}
    who = variant(
        "idle", agent=lenient, agent_kwargs=options | {"sort_key": "date", "api_key": "sk-12345678"}
    )

    run = evaluate([], [who], tmp_path, Settings())

    stored = {"replicas": ["pg://bo:[redacted]@db"], "crm": "[redacted]", "sort_key": "date"}
    assert run.manifest.models["idle"].agent_kwargs == stored


def test_a_prompt_that_the_factory_drops_is_warned_of(tmp_path, lenient):
    variants = [
        variant("idle", name="plain"),
        variant("idle", name="used", system_prompt="Be terse."),
        variant("idle", name="dropped", system_prompt="Be terse.", agent=lenient),
    ]

    run = evaluate([python_task(lambda run_agent: run_agent("hi"))], variants, tmp_path, Settings())

    warning = "its system_prompt_file had no effect: it sent the same system prompt as plain"
    assert [results.warnings for results in merge([run])] == [(), (), (warning,)]


def test_shards_of_evals_that_bring_tools_are_kept_apart_if_the_prompt_changed(pytester, tmp_path):
    def ping() -> str:
        """Ping."""

    pytester.makepyfile(
        reading="from deepagents import create_deep_agent\ndef build(model, backend, tools=()):\n"
        "    return create_deep_agent(model, tools, backend=backend, system_prompt=open('prompt.md').read())"
    )
    pytester.syspathinsert()
    task, runs = python_task(lambda run_agent: run_agent("hi", tools=[ping])), []
    for number, prompt in enumerate(["On 2027年1月1日.", "On 2027年1月2日.", "Be terse."]):
        (pytester.path / "prompt.md").write_text(prompt, encoding="utf-8")
        who = variant("idle", agent="reading:build")
        runs.append(evaluate([replace(task, id=str(number))], [who], tmp_path / str(number), Settings()))

    assert [len(results.attempts) for results in merge(runs)] == [2, 1]


def test_two_tasks_with_one_id_are_refused(tmp_path):
    task = python_task(lambda run_agent: run_agent("hi"))

    with pytest.raises(UserError, match="is twice in the suite functions"):
        evaluate([task, replace(task)], [variant("idle")], tmp_path, Settings())


NEW_KIND = """
import tomllib
from dataclasses import dataclass

from pytest_contextbench.agent.turns import run_turn
from pytest_contextbench.records.manifest import SuiteInfo
from pytest_contextbench.tasks.task import Task

def load_tasks(path, root):
    words = tomllib.loads(path.read_text())["words"]
    return [Echo(id=word, suite="echo", suite_info=SuiteInfo(digest="1"), category="conversation") for word in words]

class Echo(Task):
    kind = "echo"

    async def run(self, pending, context):
        recorder = context.recorder
        turn, _ = await run_turn(context.agent, {"messages": self.id}, prompt=self.id, thread="t", recorder=recorder)
        trajectory = recorder.trajectory(recorder.turns)
        return pending.with_work(trajectory, recorder.limiter.clock.seconds).but(answer=turn.answer), trajectory

    async def grade(self, attempt, context):
        right = self.id in attempt.answer
        return attempt.but(status="passed", score=1.0) if right else attempt.failed("wrong_answer", "No echo."), None
"""


def test_a_new_kind_of_task_takes_one_new_folder(project):
    project.write("kinds/echo/__init__.py", "")
    project.write("kinds/echo/task.py", NEW_KIND)
    # This stands for putting the folder inside the installed package.
    project.write("conftest.py", f"import {tasks.__name__} as tasks\ntasks.__path__.append('kinds')")
    project.write("words.eval.toml", 'source = "echo"\nwords = ["Done", "Hello"]')

    project.evaluate(model="idle").assert_outcomes(passed=1, failed=1)

    assert [(a.kind, a.steps, a.status) for a in project.attempts()] == [
        ("echo", 1, "passed"),
        ("echo", 1, "failed"),
    ]
    assert project.cli("report", "run", "--output", "report.html").ret == 0
    assert project.cli("regrade", "run", "--judge=rules", "--output=again").ret == 0
