"""`contextbench upload`."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pytest_contextbench.cli.env_file import EnvFile
from pytest_contextbench.errors import UserError
from pytest_contextbench.exchange.langsmith import account
from pytest_contextbench.exchange.langsmith.history import read_history
from pytest_contextbench.plain import inert
from pytest_contextbench.records.saved_run import find_runs

if TYPE_CHECKING:
    from pytest_contextbench.exchange.langsmith.sending import Sender

# How long to wait without progress. LangSmith counts its rate limits by the minute.
_TIMEOUT_S, _RATE_LIMIT_TIMEOUT_S = 30.0, 90.0


def command(
    runs: Annotated[list[Path], typer.Argument(help="Run directories, or folders that hold them.")],
    env_file: EnvFile = None,
) -> None:
    """Send saved runs to LangSmith. No agent runs, and repeating it adds no duplicates."""
    found = find_runs(runs)
    if not account.api_key():
        raise UserError("set LANGSMITH_API_KEY to upload a run, or give --env-file")

    from pytest_contextbench.exchange.langsmith.sending import Sender
    from pytest_contextbench.exchange.langsmith.service import Service

    service = Service()
    incomplete = False
    for run in found:
        for warning in run.warnings:
            typer.echo(inert(f"warning: {warning}"), err=True)
        sender = Sender(service, run.manifest, read_history(run.path), recheck=True)
        try:
            _wait_while_progressing(sender)
        finally:
            for line in sender.close(run.path):
                typer.echo(line)
        typer.echo(inert(f"{run.path}: {sender.total - sender.unconfirmed} attempts confirmed by LangSmith"))
        incomplete |= sender.unconfirmed > 0
    if incomplete:
        raise typer.Exit(1)


def _wait_while_progressing(sender: Sender) -> None:
    left, since = sender.unconfirmed, time.monotonic()
    while not sender.wait(2):
        if sender.unconfirmed < left:
            left, since = sender.unconfirmed, time.monotonic()
        limited = sender.last_error is not None and sender.last_error.kind == "rate_limit"
        if time.monotonic() - since > (_RATE_LIMIT_TIMEOUT_S if limited else _TIMEOUT_S):
            return
        if sys.stderr.isatty():
            typer.echo(f"{left} of {sender.total} attempts left to send", err=True)
