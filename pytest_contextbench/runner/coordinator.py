"""The one place that knows which attempts are taken, done and paid for.

It lives in the process that owns the run directory. Workers on any machine claim an attempt here before
they run it, which is why each runs exactly once, whichever way xdist deals out the items.
"""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel

from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.manifest import Manifest
from pytest_contextbench.records.prices import Prices
from pytest_contextbench.records.run_writer import RunWriter
from pytest_contextbench.records.saved_run import read_trajectory
from pytest_contextbench.records.spend import Charge, read_charges
from pytest_contextbench.records.trajectory import Trajectory

ERROR_STREAK = 10


class RunStoppedError(Exception):
    """The run is stopping. The attempt gets no verdict, and --eval-resume takes it up."""


class Entry(BaseModel, frozen=True):
    state: Literal["open", "granted", "taken", "done", "stopped"]
    attempt: Attempt | None = None
    """The result if done; if granted, saved work that needs only its grade."""
    stop_reason: str = ""


class Books(Protocol):
    """A worker's view of the ledger. Every method may block, and may be called from any thread."""

    def open(self, manifest: Manifest) -> None: ...
    def look(self, key: Key) -> Entry: ...
    def claim(self, blank: Attempt, worker: str, awaited: bool) -> Entry: ...
    def give_up(self, key: Key) -> None: ...
    def save(self, attempt: Attempt, trajectory_json: str | None) -> None: ...
    def trajectory(self, attempt: Attempt) -> Trajectory | None: ...
    def spend(self, charge: Charge) -> None: ...
    def has_room_for(self, calls: int) -> bool: ...
    def why_no_calls(self) -> str | None: ...
    def stop(self, reason: str, calls_too: bool) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Tally:
    planned: int
    done: int
    done_earlier: int
    in_flight: int
    scored: int
    passed: int
    spent_usd: float
    unpriced_calls: int


class Ledger:
    def __init__(
        self,
        path: Path,
        *,
        resume: bool,
        budget_usd: float | None,
        prices: Prices,
        max_failures: int,
        on_done: Callable[[Attempt], None],
    ) -> None:
        self.path = path
        self.manifest: Manifest | None = None
        self.selected: frozenset[Key] = frozenset()
        """What this session was asked for, which in a resumed run may be less than the manifest plans."""
        self.stop_reason: str | None = None
        self.unsaved: list[Attempt] = []
        self._resume = resume
        self._budget_usd = budget_usd
        self._prices = prices
        self._max_failures = max_failures
        self._on_done = on_done
        self._lock = threading.RLock()
        # Apart from `_lock`, so that a slow disk holds up no other attempt's model call.
        self._disk_lock = threading.Lock()
        self._writer: RunWriter | None = None
        self._done: dict[Key, Attempt] = {}
        self._ungraded: dict[Key, Attempt] = {}
        self._claims: dict[Key, tuple[str, Attempt]] = {}
        self._errored_earlier: set[Key] = set()
        self._done_earlier = 0
        self._failures = 0
        self._streaks: Counter[str] = Counter()
        self._spent_usd = 0.0
        self._dearest_call_usd = 0.0
        self._unpriced_calls = 0
        self._no_calls: str | None = None

    def open(self, manifest: Manifest) -> None:
        """Every worker calls this once it has collected. The first opens the run directory."""
        with self._lock:
            if self._writer is not None:
                return
            self._writer = RunWriter(self.path, manifest, resume=self._resume)
            earlier = self._writer.earlier
            self.manifest, self.selected = earlier.manifest, frozenset(manifest.planned)
            self._done = {k: a for k, a in earlier.attempts.items() if a.scored and k in self.selected}
            self._ungraded = {k: a for k, a in earlier.attempts.items() if a.awaits_grade}
            self._done_earlier = len(self._done)
            self._errored_earlier = {k for k, a in earlier.attempts.items() if a.status == "error"}
            for charge in read_charges(self.path):
                # A price that was unknown then may have been given since.
                known = charge.usage.cost_usd is not None
                usage = charge.usage if known else self._prices.priced(charge.called, charge.usage)
                self._book(charge.called, usage.cost_usd)

    def look(self, key: Key) -> Entry:
        with self._lock:
            if key in self._done:
                return Entry(state="done", attempt=self._done[key])
            if key in self._claims:
                return Entry(state="taken")
            return (
                Entry(state="stopped", stop_reason=self.stop_reason)
                if self.stop_reason
                else Entry(state="open")
            )

    def claim(self, blank: Attempt, worker: str, awaited: bool) -> Entry:
        """`awaited` is false for an attempt that is started ahead of pytest."""
        with self._lock:
            entry = self.look(blank.key)
            # Under -x, pytest will stop when it reaches the failure, so nothing past it is worth starting.
            doomed = not awaited and 0 < self._max_failures <= self._failures
            if entry.state != "open" or doomed:
                return entry
            self._claims[blank.key] = worker, blank
            return Entry(state="granted", attempt=self._ungraded.get(blank.key))

    def give_up(self, key: Key) -> None:
        with self._lock:
            self._claims.pop(key, None)

    def worker_gone(self, worker: str) -> None:
        """Another worker may grade what this one saved. The rest is not rerun: it may be the cause."""
        with self._lock:
            held = [blank for owner, blank in self._claims.values() if owner == worker]
        for blank in held:
            if blank.key not in self._ungraded and not self.stop_reason:
                self.save(
                    blank.errored("crash", f"the worker {worker} crashed while it ran this attempt"), None
                )
            self.give_up(blank.key)

    def save(self, attempt: Attempt, trajectory_json: str | None) -> None:
        key = attempt.key
        if key in self._done:
            return
        # A skip or a broken fixture in a resumed run must not bury an answer that was paid for.
        if key not in self._ungraded or not (attempt.status == "skipped" or attempt.reason == "setup"):
            self._write(attempt, trajectory_json)
        with self._lock:
            if attempt.status == "ungraded":
                self._ungraded[key] = attempt
                return
            self._done[key] = attempt
            self._ungraded.pop(key, None)
            self._claims.pop(key, None)
            self._count(attempt)
        self._on_done(attempt)

    def trajectory(self, attempt: Attempt) -> Trajectory | None:
        return read_trajectory(self.path, attempt)

    def spend(self, charge: Charge) -> None:
        with self._lock:
            self._book(charge.called, charge.usage.cost_usd)
            if self._writer is not None:
                try:
                    self._writer.add_spend(charge)
                except OSError:
                    self._stop_for_disk(calls_too=True)

    def has_room_for(self, calls: int) -> bool:
        """Whether the budget would bear this many calls from each attempt in flight, at the highest cost so far."""
        with self._lock:
            at_risk = calls * len(self._claims) * self._dearest_call_usd
            return self._budget_usd is None or self._spent_usd + at_risk < self._budget_usd

    def why_no_calls(self) -> str | None:
        return self._no_calls

    def stop(self, reason: str, calls_too: bool) -> None:
        """Start no more attempts. With `calls_too`, those in flight make no more model calls either."""
        with self._lock:
            self.stop_reason = self.stop_reason or reason
            if calls_too:
                self._no_calls = self._no_calls or reason

    def tally(self) -> Tally:
        with self._lock:
            statuses = Counter(attempt.status for attempt in self._done.values())
            return Tally(
                planned=len(self.selected),
                done=len(self._done),
                done_earlier=self._done_earlier,
                in_flight=len(self._claims),
                scored=statuses["passed"] + statuses["failed"],
                passed=statuses["passed"],
                spent_usd=self._spent_usd,
                unpriced_calls=self._unpriced_calls,
            )

    def close(self) -> None:
        with self._disk_lock:
            if self._writer is not None:
                self._writer.close()

    def _write(self, attempt: Attempt, trajectory_json: str | None) -> None:
        assert self._writer is not None
        try:
            with self._disk_lock:
                self._writer.save(attempt, trajectory_json)
        except OSError:
            self.unsaved.append(attempt)
        if self._writer.disk_error:
            self._stop_for_disk(calls_too=bool(self.unsaved))

    def _stop_for_disk(self, *, calls_too: bool) -> None:
        assert self._writer is not None
        assert self._writer.disk_error is not None
        self.stop(f"cannot write to {self.path}: {self._writer.disk_error.strerror}", calls_too)

    def _count(self, attempt: Attempt) -> None:
        self._failures += attempt.status in ("failed", "error")
        if attempt.scored:
            self._streaks[attempt.model] = 0
        # These say nothing of the provider's health now: an attempt that errs on every resume, the attempts
        # that one crash took with it, and a broken fixture.
        elif attempt.key in self._errored_earlier or attempt.reason == "crash":
            return
        elif attempt.status == "error" and (attempt.reason != "setup" or attempt.steps):
            self._streaks[attempt.model] += 1
            if self._streaks[attempt.model] >= ERROR_STREAK:
                self.stop(
                    f"{ERROR_STREAK} errors in a row for {attempt.model}; the last: {attempt.message}", False
                )

    def _book(self, called: str, usd: float | None) -> None:
        self._spent_usd += usd or 0.0
        self._dearest_call_usd = max(self._dearest_call_usd, usd or 0.0)
        self._unpriced_calls += usd is None
        if self._budget_usd is None:
            return
        if usd is None:
            self.stop(
                f"a call to {called} had no price or no token count, so the budget cannot be kept", True
            )
        elif self._spent_usd >= self._budget_usd:
            self.stop(f"the budget of ${self._budget_usd:g} is spent", True)
