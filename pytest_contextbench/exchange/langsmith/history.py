"""What a run directory held before sending began."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pytest_contextbench.errors import UserError
from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.links import Links, read_links
from pytest_contextbench.records.saved_run import read_records


@dataclass(frozen=True)
class History:
    path: Path
    links: Links
    latest: dict[Key, Attempt] = field(default_factory=dict)
    errors: dict[Key, set[str]] = field(default_factory=dict)
    """The ids of errored records, which `read_run` drops once there is a later one."""


def read_history(run: Path) -> History:
    history = History(run, read_links(run))
    records: list[Attempt] = []
    # A new run has no manifest yet, and whoever opens the run reports one that cannot be read.
    with suppress(OSError, UserError):
        _, records, _ = read_records(run)
    for attempt in records:
        history.latest[attempt.key] = attempt
        if attempt.status == "error":
            history.errors.setdefault(attempt.key, set()).add(attempt.id)
    return history
