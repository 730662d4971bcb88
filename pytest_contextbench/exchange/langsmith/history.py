"""What a run directory held before sending began."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from pytest_contextbench.errors import UserError
from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.links import Links, read_links
from pytest_contextbench.records.migrations import migrate
from pytest_contextbench.records.saved_run import ATTEMPTS, read_run


@dataclass(frozen=True)
class History:
    path: Path
    links: Links
    latest: dict[Key, Attempt] = field(default_factory=dict)
    errors: dict[Key, set[str]] = field(default_factory=dict)
    """The ids of errored records, which `read_run` drops once there is a later one."""


def read_history(run: Path) -> History:
    history = History(run, read_links(run))
    # The run's own reader reports a directory that cannot be read, and a torn line.
    records = []
    with suppress(OSError), (run / ATTEMPTS).open("rb") as lines:
        for line in lines:
            with suppress(ValidationError):
                records.append(Attempt.model_validate_json(line))
    with suppress(UserError):
        _, records = migrate(read_run(run).manifest, records)
    for attempt in records:
        history.latest[attempt.key] = attempt
        if attempt.status == "error":
            history.errors.setdefault(attempt.key, set()).add(attempt.id)
    return history
