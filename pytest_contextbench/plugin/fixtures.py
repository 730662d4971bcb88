"""The fixtures of Python evals. A test that uses one of them is an eval."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import pytest

from pytest_contextbench.plugin.marks import EVAL_FIXTURE, NO_MODEL, skip_with_hint, variant_id
from pytest_contextbench.plugin.options import value

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from pytest_contextbench.tasks.python.api import Run, Verdict
    from pytest_contextbench.tasks.python.evaluation import PythonEval


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if EVAL_FIXTURE in metafunc.fixturenames and value(metafunc.config, "model"):
        from pytest_contextbench.plugin.settings import SETTINGS, variants

        runs, trials = variants(metafunc.config), metafunc.config.stash[SETTINGS].trials
        metafunc.parametrize(
            EVAL_FIXTURE, runs, ids=[variant_id(*run, trials) for run in runs], indirect=True
        )


@pytest.fixture
def _contextbench_eval(request: pytest.FixtureRequest) -> Iterator[PythonEval]:
    if not value(request.config, "model"):
        skip_with_hint(NO_MODEL)
    if not hasattr(request, "param"):
        pytest.fail(
            "an eval must name run_agent, judge, model or model_name among its arguments", pytrace=False
        )

    from pytest_contextbench.plugin.python_evals import begin

    evaluation = begin(request.node)
    with evaluation.watching():
        yield evaluation


@pytest.fixture
def run_agent(_contextbench_eval: PythonEval) -> Callable[..., Run]:
    """Run a Deep Agent with given files, tools, memory, skills, subagents or system prompt."""
    return _contextbench_eval.run_agent


@pytest.fixture
def judge(_contextbench_eval: PythonEval) -> Callable[..., Verdict]:
    """Grade a text against criteria: `assert judge(run.answer, "It asks which file is meant.")`."""
    if reason := _contextbench_eval.why_no_judge():
        skip_with_hint(reason)
    return _contextbench_eval.judge


@pytest.fixture
def model(_contextbench_eval: PythonEval) -> BaseChatModel:
    """The chat model under test. Its calls are counted, priced and limited."""
    return _contextbench_eval.model()


@pytest.fixture
def model_name(_contextbench_eval: PythonEval) -> str:
    """The spec of the model under test, as given to --model."""
    return _contextbench_eval.model_name
