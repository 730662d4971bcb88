"""Sends one run's attempts from daemon threads, so that nobody waits longer than they choose to."""

from __future__ import annotations

import logging
import shlex
import threading
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from pytest_contextbench.exchange.langsmith.faults import Fault, fault_of
from pytest_contextbench.exchange.langsmith.history import History
from pytest_contextbench.exchange.langsmith.service import Experiment, Service
from pytest_contextbench.plain import inert, one_line
from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.links import write_links
from pytest_contextbench.records.manifest import Manifest
from pytest_contextbench.records.saved_run import read_trajectory

_THREAD = "contextbench-langsmith"
# An attempt takes about ten requests, so the round trips are what limits the rate.
_LANES = 16
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 8.0


@dataclass
class _Job:
    attempt: Attempt
    is_new: bool
    """No part of it can be in LangSmith yet."""
    confirmed_at: str | None = None
    """The URL of its trace, if an earlier session saw it through."""


class Sender:
    def __init__(self, service: Service, manifest: Manifest, history: History, *, recheck: bool) -> None:
        """Starts on what the run holds. With `recheck`, also on what was confirmed before."""
        self.fault: Fault | None = None
        """The latest."""
        self._service = service
        self._manifest = manifest
        self._path, self._links, self._errors = history.path, history.links, history.errors
        self._changed = threading.Condition()
        self._jobs: dict[Key, _Job] = {}
        """All that is not seen through. Trajectories stay on disk until their turn."""
        # An attempt keeps to one lane, so that its error cannot overtake its later verdict.
        self._lanes: list[deque[Key]] = [deque() for _ in range(_LANES)]
        self._lane_of: dict[Key, deque[Key]] = {}
        self._renamed: set[str] = set()
        self._stopped = False
        self._hurried = threading.Event()
        for name in ("langsmith.client", "urllib3.connectionpool"):
            logging.getLogger(name).addFilter(_is_from_another_thread)
        for key, attempt in history.latest.items():
            # A link does not tell whether it was made for the error or for the verdict that followed.
            trusted = not recheck and key not in self._errors
            self._queue(_Job(attempt, False, self._links.attempts.get(attempt.id) if trusted else None))
        for lane in self._lanes:
            threading.Thread(target=self._work, args=(lane,), name=_THREAD, daemon=True).start()

    def add(self, attempt: Attempt) -> None:
        self._queue(_Job(attempt, is_new=attempt.key not in self._errors))

    @property
    def total(self) -> int:
        return len(self._lane_of)

    @property
    def unconfirmed(self) -> int:
        with self._changed:
            return sum(job.confirmed_at is None for job in self._jobs.values())

    def wait(self, seconds: float) -> bool:
        """Whether there is nothing more to try."""
        self._hurried.set()
        with self._changed:
            return self._changed.wait_for(lambda: self._stopped or not any(self._lanes), seconds)

    def close(self, shown_path: Path) -> list[str]:
        """Stop, save the links, and return the lines that say how it went."""
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
            links, missing, renamed = self._links.model_copy(deep=True), self.unconfirmed, set(self._renamed)
        lines = []
        for model, link in sorted(links.experiments.items()):
            lines.append(f"LangSmith experiment {link.name}: {link.url}")
            if model in renamed:
                lines.append("  It is kept apart: the experiment of the name you gave has other settings.")
        if missing:
            cause = self._service.redactor.text(self.fault.cause) if self.fault else "no reply in time"
            lines += [
                f"LangSmith did not confirm {missing} of {self.total} attempts ({one_line(cause, 300)})",
                f"To send them: contextbench upload {shlex.quote(str(shown_path))}",
            ]
        try:
            if links.experiments:
                write_links(self._path, links)
        except OSError as error:
            lines.append(f"cannot save the LangSmith links in {shown_path}: {error.strerror}")
        return [inert(line) for line in lines]

    def _queue(self, job: _Job) -> None:
        key = job.attempt.key
        if job.attempt.status in ("skipped", "ungraded"):
            return
        with self._changed:
            self._jobs[key] = job
            self._lane_of.setdefault(key, min(self._lanes, key=len)).append(key)
            self._changed.notify_all()

    def _work(self, lane: deque[Key]) -> None:
        pause = _FIRST_PAUSE_S
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopped or lane)
                if self._stopped:
                    return
                key = lane[0]
                job = self._jobs.get(key)
            fault = self._try(job) if job else None
            again = fault is not None and fault.kind in ("passing", "rate_limit")
            with self._changed:
                lane.popleft()
                if again:
                    lane.append(key)  # At the back, so that one bad attempt holds up no other.
                if fault:
                    self.fault = fault
                    self._stopped |= fault.kind == "locked_out"
                elif self._jobs.get(key) is job:
                    self._jobs.pop(key, None)
                self._changed.notify_all()
            pause = self._rest(pause) if again else _FIRST_PAUSE_S

    def _rest(self, pause: float) -> float:
        """Returns the next pause. The end of the run cuts one short, as little time is left then."""
        if self._hurried.is_set():
            time.sleep(pause)
        elif self._hurried.wait(pause):
            return _FIRST_PAUSE_S
        return min(2 * pause, _LONGEST_PAUSE_S)

    def _try(self, job: _Job) -> Fault | None:
        try:
            self._send(job, self._service.experiment(self._manifest, job.attempt.model))
        except Exception as error:  # Whatever it is, it must not reach the run.
            return fault_of(error)
        return None

    def _send(self, job: _Job, experiment: Experiment) -> None:
        attempt, url = job.attempt, experiment.trace_url(job.attempt.id)
        with self._changed:
            self._links.experiments[attempt.model] = experiment.link
            if experiment.name_was_taken:
                self._renamed.add(attempt.model)
        if job.confirmed_at == url:
            return
        is_new, job.is_new, job.confirmed_at = job.is_new, False, None
        self._service.send(experiment, attempt, read_trajectory(self._path, attempt), is_new=is_new)
        for earlier in self._errors.get(attempt.key, set()) - {attempt.id}:
            self._service.supersede(experiment, earlier)
        with self._changed:
            self._links.attempts[attempt.id] = url


def _is_from_another_thread(record: logging.LogRecord) -> bool:
    # The client logs every fault, which pytest would show under whichever test is running.
    return record.threadName != _THREAD
