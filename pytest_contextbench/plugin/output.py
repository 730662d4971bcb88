"""Keeps what a concurrent attempt prints or logs with that attempt, not with the item that pytest is at."""

from __future__ import annotations

import logging
import sys
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import pytest

from pytest_contextbench.agent.current import concurrent_recorder


class _AttemptLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if recorder := concurrent_recorder():
            recorder.output["log"].append(f"{record.levelname:<8} {record.name}: {self.format(record)}\n")


def _is_not_concurrent(record: logging.LogRecord) -> bool:
    return concurrent_recorder() is None


class OutputRouter:
    """pytest swaps sys.stdout several times an item, between the same two objects. So their `write` is patched.

    tests/contracts/test_capture.py checks that.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._capturing = config.getoption("capture", "no") != "no"
        self._patches = pytest.MonkeyPatch()
        self._routed: list[object] = []

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        logging.root.addHandler(handler := _AttemptLog())
        self._route_streams()
        try:
            return (yield)
        finally:
            logging.root.removeHandler(handler)
            self._patches.undo()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        self._route_streams()
        for handler in logging.root.handlers:
            if type(handler).__name__ == "LogCaptureHandler":
                handler.addFilter(_is_not_concurrent)

    def _route_streams(self) -> None:
        for name in ("stdout", "stderr") if self._capturing else ():
            if (stream := getattr(sys, name)) not in self._routed:
                self._routed.append(stream)
                with suppress(AttributeError):  # Not every file object takes attributes.
                    self._route(name, stream)

    def _route(self, name: str, stream: Any) -> None:
        write = stream.write

        def routed(text: str) -> Any:
            if (recorder := concurrent_recorder()) is None or not isinstance(text, str):
                return write(text)
            recorder.output[name].append(text)
            return len(text)

        self._patches.setattr(stream, "write", routed)
