"""Gives a Python eval the same record, resume and error handling as a case."""

from __future__ import annotations

import traceback
from collections.abc import Generator
from typing import NoReturn

import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.models.scripted import CannotRunError
from pytest_contextbench.plugin.collection import EXECUTOR, CaseItem
from pytest_contextbench.plugin.execution import RESULT
from pytest_contextbench.plugin.identity import blank_of
from pytest_contextbench.plugin.marks import HINT_PREFIX, skip_with_hint
from pytest_contextbench.records.attempt import SELF_CHECKS, Attempt
from pytest_contextbench.reports.failure import failure_text
from pytest_contextbench.runner.coordinator import RunStoppedError
from pytest_contextbench.tasks.python.evaluation import PythonEval

_EVALUATION = pytest.StashKey[PythonEval]()
_OUTCOMES = (Exception, pytest.fail.Exception, pytest.skip.Exception)


def begin(item: pytest.Item) -> PythonEval:
    executor = item.config.stash[EXECUTOR]
    if executor.settings.toolset != "files":
        skip_with_hint("Python evals use the file tools, so they run only under --eval-tools files")
    blank = blank_of(item)
    entry = executor.claim(item, blank)
    if entry.state == "stopped":
        executor.stop_session(item, entry.stop_reason)
    if entry.state == "taken":
        skip_with_hint("another worker is running this eval")
    evaluation = PythonEval(executor.engine, blank, entry.attempt if entry.state == "granted" else None)
    if entry.state == "done" and entry.attempt is not None:
        item.stash[RESULT] = entry.attempt
        evaluation.forbid_calls("this eval's result is already saved in the run")
    else:
        item.stash[_EVALUATION] = evaluation
    return evaluation


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """Report a saved result instead of running the test again."""
    if (attempt := pyfuncitem.stash.get(RESULT, None)) is None:
        return None
    if attempt.status != "passed":
        _fail(pyfuncitem, attempt)
    return True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    """A fixture may run the agent too."""
    if isinstance(item, CaseItem):
        return (yield)
    try:
        yield
    except pytest.exit.Exception:
        raise
    except _OUTCOMES as error:
        if RESULT in item.stash:
            return  # It was refused its model call. The saved result is reported next.
        evaluation = item.stash.get(_EVALUATION, None)
        if evaluation is None or not (evaluation.has_begun or _why_skipped(item, evaluation, error)):
            raise
        _conclude(item, evaluation, error)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    if (evaluation := item.stash.get(_EVALUATION, None)) is None or RESULT in item.stash:
        return (yield)
    error: BaseException | None = None
    try:
        yield
    except pytest.exit.Exception:
        raise
    except _OUTCOMES as raised:
        error = raised
    return _conclude(item, evaluation, error)


def _conclude(item: pytest.Item, evaluation: PythonEval, error: BaseException | None) -> None:
    """Save the attempt, and raise what makes pytest's outcome agree with it."""
    executor = item.config.stash[EXECUTOR]
    skip = _why_skipped(item, evaluation, error)
    message = skip or _described(error)
    try:
        attempt = item.stash[RESULT] = evaluation.finish(error, message, skipped=skip is not None)
    except RunStoppedError as stop:
        executor.stop_session(item, str(stop))
    if attempt.status == "skipped":
        if isinstance(error, pytest.skip.Exception):
            raise error
        skip_with_hint(message)
    if error is not None and attempt.reason in ("assertion", "setup") and not isinstance(error, UserError):
        # pytest's own account shows the line that failed, which the record cannot.
        item.add_report_section(
            "call", "eval", failure_text(attempt.but(message=""), executor.books.trajectory(attempt))
        )
        raise error
    if attempt.status != "passed":
        _fail(item, attempt)


def _described(error: BaseException | None) -> str:
    if error is None or isinstance(error, UserError):
        return str(error or "")
    return "".join(traceback.format_exception_only(error)).strip()[:4000]


def _why_skipped(item: pytest.Item, evaluation: PythonEval, error: BaseException | None) -> str | None:
    if isinstance(error, CannotRunError | pytest.skip.Exception):
        return str(error).removeprefix(HINT_PREFIX)
    name = evaluation.model_name
    by_name = name in SELF_CHECKS and "model_name" in getattr(item, "fixturenames", ())
    if by_name and not evaluation.has_begun and isinstance(error, ValueError) and name in str(error):
        return f"{name} cannot be built from model_name, as no provider serves it; use the model fixture"
    return None


def _fail(item: pytest.Item, attempt: Attempt) -> NoReturn:
    trajectory = item.config.stash[EXECUTOR].books.trajectory(attempt)
    # From None: the provider's exception may quote a key, and would be printed as the context.
    raise pytest.fail.Exception(failure_text(attempt, trajectory), pytrace=False) from None
