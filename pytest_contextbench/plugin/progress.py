"""A status line under pytest's own output, in a terminal only."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Generator
from datetime import timedelta

import pytest

from pytest_contextbench.runner.coordinator import Coordinator, Progress

_ERASE_BELOW = "\x1b[J"
# Make sure that there is a line below, save the cursor, and go to that line; then go back.
_ON_NEXT_LINE = "\x1bD\x1b[A\x1b7\x1b[B\r{}\x1b[K\x1b8"


def status_line(progress: Progress, seconds: float) -> str:
    parts = [f"{progress.done}/{progress.planned} done", f"{progress.in_flight} running"]
    if progress.scored:
        parts.append(f"{progress.passed}/{progress.scored} correct")
    spent = f"${progress.spent_usd:.2f}"
    if progress.unpriced_calls:
        spent = f"over {spent}" if progress.spent_usd else "unknown"
    parts.append(f"spend {spent}")
    if fresh := progress.done - progress.done_earlier:
        parts.append(f"{timedelta(seconds=round(seconds / fresh * (progress.planned - progress.done)))} left")
    return ", ".join(parts)


def wanted(config: pytest.Config) -> bool:
    # With -s or --pdb, others write to the terminal at moments that cannot be foreseen.
    shared = config.getoption("capture", "no") == "no" or config.getoption("usepdb", False)
    return os.isatty(1) and os.environ.get("TERM") != "dumb" and not shared


class StatusLine:
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        # While a test runs, pytest points descriptor 1 at its capture file.
        self._terminal = os.dup(1)
        self._screen = threading.Lock()
        self._finished = threading.Event()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        painter = threading.Thread(target=self._paint, name="contextbench-progress", daemon=True)
        painter.start()
        try:
            return (yield)
        finally:
            self._finished.set()
            painter.join()
            os.write(self._terminal, _ERASE_BELOW.encode())

    def _out_of_the_way(self) -> Generator[None]:
        with self._screen:
            os.write(self._terminal, _ERASE_BELOW.encode())
            yield

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logstart(self) -> Generator[None]:
        yield from self._out_of_the_way()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self) -> Generator[None]:
        yield from self._out_of_the_way()

    def pytest_unconfigure(self) -> None:
        os.close(self._terminal)

    def _paint(self) -> None:
        began = None
        while not self._finished.wait(0.25):
            if (progress := self._coordinator.progress()).in_flight:
                began = began or time.monotonic()
                width = os.get_terminal_size(self._terminal).columns or 80
                line = status_line(progress, time.monotonic() - began)[: width - 1]
                with self._screen:
                    os.write(self._terminal, _ON_NEXT_LINE.format(line).encode())
