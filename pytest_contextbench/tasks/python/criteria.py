"""Grades a Python eval's texts against its criteria, and keeps account of what that took."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pytest_contextbench.grading.judge import MAX_ANSWER_CHARS, RULES, Judge, JudgeError, Submission
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.spend import Charge
from pytest_contextbench.records.trajectory import Usage
from pytest_contextbench.runner.runner import Engine
from pytest_contextbench.tasks.python.api import Verdict

_RUBRIC = Path(__file__).with_name("criteria_rubric.txt")


class CriteriaJudge:
    def __init__(self, engine: Engine, model: str, judge: Judge | None) -> None:
        self.fault: JudgeError | None = None
        """Kept because the test may swallow it."""
        self._engine = engine
        self._model = model
        self._judge = judge
        self._usage: list[Usage] = []
        self._rationales: list[str] = []

    def why_absent(self) -> str | None:
        if self._judge is not None and self._judge.name != RULES:
            return None
        cure = "set OPENAI_API_KEY or JUDGE_API_KEY" if self._judge is None else "name one with --eval-judge"
        return f"this eval needs a model judge, and there is none; {cure}"

    def grade(self, text: str, criteria: Sequence[str]) -> Verdict:
        assert self._judge is not None
        if len(text) > MAX_ANSWER_CHARS:
            return Verdict(0.0, f"The text is over the limit of {MAX_ANSWER_CHARS:,} characters.")
        submission = Submission(
            rubric=_RUBRIC.read_text(encoding="utf-8"),
            question="",
            key="\n".join(f"- {criterion}" for criterion in criteria),
            answer=self._engine.redactor.text(text),
        )
        try:
            grade = self._engine.pool.call(self._judge.grade(submission))
        except JudgeError as error:
            self.fault = error
            self._pay(self._judge.name, error.usage)
            raise
        self._pay(self._judge.name, grade.usage)
        self._rationales.append(grade.rationale)
        return Verdict(grade.score, grade.rationale)

    def noted_on(self, attempt: Attempt) -> Attempt:
        return attempt.but(
            judge=self._judge.name if self._judge and self._usage else None,
            rationale="\n".join(self._rationales),
            judge_usage=Usage.total(self._usage),
        )

    def _pay(self, name: str, usage: Usage) -> None:
        self._usage.append(usage)
        if usage != Usage():
            self._engine.books.spend(Charge(model=self._model, called=name, usage=usage))
