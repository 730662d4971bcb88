"""Ends a run: the summary, the report file and the exit code, all from what the run directory holds."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_contextbench.analysis.choice import choose
from pytest_contextbench.analysis.merging import ModelResults, merge
from pytest_contextbench.analysis.metrics import (
    Metrics,
    capability_attempts,
    group_by,
    is_zeroed_judge_error,
    measure,
)
from pytest_contextbench.plain import inert, one_line
from pytest_contextbench.plugin.controller import Controller
from pytest_contextbench.plugin.forecast import forecast_lines
from pytest_contextbench.plugin.options import value
from pytest_contextbench.plugin.settings import SETTINGS, margin, min_correctness
from pytest_contextbench.plugin.variants import VARIANTS
from pytest_contextbench.records.run_writer import write_whole
from pytest_contextbench.records.saved_run import read_run
from pytest_contextbench.reports.figures import counted
from pytest_contextbench.reports.json_report import choice_object, report_object
from pytest_contextbench.reports.text import summary_text


class Summary:
    def __init__(self, config: pytest.Config, controller: Controller) -> None:
        self._controller = controller
        self._report_files = _report_files(config, list(config.stash[VARIANTS]))
        self._pilot = bool(value(config, "estimate"))
        self._bar = None if self._pilot else min_correctness(config)
        self._margin = margin(config)
        self._budget = config.stash[SETTINGS].budget_usd
        self._has_baseline = bool(value(config, "baseline")) and not self._pilot
        self._forgives = (
            self._bar is not None or self._pilot or self._has_baseline or value(config, "stop_early")
        )
        """Whether something other than each wrong answer decides the exit code."""
        self._merged: list[ModelResults] = []
        self._problems: list[str] = []
        self._cleared: list[str] = []
        self._open: list[str] = []
        self._wrong_answers = 0
        self._ran_alone: dict[str, dict[str, None]] = {}
        """The names of the evals, by the reason."""

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if report.failed and getattr(report, "contextbench_status", None) == "error":
            return "error", "E", "ERROR"
        return None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._wrong_answers += report.failed and getattr(report, "contextbench_status", None) == "failed"
        if reason := getattr(report, "contextbench_alone", None):
            self._ran_alone.setdefault(reason, {})[report.nodeid.partition("::")[2].partition("[")[0]] = None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        yield
        if self._controller.coordinator.manifest is None:
            dry = session.config.option.collectonly or session.config.getoption("setuponly", False)
            gated = self._bar is not None or self._has_baseline
            if gated and session.exitstatus == pytest.ExitCode.OK and not dry:
                gate = (
                    "is compared with the baseline"
                    if self._bar is None
                    else f"clears the bar of {self._bar:g}"
                )
                self._problems.append(f"no eval ran, so nothing {gate}")
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
            return
        self._merged = merge([read_run(self._controller.coordinator.path)])
        choices = choose(self._merged, floor=self._bar or 0.0, margin=self._margin)
        for results in self._merged:
            if path := self._report_files.get(results.model):
                try:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    report = report_object(results) | choice_object(results, choices)
                    write_whole(path, json.dumps(report, indent=2) + "\n")
                except OSError as error:
                    self._problems.append(
                        f"cannot write {path}: {error.strerror}; `contextbench report` can write it later"
                    )
        self._check_verdicts()
        session.exitstatus = self._exit_status(session)

    def _exit_status(self, session: pytest.Session) -> int:
        coordinator, status = self._controller.coordinator, session.exitstatus
        if (
            status == pytest.ExitCode.NO_TESTS_COLLECTED
            and coordinator.manifest
            and coordinator.manifest.shard
        ):
            return pytest.ExitCode.OK  # More shards than evals.
        if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            return status
        progress = coordinator.progress()
        if progress.done < progress.planned or coordinator.unsaved:
            return pytest.ExitCode.INTERRUPTED if coordinator.stopped_variants or not status else status
        # A resumed run directory may hold more than this command selected.
        selected = [a for results in self._merged for a in results.attempts if a.key in coordinator.selected]
        if self._bar is not None:
            for model, attempts in group_by(selected, lambda attempt: attempt.model).items():
                self._check_bar(model, measure(capability_attempts(attempts)), self._bar)
        # Only wrong answers are forgiven: not other tests, another plugin's check, or what -x left unrun.
        if self._forgives and 0 < session.testsfailed == self._wrong_answers and not session.shouldfail:
            status = pytest.ExitCode.OK
        errors = sum(attempt.status == "error" for attempt in selected)
        if errors and self._forgives:
            self._problems.append(
                f"{counted(errors, 'attempt')} ended in an error, which fails the run whatever the score"
            )
        return pytest.ExitCode.TESTS_FAILED if self._problems or errors else status

    def _check_verdicts(self) -> None:
        coordinator = self._controller.coordinator
        sharded = coordinator.manifest and coordinator.manifest.shard
        for model, verdict in coordinator.rule.verdicts().items():
            # A gate that compared nothing must not pass.
            failed = verdict.name == "worse" or not verdict.cases
            lines = self._problems if failed else self._cleared if verdict.name == "not_worse" else self._open
            lines.append(f"{model}{' (this shard)' * bool(sharded)}: {verdict}")
            # The verdict takes these for errors, though pytest has forgiven them as wrong answers.
            zeroed = sum(is_zeroed_judge_error(a) for a in coordinator.results_after(0) if a.model == model)
            if zeroed and verdict.name == "undecided":
                self._problems.append(
                    f"{model}: {counted(zeroed, 'judge error')} scored as zero may hide a drop, which fails "
                    "the run; `contextbench regrade` grades the answers again"
                )

    def _check_bar(self, model: str, metrics: Metrics, bar: float) -> None:
        if metrics.correctness is None:
            self._problems.append(f"{model}: no attempt was scored, so it does not clear the bar of {bar:g}")
            return
        score = f"{model}: correctness {metrics.correctness:.4g} ({metrics.passed} of {metrics.scored})"
        if metrics.correctness < bar:
            self._problems.append(f"{score} is below the bar of {bar:g}")
        else:
            self._cleared.append(f"{score} clears the bar of {bar:g}")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        yield  # Last, so that a long list of failures does not push it off the screen.
        write = terminalreporter.write_line
        if self._merged:
            terminalreporter.section("contextbench")
            # The links are among the controller's notes, beside what was and was not sent.
            # Line by line, as pytest escapes all of a text that the terminal's encoding cannot hold.
            text = summary_text(self._merged, floor=self._bar or 0.0, margin=self._margin, links=False)
            for line in [*text.split("\n"), ""]:
                write(line)
            self._write_state(terminalreporter)
        if self._merged and self._pilot:
            for line in forecast_lines(terminalreporter.config, self._controller.coordinator, {}, pilot=True):
                write(inert(line), bold=True)
        for line in self._open:
            write(inert(line), yellow=True)
        for line in self._cleared:
            write(inert(line), green=True)
        for problem in self._problems:
            write(inert(problem), red=True)

    def _write_state(self, terminal: pytest.TerminalReporter) -> None:
        coordinator, write = self._controller.coordinator, terminal.write_line
        for reason, (first, *others) in self._ran_alone.items():
            names = first + (f" (and {len(others)} more)" if others else "")
            write(inert(f"{names} is marked eval_concurrent but ran alone: {reason}"), yellow=True)
        for line in self._controller.notes:
            write(inert(line))
        progress = coordinator.progress()
        if coordinator.stop_reason and (progress.done < progress.planned or coordinator.unsaved):
            write(f"The run stopped: {inert(coordinator.stop_reason)}", red=True)
        elif progress.done < progress.planned:
            for name, reason in coordinator.stopped_variants.items():
                write(inert(f"{name} was stopped, and the other models continued: {reason}"), red=True)
        for attempt in {attempt.key: attempt for attempt in coordinator.unsaved}.values():
            answer = one_line(attempt.answer or "", 200)
            write(f"NOT SAVED: {inert(attempt.test_name)} {attempt.status}: {answer}", red=True)
        path = inert(str(self._controller.shown_path))
        write(f"Saved in {path}")
        flags = f"--eval-run={shlex.quote(path)} --eval-resume"
        if any(results.unfinished or measure(results.attempts).errors for results in self._merged):
            instead = " in place of --eval-estimate" * self._pilot
            more = " and a higher --eval-budget" * bool(self._budget and progress.spent_usd >= self._budget)
            write(f"To run the missing or errored attempts, repeat the command with {flags}{instead}{more}")
        if any(results.stopped_early for results in self._merged):
            write(f"To run every case, repeat the command with {flags} in place of --eval-stop-early")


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
    # The report replaces what is at its path, which must never be a device.
    if other := next((path for path in paths.values() if path.exists() and not path.is_file()), None):
        raise pytest.UsageError(
            f"--evals-report-file: {other} is {'a folder' if other.is_dir() else 'not a file'}"
        )
    return paths
