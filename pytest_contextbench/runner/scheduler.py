"""Decides which attempt starts next, and when no more should."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from pytest_contextbench.agent.variant import Variant
from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.tasks.task import Task


@dataclass(frozen=True)
class PlannedAttempt:
    task: Task
    variant: Variant
    trial: int
    test_name: str = ""

    @property
    def key(self) -> Key:
        return Key(self.variant.name, self.task.suite, self.task.id, self.trial)

    def pending(self) -> Attempt:
        return self.task.pending(self.key).but(model_spec=self.variant.model_spec, test_name=self.test_name)


class Scheduler(Protocol):
    def next_attempt(self) -> PlannedAttempt | None:
        """Asked whenever a slot is free. The run ends if this is None with nothing in flight."""

    def observe(self, attempt: Attempt) -> None:
        """Told of each result once, from whichever worker, and of those that a resumed run already had."""


class InOrder:
    def __init__(self, planned: Iterable[PlannedAttempt] = (), *, max_failures: int = 0) -> None:
        """After `max_failures` failures or errors, unless that is 0, nothing more is started."""
        self._queue = deque(planned)
        self._max_failures = max_failures
        self._failures = 0

    def replace(self, planned: Iterable[PlannedAttempt]) -> None:
        self._queue = deque(planned)

    def forgive_one(self) -> None:
        self._failures -= 1

    def next_attempt(self) -> PlannedAttempt | None:
        queue = self._queue  # Another thread may replace it.
        return queue.popleft() if queue and not 0 < self._max_failures <= self._failures else None

    def observe(self, attempt: Attempt) -> None:
        self._failures += attempt.status in ("failed", "error")
