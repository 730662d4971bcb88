"""The fixtures of Python evals. A test that uses one of them is an eval."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_contextbench.plugin.marks import EVAL_FIXTURE, NO_MODEL, skip_with_hint
from pytest_contextbench.plugin.options import value

if TYPE_CHECKING:
    from pytest_contextbench.tasks.python.evaluation import Evaluation


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if EVAL_FIXTURE in metafunc.fixturenames and value(metafunc.config, "model"):
        from pytest_contextbench.plugin.variants import parameter_ids

        ids = parameter_ids(metafunc.config)
        metafunc.parametrize(EVAL_FIXTURE, list(ids), ids=list(ids.values()), indirect=True)


@pytest.hookimpl
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """Runs an async eval that no plugin for async tests has taken, as one marked `eval_concurrent` is run."""
    __tracebackhide__ = True
    if EVAL_FIXTURE not in pyfuncitem.fixturenames or not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None

    import asyncio

    named = inspect.signature(pyfuncitem.obj).parameters
    asyncio.run(pyfuncitem.obj(**{name: each for name, each in pyfuncitem.funcargs.items() if name in named}))
    return True


@pytest.fixture
def _contextbench_eval(request: pytest.FixtureRequest) -> Iterator[Evaluation]:
    if not value(request.config, "model"):
        skip_with_hint(NO_MODEL)
    if not hasattr(request, "param"):
        pytest.fail(
            "an eval must name run_agent, judge, model or model_name among its arguments", pytrace=False
        )

    from pytest_contextbench.plugin.python_evals import evaluation_for

    with evaluation_for(request) as evaluation:
        yield evaluation


@pytest.fixture
def run_agent(_contextbench_eval: Evaluation) -> Any:
    """Run a Deep Agent with given files, tools, memory, skills, subagents or system prompt."""
    return _contextbench_eval.fixture("run_agent")


@pytest.fixture
def judge(_contextbench_eval: Evaluation) -> Any:
    """Grade a text against criteria: `assert judge(run.answer, "It asks which file is meant.")`."""
    return _contextbench_eval.fixture("judge")


@pytest.fixture
def model(_contextbench_eval: Evaluation) -> Any:
    """The chat model under test. Its calls are counted, priced and limited."""
    return _contextbench_eval.fixture("model")


@pytest.fixture
def model_name(_contextbench_eval: Evaluation) -> Any:
    """The spec of the model under test, such as `openai:gpt-5.6-luna`."""
    return _contextbench_eval.fixture("model_name")


@pytest.fixture
def trial_seed(_contextbench_eval: Evaluation) -> Any:
    """A seed that differs by eval and trial, and is the same for every model and after a resume."""
    return _contextbench_eval.fixture("trial_seed")
