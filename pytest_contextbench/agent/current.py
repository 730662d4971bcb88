"""Lets a recorder see the model calls that a test makes without `run_agent`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, cast

import langsmith
from langchain_core.tracers.context import register_configure_hook

from pytest_contextbench.agent.recorder import Recorder


class _Slot:
    """Reads like a context variable, but is the same in every thread and task.

    A test's threads inherit no context, and an event loop that outlives a test keeps that test's. One slot
    is enough, as no other attempt is in flight in this process while a Python test runs.
    """

    recorder: Recorder | None = None

    def get(self) -> Recorder | None:
        return self.recorder


@cache
def _slot() -> _Slot:
    """LangChain adds what this holds to the callbacks of whatever it runs."""
    slot = _Slot()
    register_configure_hook(cast("Any", slot), inheritable=True)
    return slot


@contextmanager
def watched_by(recorder: Recorder) -> Iterator[None]:
    _slot().recorder = recorder
    try:
        with langsmith.tracing_context(enabled=False):
            yield
    finally:
        _slot().recorder = None
