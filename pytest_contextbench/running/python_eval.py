"""One attempt at a Python eval: what stands behind the `run_agent`, `judge` and `model` fixtures."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import langsmith
from langchain_core.language_models import BaseChatModel
from langchain_core.tracers.context import register_configure_hook

from pytest_contextbench.errors import UserError
from pytest_contextbench.grading.judge import MAX_ANSWER_CHARS, RULES, JudgeError, Submission
from pytest_contextbench.results.attempt import Attempt
from pytest_contextbench.results.trajectory import Trajectory, Turn, Usage
from pytest_contextbench.running import faults
from pytest_contextbench.running.agents import checked_agent
from pytest_contextbench.running.api import IdealStep, Run, Verdict
from pytest_contextbench.running.conversation import Conversation, Prompt
from pytest_contextbench.running.engine import Engine
from pytest_contextbench.running.ideal import StatedIdeal, total_ideal
from pytest_contextbench.running.ledger import RunStoppedError
from pytest_contextbench.running.recorder import Recorder
from pytest_contextbench.running.scripted import CannotRunError
from pytest_contextbench.running.turns import bad_ending
from pytest_contextbench.suites.case import Ideal

_CRITERIA_RUBRIC = Path(__file__).with_name("criteria_rubric.txt")
# No output of a model raises these in a test's body. They are faults of the eval itself.
_BROKEN_EVAL = (UserError, NameError, ImportError)


class PythonEval:
    def __init__(self, engine: Engine, blank: Attempt, saved: Attempt | None) -> None:
        """`saved` is an earlier run of this eval that lacks only the judge's verdict."""
        self.model_name = blank.model
        self._engine = engine
        self._blank = blank
        self._contestant = engine.contestants[blank.model]
        self._recorder = engine.recorder(blank.model)
        self._ideals: list[Ideal | None] = []
        self._turns = 0
        self._agent_error: Exception | None = None
        self._judge_error: JudgeError | None = None
        self._judge_usage: list[Usage] = []
        self._rationales: list[str] = []
        self._replayable = True
        earlier = engine.books.trajectory(saved) if saved else None
        self._saved = saved if earlier and earlier.replayable else None
        self._earlier = earlier if self._saved else None
        self._replay = deque(self._earlier.turns if self._earlier else ())

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Record every model call that the test makes, also through an agent that it runs itself."""
        token = _test_recorder().set(self._recorder)
        try:
            with langsmith.tracing_context(enabled=False):
                yield
        finally:
            _test_recorder().reset(token)

    def forbid_calls(self, reason: str) -> None:
        self._recorder.meter.refusal = RunStoppedError(reason)

    def model(self) -> BaseChatModel:
        # Also attached directly, for calls from threads that do not inherit the test's context.
        return self._contestant.model.model_copy(update={"callbacks": [self._recorder]})

    def run_agent(
        self,
        prompt: Prompt | Sequence[Prompt],
        *,
        files: Mapping[str, str] | None = None,
        tools: Sequence[Any] | None = None,
        memory: Sequence[str] | None = None,
        skills: Sequence[str] | None = None,
        subagents: Sequence[Any] | None = None,
        system_prompt: str | None = None,
        interrupt_on: Mapping[str, Any] | None = None,
        max_input_tokens: int | None = None,
        agent: Any = None,
        ideal: Sequence[IdealStep] | None = None,
        ideal_seconds: float | None = None,
    ) -> Run:
        """Run a Deep Agent for one turn or several. docs/writing-evals.md describes the arguments."""
        given = {"tools": tools, "memory": memory, "skills": skills, "subagents": subagents}
        given |= {"system_prompt": system_prompt, "interrupt_on": interrupt_on}  # type: ignore[dict-item]
        extras = {name: value for name, value in given.items() if value is not None}
        if agent is not None and (extras or max_input_tokens):
            raise UserError(
                "run_agent(agent=...) runs that agent as it is; give its options when you build it"
            )
        conversation = Conversation(prompt, files or {})
        script = None if ideal is None else StatedIdeal(ideal, ideal_seconds)
        if script is None and self._blank.model == "reference":
            raise CannotRunError("this eval states no ideal trajectory for the reference model to replay")
        self._ideals.append(script.size if script else None)
        if [turn.prompt for turn in self._replay][: len(conversation.texts)] == conversation.texts:
            return self._replayed(len(conversation.texts))
        self._replay.clear()
        # The test may go on to assert on what its own tools did, which a replay would not do again.
        self._replayable &= agent is None and not tools and not subagents

        backend = self._engine.toolset.backend
        if agent is not None:
            built = checked_agent(agent, "run_agent(agent=...) got")
        elif extras or max_input_tokens:
            model = self._contestant.model
            if max_input_tokens:
                model = model.model_copy(
                    update={"profile": {**(model.profile or {}), "max_input_tokens": max_input_tokens}}
                )
            built = self._engine.factory.build(model, backend, **extras)
        else:
            built = self._contestant.agent

        async def hold() -> list[Turn]:
            with backend.use(conversation.workspace), self._contestant.following(script):
                return await conversation.hold(built, self._recorder, in_workspace=agent is None)

        try:
            turns = self._engine.pool.call(hold())
        except Exception as error:
            self._agent_error = error
            raise
        if script is not None and self._blank.model == "reference":
            script.check_used_up()
        self._turns += len(turns)
        return Run([turn.model_copy(deep=True) for turn in turns])

    def why_no_judge(self) -> str | None:
        judge = self._contestant.judge
        if judge is not None and judge.name != RULES:
            return None
        cure = "set OPENAI_API_KEY or JUDGE_API_KEY" if judge is None else "name one with --eval-judge"
        return f"this eval needs a model judge, and there is none; {cure}"

    def judge(self, text: str, *criteria: str) -> Verdict:
        """Ask the judge whether `text` meets all of the criteria."""
        if not isinstance(text, str) or not criteria or not all(isinstance(each, str) for each in criteria):
            raise UserError("judge takes a text, then one or more criteria, each a string")
        if len(text) > MAX_ANSWER_CHARS:
            return Verdict(0.0, f"The text is over the limit of {MAX_ANSWER_CHARS:,} characters.")
        judge = self._contestant.judge
        assert judge is not None
        self._engine.save(self._so_far(), self._trajectory())
        self._recorder.meter.check_run()
        submission = Submission(
            rubric=_CRITERIA_RUBRIC.read_text(encoding="utf-8"),
            question="",
            key="\n".join(f"- {criterion}" for criterion in criteria),
            answer=self._engine.redactor.text(text),
        )
        try:
            grade = self._engine.pool.call(judge.grade(submission))
        except JudgeError as error:
            self._judge_error = error
            self._pay_judge(judge.name, error.usage)
            raise
        self._pay_judge(judge.name, grade.usage)
        self._rationales.append(grade.rationale)
        return Verdict(grade.score, grade.rationale)

    def finish(self, error: BaseException | None, message: str) -> Attempt:
        """Save and return the attempt, given what the test raised. Raises RunStoppedError if cut off."""
        self._engine.stop_if_hopeless(self._blank.model, self._recorder)
        if self._judge_error and self._judge_error.fatal:
            self._engine.stop(str(self._judge_error))
        return self._engine.save(self._verdict(error, message), self._trajectory())

    def _verdict(self, error: BaseException | None, message: str) -> Attempt:
        attempt = self._so_far()
        if isinstance(error, _BROKEN_EVAL):
            return attempt.errored("setup", message)
        from_agent = self._agent_error or (error if error and faults.models_doing(error) else None)
        if ending := bad_ending(attempt, self._recorder, from_agent):
            return ending
        if fault := self._judge_error:
            if self._engine.settings.judge_errors == "zero" and not fault.fatal:
                return attempt.failed("judge", f"{fault} (scored 0.0 by --eval-judge-errors zero)")
            return attempt.errored("judge", str(fault))
        if not attempt.steps:
            return attempt.errored("setup", message or "The eval made no model call, so it measures nothing.")
        return attempt.failed("assertion", message) if error else attempt.but(status="passed", score=1.0)

    def _so_far(self) -> Attempt:
        trajectory, clock = self._trajectory(), self._recorder.meter.clock
        earlier = self._saved if self._saved and self._turns and self._was_replayed else None
        return (
            self._blank.with_work(trajectory, clock.seconds + (earlier.latency_s if earlier else 0.0))
            .with_ideal(total_ideal(self._ideals))
            .but(
                question="\n\n".join(turn.prompt for turn in trajectory.turns)[:MAX_ANSWER_CHARS],
                answer=trajectory.steps[-1].text[:MAX_ANSWER_CHARS] if trajectory.steps else None,
                duration_s=clock.now() + (earlier.duration_s if earlier else 0.0),
                judge=self._contestant.conditions.judge if self._judge_usage else None,
                rationale="\n".join(self._rationales),
                judge_usage=Usage.total(self._judge_usage),
            )
        )

    @property
    def _was_replayed(self) -> bool:
        turns = self._recorder.trajectory.turns
        return bool(self._earlier and turns and turns[0] is self._earlier.turns[0])

    def _trajectory(self) -> Trajectory:
        trajectory = self._recorder.trajectory
        trajectory.replayable = self._replayable and 0 < self._turns == len(trajectory.turns)
        return trajectory

    def _replayed(self, count: int) -> Run:
        assert self._earlier is not None
        turns = [self._replay.popleft() for _ in range(count)]
        self._recorder.trajectory.system_prompt = self._earlier.system_prompt
        self._recorder.trajectory.turns += turns
        self._turns += count
        return Run([turn.model_copy(deep=True) for turn in turns])

    def _pay_judge(self, name: str, usage: Usage) -> None:
        self._judge_usage.append(usage)
        if usage != Usage():
            self._engine.books.spend(name, usage.cost_usd)


@cache
def _test_recorder() -> ContextVar[Recorder | None]:
    """LangChain adds this variable's value to the callbacks of whatever runs in its context."""
    variable: ContextVar[Recorder | None] = ContextVar("contextbench_recorder", default=None)
    register_configure_hook(variable, inheritable=True)
    return variable
