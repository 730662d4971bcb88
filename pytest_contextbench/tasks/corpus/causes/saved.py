"""Finds the causes of failure in a saved run that is being regraded."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path

from pytest_contextbench.errors import UserError
from pytest_contextbench.records.attempt import Attempt, Cause
from pytest_contextbench.records.saved_run import SavedRun
from pytest_contextbench.suites.case import Suite
from pytest_contextbench.suites.loading import find_suite
from pytest_contextbench.tasks.corpus.causes.diagnosis import diagnose
from pytest_contextbench.tasks.explaining import explained

_NO_SUITE = (
    "The run's suite is missing from this folder or has changed, so only the closing message was checked."
)


class SavedCauses:
    def __init__(self, run: SavedRun, root: Path) -> None:
        """Suite files are looked up under `root`, which should be pytest's root directory."""
        self._run = run
        self._root = root
        self._suites: dict[str, Suite | None] = {}

    def of(self, wrong: Attempt) -> Cause | None:
        """`wrong` is one of the run's attempts, which a new judge has found wrong."""
        earlier = self._run.attempts.get(wrong.key, wrong)
        # A cause depends on the answer and the trajectory, and neither changes with the judge.
        if earlier.reason == "wrong_answer" and earlier.cause:
            return earlier.cause
        suite = self._suite(wrong)
        case = next((case for case in suite.cases if case.id == wrong.case_id), None) if suite else None
        corpus = suite.corpus if suite else None
        cause = explained(wrong, partial(diagnose, wrong, self._run.trajectory(earlier), case, corpus)).cause
        if cause and case is None:
            return cause.model_copy(update={"details": [*cause.details, _NO_SUITE]})
        return cause

    def _suite(self, attempt: Attempt) -> Suite | None:
        if attempt.suite not in self._suites:
            self._suites[attempt.suite] = None
            with suppress(UserError, OSError):
                suite = find_suite(str(self._root / attempt.test_name.partition("::")[0]), self._root)
                if suite.digest == self._run.manifest.suites[attempt.suite].digest:
                    self._suites[attempt.suite] = suite
        return self._suites[attempt.suite]
