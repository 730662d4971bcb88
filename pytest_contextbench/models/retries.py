"""Retries a model's calls where the recorder can see each try.

A client's own retries are invisible from outside. Their waits would be charged to the model as latency,
and could run out its time limit, so that a busy provider would look like a wrong answer.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import ContextVar
from typing import Any, cast

import tenacity
from langchain_core.language_models import BaseChatModel

from pytest_contextbench.models.overrides import override_methods
from pytest_contextbench.models.provider_errors import is_retryable, retry_after

_LONGEST_RETRY_AFTER_S = 120.0
CALL_SLOT: ContextVar[Callable[[], AbstractAsyncContextManager[None]]] = ContextVar(
    "call_slot", default=nullcontext
)
"""Entered around each async try, so that the calling attempt can make it wait."""


def add_retries(model: BaseChatModel, retries: int) -> None:
    """Make `model` retry transient errors, wherever it is called from: agent, subagent or summarizer."""
    original = cast("Any", type(model))
    retrying = tenacity.retry(
        retry=tenacity.retry_if_exception(is_retryable),
        stop=tenacity.stop_after_attempt(retries + 1),
        wait=_wait,
        reraise=True,
    )

    async def ainvoke(self: BaseChatModel, *args: Any, **kwargs: Any) -> Any:
        async with CALL_SLOT.get()():
            return await original.ainvoke(self, *args, **kwargs)

    override_methods(model, invoke=retrying(original.invoke), ainvoke=retrying(ainvoke))


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = None if error is None else retry_after(error)
    if asked is not None:
        return min(asked, _LONGEST_RETRY_AFTER_S)
    return tenacity.wait_exponential_jitter(initial=0.5, max=15, jitter=0.5)(state)
