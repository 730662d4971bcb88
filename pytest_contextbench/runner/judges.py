"""Takes a model judge's calls for one attempt past the journal, the budget and the throttle."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict

from pytest_contextbench.agent.current import unrecorded
from pytest_contextbench.agent.gate import CallGate
from pytest_contextbench.errors import RunStoppedError
from pytest_contextbench.grading.judge import Grade, JudgeError, Submission
from pytest_contextbench.grading.model_judge import ModelJudge
from pytest_contextbench.models.journal import body_of
from pytest_contextbench.records.attempt import text_digest
from pytest_contextbench.records.spend import Charge
from pytest_contextbench.records.trajectory import Usage


class GatedJudge:
    """The journal keeps its verdicts, not its replies, so that a reply with no verdict is asked for again."""

    def __init__(
        self, judge: ModelJudge, settings: object, gate: CallGate, stop_run: Callable[[str], None]
    ) -> None:
        """`settings` are all that can change a verdict, beside the judge's name and the submission."""
        self.name = judge.name
        self.close = judge.close
        self._judge = judge
        self._settings = settings
        self._journal, self._limiter = gate.journal, gate.limiter
        self._stop_run = stop_run

    async def grade(self, submission: Submission) -> Grade:
        asked = json.dumps([self.name, self._settings, asdict(submission)], default=str)
        request, endpoint = self._journal.number(text_digest(asked)), self._judge.endpoint
        if saved := self._journal.find(request, endpoint, is_verdict=True):
            return Grade(**body_of(saved), usage=saved.usage)
        try:
            with unrecorded():
                grade = await self._judge.grade(submission)
        except JudgeError as error:
            self._journal.give_back(request)
            self._charge(error.usage)
            if isinstance(self._limiter.stopped_by, RunStoppedError):
                raise self._limiter.stopped_by from None
            if error.fatal:
                self._stop_run(str(error))
            raise
        self._charge(grade.usage)
        body = {"score": grade.score, "rationale": grade.rationale}
        self._journal.add(request, body, endpoint=endpoint, called=self._judge.priced_as, usage=grade.usage)
        return grade

    def _charge(self, usage: Usage) -> None:
        if usage != Usage():
            key = self._limiter.key
            self._limiter.account.spend(
                key, Charge(model=key.model, called=self._judge.priced_as, usage=usage)
            )
