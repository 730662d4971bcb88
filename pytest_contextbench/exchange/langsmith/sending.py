"""Sends one run's attempts from daemon threads, so that a slow LangSmith cannot delay the exit."""

from __future__ import annotations

import logging
import shlex
import threading
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from pytest_contextbench.exchange.langsmith.feedback import key_suffix
from pytest_contextbench.exchange.langsmith.history import History
from pytest_contextbench.exchange.langsmith.service import Experiment, Service
from pytest_contextbench.exchange.langsmith.upload_errors import UploadError, classify
from pytest_contextbench.plain import inert, one_line
from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.links import write_links
from pytest_contextbench.records.manifest import Manifest
from pytest_contextbench.records.saved_run import SavedRun

_THREAD = "contextbench-langsmith"
# An attempt takes about ten requests, so the round trips are what limits the rate.
_WORKERS = 16
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 8.0


@dataclass
class _Upload:
    attempt: Attempt
    is_new: bool
    """It has never been sent, so LangSmith need not be asked what it has."""
    confirmed_at: str | None = None
    """The URL of its trace, if an earlier command finished sending it."""


class Sender:
    def __init__(self, service: Service, manifest: Manifest, history: History, *, recheck: bool) -> None:
        """Starts sending the saved attempts. With `recheck`, also those that were confirmed before."""
        self.last_error: UploadError | None = None
        self._service = service
        self._run = SavedRun(history.path, manifest, history.latest)
        self._links, self._errors = history.links, history.errors
        self._changed = threading.Condition()
        self._pending: dict[Key, _Upload] = {}
        """Trajectories are read only when they are sent, to save memory."""
        # An attempt always uses the same queue, so that its error is never sent after its later grade.
        self._queues: list[deque[Key]] = [deque() for _ in range(_WORKERS)]
        self._queue_of: dict[Key, deque[Key]] = {}
        self._renamed: set[str] = set()
        self._suffixes: dict[str, str] = {}
        """By model, where some of its ratios are sent under keys of their own."""
        self._stopped = False
        self._finishing = threading.Event()
        for name in ("langsmith.client", "urllib3.connectionpool"):
            logging.getLogger(name).addFilter(_is_from_another_thread)
        for key, attempt in history.latest.items():
            # A link does not tell whether it was made for the error or for the grade that followed.
            trusted = not recheck and key not in self._errors
            self._enqueue(_Upload(attempt, False, self._links.attempts.get(attempt.id) if trusted else None))
        for queue in self._queues:
            threading.Thread(target=self._work, args=(queue,), name=_THREAD, daemon=True).start()

    def add(self, attempt: Attempt) -> None:
        self._enqueue(_Upload(attempt, is_new=attempt.key not in self._errors))

    @property
    def total(self) -> int:
        return len(self._queue_of)

    @property
    def unconfirmed(self) -> int:
        with self._changed:
            return sum(upload.confirmed_at is None for upload in self._pending.values())

    def wait(self, seconds: float) -> bool:
        """Whether there is nothing more to try."""
        self._finishing.set()
        with self._changed:
            return self._changed.wait_for(lambda: self._stopped or not any(self._queues), seconds)

    def close(self, shown_path: Path) -> list[str]:
        """Stop, save the links, and return the lines that say how it went."""
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
            links, missing, renamed = self._links.model_copy(deep=True), self.unconfirmed, set(self._renamed)
            suffixes = dict(self._suffixes)
        lines = []
        for model, link in sorted(links.experiments.items()):
            lines.append(f"LangSmith experiment {link.name}: {link.url}")
            if model in renamed:
                lines.append(
                    "  This is a separate experiment, because the one with the name you gave has different settings."
                )
            if suffix := suffixes.get(model):
                lines.append(
                    "  Its ideals were measured by different rules. So that they are not averaged together, "
                    f"some ratios are sent as step_ratio{suffix} and so on."
                )
        if missing:
            cause = (
                self._service.redactor.text(self.last_error.cause) if self.last_error else "no reply in time"
            )
            lines += [
                f"LangSmith did not confirm {missing} of {self.total} attempts ({one_line(cause, 300)})",
                f"To send them: contextbench upload {shlex.quote(str(shown_path))}",
            ]
        try:
            if links.experiments:
                write_links(self._run.path, links)
        except OSError as error:
            lines.append(f"cannot save the LangSmith links in {shown_path}: {error.strerror}")
        return [inert(line) for line in lines]

    def _enqueue(self, upload: _Upload) -> None:
        key = upload.attempt.key
        if upload.attempt.status in ("skipped", "ungraded"):
            return
        with self._changed:
            self._pending[key] = upload
            self._queue_of.setdefault(key, min(self._queues, key=len)).append(key)
            self._changed.notify_all()

    def _work(self, queue: deque[Key]) -> None:
        pause = _FIRST_PAUSE_S
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopped or queue)
                if self._stopped:
                    return
                key = queue[0]
                upload = self._pending.get(key)
            error = self._try(upload) if upload else None
            retry = error is not None and error.kind in ("transient", "rate_limit")
            with self._changed:
                queue.popleft()
                if retry:
                    queue.append(key)  # At the back, so that one bad attempt holds up no other.
                if error:
                    self.last_error = error
                    self._stopped |= error.kind == "unauthorized"
                elif self._pending.get(key) is upload:
                    self._pending.pop(key, None)
                self._changed.notify_all()
            pause = self._back_off(pause) if retry else _FIRST_PAUSE_S

    def _back_off(self, pause: float) -> float:
        """Returns the next pause. The end of the run cuts one short, as little time is left then."""
        if self._finishing.is_set():
            time.sleep(pause)
        elif self._finishing.wait(pause):
            return _FIRST_PAUSE_S
        return min(2 * pause, _LONGEST_PAUSE_S)

    def _try(self, upload: _Upload) -> UploadError | None:
        try:
            self._send(upload, self._service.experiment(self._run, upload.attempt))
        except Exception as error:  # Whatever it is, it must not reach the run.
            return classify(error)
        return None

    def _send(self, upload: _Upload, experiment: Experiment) -> None:
        attempt, url = upload.attempt, experiment.trace_url(upload.attempt.id)
        with self._changed:
            self._links.experiments[attempt.model] = experiment.link
            if experiment.name_was_taken:
                self._renamed.add(attempt.model)
            if suffix := key_suffix(attempt, experiment.ideal_rule):
                self._suffixes[attempt.model] = suffix
        if upload.confirmed_at == url:
            return
        is_new, upload.is_new, upload.confirmed_at = upload.is_new, False, None
        self._service.send(experiment, attempt, self._run.trajectory(attempt), is_new=is_new)
        for earlier in self._errors.get(attempt.key, set()) - {attempt.id}:
            self._service.supersede(experiment, earlier)
        with self._changed:
            self._links.attempts[attempt.id] = url


def _is_from_another_thread(record: logging.LogRecord) -> bool:
    # The client logs every error, which pytest would show under whichever test is running.
    return record.threadName != _THREAD
