"""Runs the core in the test's own process, which is far quicker than starting pytest."""

from functools import partial

from pytest_contextbench.agent.variant import Variant
from pytest_contextbench.records.manifest import SuiteInfo
from pytest_contextbench.runner.evaluate import evaluate
from pytest_contextbench.runner.settings import Settings
from pytest_contextbench.tasks.python.task import PythonTask, start_in_thread
from tests.harness import MODEL


def variant(spec=MODEL, name=None, **given):
    return Variant(name=name or spec, model_spec=spec, **given)


def python_task(function):
    return PythonTask(
        id=function.__name__,
        suite="functions",
        suite_info=SuiteInfo(digest="1"),
        category="tool_use",
        start=partial(start_in_thread, function, {}),
    )


def attempt_at(function, path, who=None, **settings):
    """The record and the trajectory of one attempt at a Python eval."""
    run = evaluate([python_task(function)], [who or variant()], path / "run", Settings(**settings))
    (attempt,) = run.attempts.values()
    return attempt, run.trajectory(attempt)
