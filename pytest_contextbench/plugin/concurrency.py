"""Decides whether an item may run beside others."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

import pytest

from pytest_contextbench.plugin.fixture_scopes import other_fixtures
from pytest_contextbench.plugin.marks import SUITE_TASK, is_eval

# The usual ways in which a test's own body changes the whole process.
_PROCESS_WIDE = (
    "patch",
    "MonkeyPatch",
    "chdir",
    "warns",
    "assume",
    "catch_warnings",
    "redirect_stdout",
    "redirect_stderr",
)


def is_concurrent(item: pytest.Item) -> bool:
    return SUITE_TASK in item.stash or (_is_marked(item) and not why_alone(item))


def why_alone(item: pytest.Item) -> str | None:
    """Why a Python eval that is marked `eval_concurrent` cannot be. None if it can, or if it is not marked."""
    if not isinstance(item, pytest.Function) or not _is_marked(item):
        return None
    if item.config.getoption("usepdb", False) or item.config.getoption("trace", False):
        return "the debugger needs the main thread"
    if "request" in inspect.signature(item.obj).parameters:
        return "it uses the function-scoped fixture `request`"
    for name, fixture in other_fixtures(item).items():
        if fixture.scope == "function" or (fixture.scope == "class" and item.cls is None):
            return f"it uses the function-scoped fixture `{name}`"
        function = inspect.unwrap(fixture.func)
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            return f"it uses the async fixture `{name}`, which belongs to one event loop"
    if used := next(_process_wide(item.obj), None):
        return f"it uses `{used}`, which is shared by the whole process"
    if item.get_closest_marker("filterwarnings"):
        return "its `filterwarnings` mark changes the whole process"
    return None


def _process_wide(function: Any) -> Iterator[str]:
    """Looks at the function's decorators, the names in its body, and what its module imports."""
    namespace = getattr(function, "__globals__", {})
    if namespace.get("__name__") == "unittest.mock":
        yield "patch"
    elif hasattr(function, "__wrapped__"):
        yield from _process_wide(function.__wrapped__)
    elif code := getattr(function, "__code__", None):
        yield from (name for name in code.co_names if name in _PROCESS_WIDE)
        # pytest-check's list of failures is global, so a failure would land on whichever test pytest is waiting for.
        if any(_module_of(value).startswith("pytest_check") for value in namespace.values()):
            yield "pytest_check"


def _module_of(value: object) -> str:
    if inspect.ismodule(value):
        return value.__name__
    return str((value if inspect.isfunction(value) else type(value)).__module__)


def _is_marked(item: pytest.Item) -> bool:
    return is_eval(item) and item.get_closest_marker("eval_concurrent") is not None
