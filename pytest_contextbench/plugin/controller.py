"""Owns the run's coordinator, in the only process or in the xdist controller."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Generator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.plain import inert
from pytest_contextbench.plugin.forecast import forecast_lines
from pytest_contextbench.plugin.marks import suite_notes
from pytest_contextbench.plugin.options import value
from pytest_contextbench.plugin.settings import SETTINGS
from pytest_contextbench.plugin.stopping import read_baselines, stopping_rule
from pytest_contextbench.plugin.variants import VARIANTS
from pytest_contextbench.records.saved_run import MANIFEST
from pytest_contextbench.reports.figures import counted
from pytest_contextbench.runner.coordinator import Coordinator

CHANNEL = "contextbench_coordinator"
_RUNS = ".contextbench"


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        path = _run_directory(config)
        self._baselines = read_baselines(config, path)
        rule = stopping_rule(config, self._baselines)
        try:
            self.coordinator = Coordinator(
                path, config.stash[SETTINGS], resume=bool(value(config, "resume")), rule=rule
            )
        except UserError as error:
            raise pytest.UsageError(f"--eval-price: {error}") from None
        self.finishers: list[Callable[[], list[str]]] = [self.coordinator.save_decisions]
        """Called at the end, while the run directory is still held. Each returns lines for the summary."""
        self.notes: list[str] = []
        self._config = config
        self._announced = False
        self._failures = 0

    def pytest_report_collectionfinish(self) -> list[str]:
        if self.coordinator.manifest is None or self._announced:
            return []
        self._announced = True
        if self.coordinator.path.parent.name == _RUNS:
            (self.coordinator.path.parent / ".gitignore").write_text("*\n", encoding="utf-8")
        progress, settings = self.coordinator.progress(), self._config.stash[SETTINGS]
        evals = len({key[1:3] for key in self.coordinator.selected})
        counts = f"evals {evals}, models {len(self._config.stash[VARIANTS])}, trials {settings.trials}"
        line = f"contextbench: {counted(len(self.coordinator.selected), 'attempt')} planned ({counts})"
        if progress.done_earlier:
            line += f", {progress.done_earlier} of them already saved"
        if settings.budget_usd:
            line += f", budget ${settings.budget_usd:g}"
        lines = [f"{line}; saving to {self.shown_path}"]
        if settings.reuse and (unmatched := ", ".join(self.coordinator.reuse.unmatched)):
            lines.append(
                inert(f"contextbench: --eval-reuse has no replies from the model and settings of {unmatched}")
            )
        notes = [f"WARNING: {warning}" for warning in dict.fromkeys(self.coordinator.rule.warnings)]
        if not value(self._config, "estimate"):
            notes += forecast_lines(self._config, self.coordinator, self._baselines, pilot=False)
        return lines + [inert(f"contextbench: {note}") for note in notes]

    @property
    def shown_path(self) -> Path:
        path, here = self.coordinator.path, self._config.invocation_params.dir
        return path.relative_to(here) if path.is_relative_to(here) else path

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        from pytest_contextbench.plugin.remote_coordinator import serve

        channel = node.workerinput[CHANNEL] = node.gateway.newchannel()
        serve(self.coordinator, channel)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
            manifest, lines = self.coordinator.manifest, self.pytest_report_collectionfinish()
            # The controller has no items, so it takes the notes on their suites from the run.
            if manifest and lines:
                names = {key.suite for key in self.coordinator.selected}
                lines += suite_notes({name: manifest.suites[name] for name in sorted(names)})
            for line in lines:
                terminal.write_line(line)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if getattr(node, "workeroutput", {}).get("exitstatus") == pytest.ExitCode.INTERRUPTED:
            self.coordinator.stop("interrupted", True)
        self.coordinator.worker_gone(node.gateway.id)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._failures += report.failed
        # xdist lets other workers finish their queues after -x.
        if 0 < (self._config.option.maxfail or 0) <= self._failures:
            self.coordinator.stop(f"stopping after {self._failures} failures", True)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """SIGTERM, which a cancelled CI job gets, ends the run as Ctrl-C does: with its summary."""
        if threading.current_thread() is not threading.main_thread():
            return (yield)
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return (yield)
        finally:
            signal.signal(signal.SIGTERM, previous)

    def pytest_keyboard_interrupt(self) -> None:
        self.coordinator.stop("interrupted", True)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self) -> Generator[None]:
        # After the yield, xdist has shut its workers down and nothing more can arrive.
        try:
            yield
            if self.coordinator.manifest is not None:
                self.notes = [line for finish in self.finishers for line in finish()]
        finally:
            self.coordinator.close()

    def pytest_unconfigure(self) -> None:
        self.coordinator.close()


def _run_directory(config: pytest.Config) -> Path:
    given, resume = value(config, "run"), value(config, "resume")
    if given:
        path: Path = config.invocation_params.dir / Path(given).expanduser()
        if resume and not path.is_dir():
            # A typing slip here would otherwise pay for the whole run again.
            raise pytest.UsageError(f"--eval-resume: there is no folder {path}")
        return path
    runs = config.rootpath / _RUNS
    if not resume:
        return runs / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid4().hex[:4]}"
    latest = max(runs.glob(f"*/{MANIFEST}"), key=lambda manifest: manifest.stat().st_mtime, default=None)
    if latest is None:
        raise pytest.UsageError(f"--eval-resume: there is no run in {runs}; name one with --eval-run")
    return latest.parent
