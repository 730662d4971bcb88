"""The commit and the concurrency behind a result."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from pytest_contextbench.records.manifest import Invocation
from pytest_contextbench.records.saved_run import SavedRun

Value = TypeVar("Value")


@dataclass(frozen=True)
class Provenance:
    invocations: tuple[Invocation, ...]
    complete: bool
    """False if some attempts are from format 1, which recorded no invocation."""

    def agreed(self) -> dict[str, str | int | None]:
        """Each value is None if it is unknown, or if the shards and resumes disagree on it."""
        known = self.invocations if self.complete else ()
        names = ("git_commit", "git_dirty", "concurrency")
        return {name: _only(getattr(each, name) for each in known) for name in names}

    @property
    def commits(self) -> str:
        """In words. Empty if no commit is known."""
        found = [
            each.git_commit[:12] + " with uncommitted changes" * bool(each.git_dirty)
            for each in self.invocations
            if each.git_commit
        ]
        if found and (not self.complete or len(found) < len(self.invocations)):
            found.append("unknown")
        return " and ".join(dict.fromkeys(found))

    @property
    def concurrencies(self) -> list[int]:
        return sorted({each.concurrency for each in self.invocations})


def provenance(runs: Iterable[SavedRun]) -> Provenance:
    listed = list(runs)
    invocations = tuple(each for run in listed for each in run.manifest.invocations)
    return Provenance(invocations, complete=all(map(_is_fully_recorded, listed)))


def _is_fully_recorded(run: SavedRun) -> bool:
    """A format 1 run that was resumed has attempts from before its first recorded invocation."""
    invocations = run.manifest.invocations
    starts = (attempt.started_at for attempt in run.attempts.values() if attempt.scored)
    return bool(invocations) and all(start >= invocations[0].started_at for start in starts)


def _only(values: Iterable[Value]) -> Value | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None
