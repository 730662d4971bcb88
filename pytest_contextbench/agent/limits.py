"""Holds one attempt to its step and time limits, and to the run's budget."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

from pytest_contextbench.agent.clock import WorkClock
from pytest_contextbench.records.attempt import SELF_CHECKS, Reason
from pytest_contextbench.records.prices import Prices
from pytest_contextbench.records.spend import Charge
from pytest_contextbench.records.trajectory import Usage
from pytest_contextbench.runner.coordinator import Books, RunStoppedError
from pytest_contextbench.runner.settings import Settings

STALL_MARGIN_S = 0.5
"""A call that has been out this much longer than a whole attempt may take is given up as stalled."""
CURRENT_METER: ContextVar[Meter | None] = ContextVar("meter", default=None)


class LimitError(Exception):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Meter:
    def __init__(self, model: str, settings: Settings, prices: Prices, books: Books) -> None:
        self.clock = WorkClock()
        self.refusal: LimitError | RunStoppedError | None = None
        """Why a call was refused. It is kept because an agent's middleware may swallow the exception."""
        self._model = model
        self._settings = settings
        self._prices = prices
        self._books = books
        self._steps = 0
        self._calls_out = 0

    @property
    def seconds_left(self) -> float:
        return self._settings.timeout_s - self.clock.seconds

    def may_wait_for(self, waiting_s: float) -> bool:
        """Whether a model call this old could still end in a reply or in its own time-out."""
        return 0 < waiting_s < self._settings.timeout_s + 2 * STALL_MARGIN_S

    def check_time(self, *, waiting_s: float = 0.0) -> None:
        """`waiting_s` is how long a model call has been out."""
        if self.seconds_left > 0:
            return
        message = f"hit the time limit of {self._settings.timeout_s:g} s"
        if waiting_s > self._settings.timeout_s / 2:
            message += f", {waiting_s:.0f} s into one model call"
        self._refuse(LimitError("time_limit", message))

    def check_run(self) -> None:
        if reason := self._books.why_no_calls():
            self._refuse(RunStoppedError(reason))

    @asynccontextmanager
    async def turn_to_call(self) -> AsyncIterator[None]:
        """Near the end of the budget, parallel subagents take turns, so that one call at most overshoots."""
        while self._settings.budget_usd and self._calls_out and not self._books.has_room_for(self._calls_out):
            await asyncio.sleep(0.05)
        self._calls_out += 1
        try:
            yield
        finally:
            self._calls_out -= 1

    def admit(self) -> None:
        """Count a model call that is about to be made, or raise."""
        if self.refusal:
            raise self.refusal
        self.check_time()
        if self._steps >= self._settings.max_steps:
            self._refuse(LimitError("step_limit", f"hit the limit of {self._settings.max_steps} steps"))
        self.check_run()
        self._steps += 1

    def withdraw(self) -> None:
        """A call that failed is no step."""
        self._steps -= 1

    def model_called(self, provider: str | None, name: str | None) -> str:
        """The spec to price a call by. A subagent may use another model than the one under test."""
        if not name or self._model == name or self._model.endswith(f":{name}"):
            return self._model
        return f"{provider}:{name}" if provider else name

    def charge(self, model: str, usage: Usage, hour_long_writes: int = 0) -> Usage:
        priced = self._prices.priced(model, usage, hour_long_writes)
        if model not in SELF_CHECKS:
            self._books.spend(Charge(model=self._model, called=model, usage=priced))
        return priced

    def _refuse(self, error: LimitError | RunStoppedError) -> None:
        self.refusal = self.refusal or error
        raise self.refusal
