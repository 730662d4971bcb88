"""Ends a run: the summary, the report file and the exit code, all from what the run directory holds."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_contextbench.plugin.controller import Controller
from pytest_contextbench.plugin.options import value
from pytest_contextbench.plugin.settings import min_correctness
from pytest_contextbench.reports.json_report import report_object
from pytest_contextbench.reports.plain import inert, one_line
from pytest_contextbench.reports.text import summary_text
from pytest_contextbench.results.merging import ModelResults, merge
from pytest_contextbench.results.metrics import measure
from pytest_contextbench.results.run_writer import write_whole
from pytest_contextbench.results.saved_run import read_run
from pytest_contextbench.running.settings import Settings


class Summary:
    def __init__(self, config: pytest.Config, settings: Settings, controller: Controller) -> None:
        self._controller = controller
        self._report_files = _report_files(config, list(settings.models))
        self._bar = min_correctness(config)
        self._merged: list[ModelResults] = []
        self._problems: list[str] = []
        self._other_failures = 0

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if report.failed and getattr(report, "contextbench_status", None) == "error":
            return "error", "E", "ERROR"
        return None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._other_failures += report.failed and getattr(report, "contextbench_status", None) != "failed"

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._other_failures += report.failed

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        yield
        if self._controller.ledger.manifest is None:
            return
        self._merged = merge([read_run(self._controller.ledger.path)])
        for results in self._merged:
            if path := self._report_files.get(results.model):
                try:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    write_whole(path, json.dumps(report_object(results), indent=2) + "\n")
                except OSError as error:
                    self._problems.append(
                        f"cannot write {path}: {error.strerror}; `contextbench report` can later"
                    )
        session.exitstatus = self._exit_status(session)

    def _exit_status(self, session: pytest.Session) -> int:
        ledger, status = self._controller.ledger, session.exitstatus
        if status == pytest.ExitCode.NO_TESTS_COLLECTED and ledger.manifest and ledger.manifest.shard:
            return pytest.ExitCode.OK  # More shards than evals.
        if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            return status
        tally = ledger.tally()
        if tally.done < tally.planned or ledger.unsaved:
            return status or pytest.ExitCode.INTERRUPTED
        statuses = {
            a.status for results in self._merged for a in results.attempts if a.key in ledger.selected
        }
        if self._bar is not None:
            for results in self._merged:
                # Any model passes the unit tests, so they would lift it over the bar.
                counted = [a for a in results.attempts if a.category != "unit_tests"] or results.attempts
                correctness = measure(counted).correctness
                if correctness is None or correctness < self._bar:
                    shown = "unknown" if correctness is None else f"{correctness:.4g}"
                    self._problems.append(
                        f"{results.model}: correctness {shown} is below the bar of {self._bar:g}"
                    )
            status = pytest.ExitCode.TESTS_FAILED if self._other_failures else pytest.ExitCode.OK
        return pytest.ExitCode.TESTS_FAILED if self._problems or "error" in statuses else status

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        yield  # Last, so that a long list of failures does not push it off the screen.
        if not self._merged:
            return
        ledger, path, write = (
            self._controller.ledger,
            self._controller.shown_path,
            terminalreporter.write_line,
        )
        terminalreporter.section("contextbench")
        write(summary_text(self._merged))
        for line in self._controller.notes:
            write(inert(line))
        tally = ledger.tally()
        if ledger.stop_reason and (tally.done < tally.planned or ledger.unsaved):
            write(f"The run stopped: {inert(ledger.stop_reason)}", red=True)
        for attempt in {attempt.key: attempt for attempt in ledger.unsaved}.values():
            write(
                f"NOT SAVED: {attempt.test_name} {attempt.status}: {one_line(attempt.answer or '', 200)}",
                red=True,
            )
        for problem in self._problems:
            write(problem, red=True)
        write(f"Saved in {path}")
        if any(results.unfinished or measure(results.attempts).errors for results in self._merged):
            write(
                f"To run what is missing or errored, repeat the command with --eval-run={path} --eval-resume"
            )


def _report_files(config: pytest.Config, models: list[str]) -> dict[str, Path]:
    given = value(config, "report_file") or os.environ.get("DEEPAGENTS_EVALS_REPORT_FILE")
    if not given:
        return {}
    here = config.invocation_params.dir
    paths = {
        m: here / Path(given.replace("{model}", re.sub(r"[^\w.-]+", "-", m))).expanduser() for m in models
    }
    if len(set(paths.values())) < len(models):
        raise pytest.UsageError(
            "--evals-report-file must hold {model}, so that each model gets a file of its own"
        )
    if folder := next((path for path in paths.values() if path.is_dir()), None):
        raise pytest.UsageError(f"--evals-report-file: {folder} is a folder")
    return paths
