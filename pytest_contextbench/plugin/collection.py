"""Collects a suite file as one item for each case, model and trial."""

from __future__ import annotations

import os
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.plain import inert
from pytest_contextbench.plugin.marks import IS_CASE, NO_MODEL, skip_with_hint, variant_id
from pytest_contextbench.plugin.settings import SETTINGS, variants
from pytest_contextbench.records.attempt import Attempt, Key, KeyStatus
from pytest_contextbench.reports.failure import failure_text
from pytest_contextbench.suites.case import Case, Suite
from pytest_contextbench.suites.loading import load_suite
from pytest_contextbench.suites.text import read_text
from pytest_contextbench.suites.vendored import MissingDataError
from pytest_contextbench.tasks.corpus.audit import Audit

if TYPE_CHECKING:
    from pytest_contextbench.plugin.execution import Executor

EXECUTOR: pytest.StashKey[Executor] = pytest.StashKey()
_MEASURED = pytest.StashKey[bool]()
_KEY_MARKS = {status: "wrong_key" if status == "wrong" else status for status in get_args(KeyStatus)}
# A record's tag must not turn into a mark that changes how pytest runs it.
_ACTIVE_MARKS = (
    "skip",
    "skipif",
    "xfail",
    "parametrize",
    "usefixtures",
    "filterwarnings",
    "timeout",
    "flaky",
)


def collector_for(path: Path, parent: pytest.Collector) -> SuiteFile | None:
    """None for a dataset that a suite file beside it describes, which would otherwise be paid for twice."""
    if path.suffix != ".toml" and not parent.session.isinitpath(path):
        for neighbour in path.parent.glob("*.eval.toml"):
            try:
                if path.parent / str(tomllib.loads(read_text(neighbour)).get("dataset")) == path:
                    return None
            except (UserError, tomllib.TOMLDecodeError):
                continue  # Its own collector reports that.
    return SuiteFile.from_parent(parent, path=path)


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[CaseItem]:
        try:
            suite = load_suite(self.path, self.config.rootpath)
            audit = Audit(suite)
        except MissingDataError as error:
            skip_with_hint(str(error))
        except UserError as error:
            raise self.CollectError(str(error)) from None
        self.extra_keyword_matches.add(suite.name)
        marks: dict[tuple[str | None, ...], list[pytest.MarkDecorator]] = {}
        runs = variants(self.config)
        trials = max((trial for _, trial in runs), default=1)
        for status, name in _KEY_MARKS.items():
            self.config.addinivalue_line("markers", f"{name}: `contextbench audit` calls its key {status}")
        # Checking every key of a large suite takes seconds, so it waits until someone asks.
        by_key = not set(_KEY_MARKS.values()).isdisjoint(re.findall(r"\w+", self.config.option.markexpr))
        for case in suite.cases:
            tags = (case.question_type, case.difficulty)
            if tags not in marks:
                marks[tags] = self._marks(case, [tag for tag in tags if tag])
            for model, trial in runs or [("", 1)]:
                name = f"{case.id}[{variant_id(model, trial, trials)}]" if runs else case.id
                # pytest puts the name in an environment variable, which not every locale can hold.
                name = os.fsdecode(name.encode(sys.getfilesystemencoding(), "backslashreplace"))
                item = CaseItem.from_parent(
                    self,
                    name=name,
                    # Given whole, so that pytest reads the brackets as parameters, as --lf does.
                    nodeid=f"{self.nodeid}::{name}",
                    suite=suite,
                    audit=audit,
                    case=case,
                    model=model,
                    trial=trial,
                )
                item.extra_keyword_matches.update(filter(None, (*tags, case.category, case.tier)))
                for mark in marks[tags]:
                    item.add_marker(mark)
                if by_key:
                    item.add_marker(_KEY_MARKS[audit.finding(case).status])
                yield item

    def _marks(self, case: Case, tags: list[str]) -> list[pytest.MarkDecorator]:
        names = [re.sub(r"\W+", "_", tag).strip("_") for tag in (*tags, case.category, case.tier)]
        taken = (*_ACTIVE_MARKS, *_KEY_MARKS.values())
        names = [name for name in names if name and name not in taken and not name.startswith("eval_")]
        for name in names:
            self.config.addinivalue_line("markers", f"{name}: a tag of the suite {self.path.name}")
        tagged = [getattr(pytest.mark, name) for name in names]
        return [pytest.mark.eval_category(case.category), pytest.mark.eval_tier(case.tier), *tagged]


class CaseItem(pytest.Item):
    def __init__(
        self, *, suite: Suite, audit: Audit, case: Case, model: str, trial: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.suite = suite
        self.audit = audit
        self.case = case
        self.key = Key(model, suite.name, case.id, trial)
        self.attempt: Attempt | None = None
        self.stash[IS_CASE] = True

    def blank(self) -> Attempt:
        """The record before anything has run."""
        case, finding = self.case, self.audit.finding(self.case)
        return Attempt(
            **self.key._asdict(),
            test_name=self.nodeid,
            category=case.category,
            tier=case.tier,
            question_type=case.question_type,
            difficulty=case.difficulty,
            question=case.input,
            expected=case.ground_truth,
            rubric_vars=dict(case.rubric_vars),
            key_status=finding.status,
            key_note="" if finding.status == "unplanned" else finding.note,
        )

    def skip_reason(self) -> str | None:
        """Why this item cannot run. It is asked before anything is started ahead of pytest."""
        if self.key.model == "reference" and self.audit.plan(self.case) is None:
            reason = self.audit.finding(self.case).note or "Its record has no `plan`."
            return f"the reference model follows a question's plan. {reason}"
        return None if self.key.model else NO_MODEL

    def setup(self) -> None:
        if reason := self.skip_reason():
            skip_with_hint(reason)
        if self.config.getoption("setuponly", False):
            return
        if _MEASURED not in self.session.stash:
            self.session.stash[_MEASURED] = True
            _measure_ideals(self.session)
        # The wait is here so that pytest and JUnit XML show an `error` as an error, not as a failure.
        self.attempt = self.config.stash[EXECUTOR].wait_for(self)
        if self.attempt.status == "error":
            self._fail(self.attempt)

    def runtest(self) -> None:
        assert self.attempt is not None
        if self.attempt.status == "skipped":
            pytest.skip(self.attempt.message)
        if self._key_is_to_blame(self.attempt):
            pytest.xfail(inert(f"the key is {self.attempt.key_status}. {self.attempt.key_note}"))
        if self.attempt.status != "passed":
            self._fail(self.attempt)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.line - 1 if self.path == self.suite.dataset else 0, self.name

    def _key_is_to_blame(self, attempt: Attempt) -> bool:
        """The reference model found what the solver finds, and the audit disputes the key."""
        finding = self.audit.finding(self.case)
        return (
            attempt.model == "reference"
            and attempt.reason == "wrong_answer"
            and finding.status in ("ambiguous", "wrong")
            and attempt.answer == finding.answers[0]
        )

    def _fail(self, attempt: Attempt) -> None:
        trajectory = self.config.stash[EXECUTOR].books.trajectory(attempt)
        pytest.fail(failure_text(attempt, trajectory), pytrace=False)


def _measure_ideals(session: pytest.Session) -> None:
    """Audit and measure every selected case before the first starts, so that no attempt's clock sees it."""
    # Imported here, as collecting must not wait for deepagents.
    from pytest_contextbench.tasks.corpus.reference.ideal import Ideals

    shell = session.config.stash[SETTINGS].toolset == "shell"
    ideals: dict[Audit, Ideals] = {}
    for item in session.items:
        if not isinstance(item, CaseItem) or (plan := item.audit.plan(item.case)) is None:
            continue
        if item.case.ideal is None or item.case.ideal.source != "stated":
            if item.audit not in ideals:
                ideals[item.audit] = Ideals(item.suite.corpus, shell=shell)
            item.case = replace(item.case, ideal=ideals[item.audit].measure(plan) or item.case.ideal)
