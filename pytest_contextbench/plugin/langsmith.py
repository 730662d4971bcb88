"""Sends attempts to LangSmith as the controller saves them."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from pytest_contextbench.errors import UserError
from pytest_contextbench.exchange.langsmith import account
from pytest_contextbench.exchange.langsmith.history import read_history
from pytest_contextbench.plugin.controller import Controller
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.redaction import Redactor

if TYPE_CHECKING:
    from pytest_contextbench.exchange.langsmith.sending import Sender

# With loading the client, this keeps LangSmith's whole share of a run under 15 s.
_LAST_WAIT_S = 10.0


def add_langsmith(controller: Controller) -> None:
    if not account.tracing_is_on():
        return
    try:
        if not account.api_key():
            raise UserError("tracing is on, but LANGSMITH_API_KEY is not set")
        upload = _Upload(controller)
    except Exception as error:  # The client refuses its settings in many ways; none may stop the evals.
        cause = Redactor().text(str(error))
        note = f"Nothing was sent to LangSmith ({cause}); `contextbench upload` can send the run later"
        controller.finishers.append(lambda: [note])
    else:
        controller.coordinator.listeners.append(upload.add)
        controller.finishers.append(upload.finish)


class _Upload:
    def __init__(self, controller: Controller) -> None:
        from pytest_contextbench.exchange.langsmith.service import Service

        self._controller = controller
        self._service = Service()
        # Read now, before this command adds to it.
        self._history = read_history(controller.coordinator.path)
        self._starting = threading.Lock()
        self._sender: Sender | None = None

    def add(self, attempt: Attempt) -> None:
        self._started().add(attempt)

    def finish(self) -> list[str]:
        sender = self._started()
        # Ctrl-C gives up the wait, and not the summary or the report file.
        with suppress(KeyboardInterrupt):
            sender.wait(_LAST_WAIT_S)
        return sender.close(self._controller.shown_path)

    def _started(self) -> Sender:
        """The run has no manifest until its evals are collected."""
        from pytest_contextbench.exchange.langsmith.sending import Sender

        with self._starting:
            if self._sender is None:
                manifest = self._controller.coordinator.manifest
                assert manifest is not None
                self._sender = Sender(self._service, manifest, self._history, recheck=False)
            return self._sender
