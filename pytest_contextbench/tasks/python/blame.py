"""Tells what an exception from a test's body says: about the model, the agent, or the eval itself."""

from __future__ import annotations

import re
import traceback
from types import ModuleType

from pytest_contextbench.errors import UserError
from pytest_contextbench.models import provider_errors

# What a check raises when the output is not as expected: a missing file, no match, text that does not parse.
_FROM_BAD_OUTPUT = (
    AssertionError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    StopIteration,
    ArithmeticError,
    SyntaxError,
)
_MISUSED_API = re.compile(r"'(Run|Turn|Step|ToolCall|Verdict|method)'|object is not callable")


def came_from_agent(error: BaseException) -> bool:
    """Whether it was raised inside an agent or a model that the test ran itself."""
    if isinstance(error, AssertionError | UserError):
        return False
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    return bool(provider_errors.models_doing(error)) or any(
        name.startswith("langgraph.pregel") for name in modules
    )


def is_evals_fault(error: BaseException) -> bool:
    """Whether no output of a model explains it. In doubt it is, since an error is seen and a zero is not."""
    if not isinstance(error, Exception):
        return False  # pytest.fail()
    if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
        return True
    if isinstance(error, TypeError | AttributeError) and _MISUSED_API.search(str(error)):
        return True
    return not isinstance(error, _FROM_BAD_OUTPUT)
