"""Runs the evals of one process: the only one, or an xdist worker."""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, NoReturn

import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.plugin.collection import CaseItem
from pytest_contextbench.plugin.identity import blank_of, key_of, suites_of
from pytest_contextbench.plugin.lookahead import Lookahead
from pytest_contextbench.plugin.marks import HINT_PREFIX, is_eval
from pytest_contextbench.plugin.selection import SHARD
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.manifest import Manifest
from pytest_contextbench.redaction import Redactor
from pytest_contextbench.runner.coordinator import Books, Entry, RunStoppedError
from pytest_contextbench.runner.pool import Job
from pytest_contextbench.runner.settings import Settings

if TYPE_CHECKING:
    from pytest_contextbench.runner.runner import Engine

RESULT = pytest.StashKey[Attempt]()
_HELD = pytest.StashKey[bool]()
_CUT_OFF = pytest.StashKey[bool]()


class Executor:
    def __init__(self, settings: Settings, books: Books, *, worker: str, experiment: str | None) -> None:
        self.settings = settings
        self.books = books
        self._worker = worker
        self._experiment = experiment
        self._engine: Engine | None = None
        self._lookahead = Lookahead([])
        self._selected = False
        self._run_stopped = False

    @property
    def engine(self) -> Engine:
        assert self._engine is not None
        return self._engine

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self) -> Generator[None]:
        yield
        # pytest calls pytest_collection_finish after a usage error or Ctrl-C too.
        self._selected = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Everything that can be refused is refused here, before the first model call."""
        config, evals = session.config, [item for item in session.items if is_eval(item)]
        if config.option.collectonly or not self._selected or not (evals or SHARD in config.stash):
            return
        if session.testsfailed and not config.option.continue_on_collection_errors:
            # pytest stops by itself, but xdist would carry on and pay for a run with a suite missing.
            if hasattr(config, "workerinput"):
                raise pytest.UsageError("no eval was run, because of the errors during collection")
            return
        try:
            with _long_lived():
                self._prepare(config, evals)
        except UserError as error:
            raise pytest.UsageError(str(error)) from None
        # These stop at a failure as a matter of course, which would waste whatever was started beyond it.
        if not any(config.getoption(name, False) for name in ("stepwise", "usepdb")):
            self._lookahead = Lookahead(session.items)

    def _prepare(self, config: pytest.Config, evals: list[pytest.Item]) -> None:
        # Imported here, as collecting must not wait for deepagents.
        from pytest_contextbench.plugin import python_evals
        from pytest_contextbench.runner.runner import Engine

        config.pluginmanager.register(python_evals)
        if self.settings.agent or self.settings.sandbox:
            sys.path.extend({str(config.rootpath), str(config.invocation_params.dir)} - set(sys.path))
        suites = suites_of(evals)
        graded = {item.key.model for item in evals if isinstance(item, CaseItem)}
        self._engine = Engine(self.settings, self.books, worker=self._worker, graded=graded)
        if not config.getoption("setuponly", False):
            self.books.open(
                Manifest(
                    sdk_version=version("deepagents"),
                    experiment=self._experiment,
                    shard=config.stash.get(SHARD, None),
                    models={spec: each.conditions for spec, each in self._engine.contestants.items()},
                    suites=suites,
                    planned=[key_of(item) for item in evals],
                )
            )
            self._engine.warm_up()

    def wait_for(self, item: CaseItem) -> Attempt:
        upcoming = [self._job(each) for each in self._lookahead.after(item)]
        try:
            attempt = self.engine.pool.call(self.engine.pool.result(self._job(item), upcoming))
        except RunStoppedError as stop:
            self.stop_session(item, str(stop))
        item.stash[RESULT] = attempt
        return attempt

    def _job(self, item: CaseItem) -> Job:
        from pytest_contextbench.tasks.corpus.task import attempt_case

        return Job(item.key, item.blank, partial(attempt_case, self.engine, item.suite, item.case))

    def claim(self, item: pytest.Item, blank: Attempt) -> Entry:
        if item.config.getoption("setuponly", False):
            return Entry(state="open")
        entry = self.books.claim(blank, self._worker, True)
        item.stash[_HELD] = entry.state == "granted"
        return entry

    def stop_session(self, item: pytest.Item, reason: str) -> NoReturn:
        self._run_stopped = item.stash[_CUT_OFF] = True
        item.session.shouldstop = item.session.shouldstop or reason
        pytest.skip(f"not run: {reason}")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            outcome = yield
            # An xdist worker that has no items left may be running attempts that others wait for.
            if self._engine and not (session.shouldfail or session.shouldstop):
                self._engine.pool.call(self._engine.pool.settle(whole_queue=True))
            return outcome
        finally:
            if self._engine and self._run_stopped:
                # What is in flight is paid for, so it may finish. -x and Ctrl-C cancel it instead.
                self._engine.pool.call(self._engine.pool.settle(whole_queue=False))
            self._close()

    def pytest_unconfigure(self) -> None:
        self._close()

    def _close(self) -> None:
        if self._engine:
            engine, self._engine = self._engine, None
            engine.close()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        if self._engine and not isinstance(item, CaseItem):
            self._engine.pool.call(self._engine.pool.settle(whole_queue=False))
        try:
            return (yield)
        finally:
            if item.stash.get(_HELD, False):
                self.books.give_up(key_of(item))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self._engine and is_eval(item):
            _mask(report, self._engine.redactor)
        if self._engine is None or not is_eval(item) or call.when == "teardown":
            return report
        if RESULT not in item.stash and not report.passed and _CUT_OFF not in item.stash:
            self._record_unrun(item, call, report)
        if attempt := item.stash.get(RESULT, None):
            # Attributes of a report cross from worker to controller.
            report.contextbench_status = attempt.status  # type: ignore[attr-defined]
            if isinstance(item, CaseItem):
                _set_true_times(report, attempt)
        return report

    def _record_unrun(
        self, item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport
    ) -> None:
        """A skip or a setup error stays in the totals."""
        blank = blank_of(item)
        if call.excinfo and (item.stash.get(_HELD, False) or self.claim(item, blank).state == "granted"):
            message = str(call.excinfo.value).removeprefix(HINT_PREFIX)
            if report.skipped:
                attempt = blank.but(status="skipped", message=message)
            else:
                attempt = blank.errored("setup", f"{call.excinfo.typename}: {message}"[:2000])
            item.stash[RESULT] = self.engine.save(attempt)


@contextmanager
def _long_lived() -> Iterator[None]:
    """What set-up loads stays for good, so the garbage collector need not walk it: now, in attempts or at exit."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def _mask(report: pytest.TestReport, redactor: Redactor) -> None:
    report.sections = [(title, redactor.text(text)) for title, text in report.sections]
    if report.failed and (text := redactor.text(report.longreprtext)) != report.longreprtext:
        report.longrepr = text


def _set_true_times(report: pytest.TestReport, attempt: Attempt) -> None:
    """pytest timed its wait, which says nothing about the attempt."""
    last_phase = report.when == "call" or not report.passed
    report.duration = attempt.duration_s if last_phase else 0.0
    report.start = attempt.started_at.timestamp()
    report.stop = min(report.start + report.duration, time.time())
