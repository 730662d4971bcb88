"""A status line under pytest's own output, in a terminal only."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Generator
from datetime import timedelta

import pytest

from pytest_contextbench.runner.coordinator import Ledger, Tally

_ERASE_BELOW = "\x1b[J"
# Make sure that there is a line below, save the cursor, and go to that line; then go back.
_ON_NEXT_LINE = "\x1bD\x1b[A\x1b7\x1b[B\r{}\x1b[K\x1b8"


def status_line(tally: Tally, seconds: float) -> str:
    parts = [f"{tally.done}/{tally.planned} done", f"{tally.in_flight} in flight"]
    if tally.scored:
        parts.append(f"{tally.passed}/{tally.scored} correct")
    spent = f"${tally.spent_usd:.2f}"
    if tally.unpriced_calls:
        spent = f"over {spent}" if tally.spent_usd else "unknown"
    parts.append(f"spend {spent}")
    if fresh := tally.done - tally.done_earlier:
        parts.append(f"{timedelta(seconds=round(seconds / fresh * (tally.planned - tally.done)))} left")
    return ", ".join(parts)


def wanted(config: pytest.Config) -> bool:
    # With -s or --pdb, others write to the terminal at moments that cannot be foreseen.
    shared = config.getoption("capture", "no") == "no" or config.getoption("usepdb", False)
    return os.isatty(1) and os.environ.get("TERM") != "dumb" and not shared


class Progress:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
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
            if (tally := self._ledger.tally()).in_flight:
                began = began or time.monotonic()
                width = os.get_terminal_size(self._terminal).columns or 80
                line = status_line(tally, time.monotonic() - began)[: width - 1]
                with self._screen:
                    os.write(self._terminal, _ON_NEXT_LINE.format(line).encode())
