"""One attempt at a Python eval: what stands behind the `run_agent`, `judge` and `model` fixtures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from langchain_core.language_models import BaseChatModel

from pytest_contextbench.agent.current import watched_by
from pytest_contextbench.agent.factory import Agent, checked_agent
from pytest_contextbench.agent.turns import bad_ending
from pytest_contextbench.errors import UserError
from pytest_contextbench.grading.judge import MAX_ANSWER_CHARS, JudgeError
from pytest_contextbench.models.context_window import with_window
from pytest_contextbench.models.lent_model import lend
from pytest_contextbench.models.scripted import CannotRunError
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.trajectory import Trajectory, Turn
from pytest_contextbench.runner.coordinator import RunStoppedError
from pytest_contextbench.runner.runner import Engine
from pytest_contextbench.suites.case import Ideal
from pytest_contextbench.tasks.corpus.causes import explained
from pytest_contextbench.tasks.python.api import IdealStep, Run, Verdict
from pytest_contextbench.tasks.python.blame import came_from_agent, is_evals_fault
from pytest_contextbench.tasks.python.conversation import Conversation, Prompt
from pytest_contextbench.tasks.python.criteria import CriteriaJudge
from pytest_contextbench.tasks.python.ideal import StatedIdeal, total_ideal, warn_of_failed_calls
from pytest_contextbench.tasks.python.replay import Replay


class PythonEval:
    def __init__(self, engine: Engine, blank: Attempt, saved: Attempt | None) -> None:
        """`saved` is an earlier run of this eval that lacks only the judge's verdict."""
        self.model_name = blank.model
        self._engine = engine
        self._blank = blank
        self._contestant = engine.contestants[blank.model]
        self._recorder = engine.recorder(blank.model)
        self._judge = CriteriaJudge(engine, blank.model, self._contestant.judge)
        self._replay = Replay(saved, engine.books.trajectory(saved) if saved else None)
        self._ideals: list[Ideal | None] = []
        self._turns = 0
        """Those that `run_agent` finished. Any others in the trajectory are the test's own calls."""
        self._agent_error: Exception | None = None
        self._replayable = True

    @property
    def has_begun(self) -> bool:
        """Whether a model has been called, or was about to be."""
        return bool(self._recorder.trajectory.turns)

    def watching(self) -> AbstractContextManager[None]:
        """Record every model call that the test makes, also through an agent that it runs itself."""
        return watched_by(self._recorder)

    def forbid_calls(self, reason: str) -> None:
        self._recorder.meter.refusal = RunStoppedError(reason)

    def model(self) -> BaseChatModel:
        return lend(self._contestant.model, self._engine.pool)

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
        extras = _given_lists(tools=tools, memory=memory, skills=skills, subagents=subagents)
        others = {"system_prompt": system_prompt, "interrupt_on": interrupt_on}
        extras |= {name: value for name, value in others.items() if value is not None}
        if agent is not None and (extras or max_input_tokens is not None):
            raise UserError("run_agent(agent=...) runs that agent as it is; give its options as you build it")
        conversation = Conversation(prompt, files or {})
        script = self._script(ideal, ideal_seconds)
        # The test may go on to assert on what its own tools did, which a replay would not do again.
        self._replayable &= agent is None and not tools and not subagents
        turns = self._replay.take(conversation, system_prompt, into=self._recorder.trajectory)
        if turns is None:
            built = self._agent(agent, extras, max_input_tokens)
            turns = self._hold(conversation, built, script, in_workspace=agent is None)
        self._turns += len(turns)
        return Run([turn.model_copy(deep=True) for turn in turns])

    def why_no_judge(self) -> str | None:
        return self._judge.why_absent()

    def judge(self, text: str, *criteria: str) -> Verdict:
        """Ask the judge whether `text` meets all of the criteria."""
        if not criteria or not all(isinstance(each, str) for each in (text, *criteria)):
            raise UserError("judge takes a text, then one or more criteria, each a string")
        # No verdict could change the outcome now, so none is paid for.
        if ended := self._recorder.fault or self._recorder.meter.refusal:
            raise ended
        # Saved first, so that a crash while the judge is asked cannot lose what was paid for.
        self._engine.save(self._so_far(), self._trajectory())
        self._recorder.meter.check_run()
        return self._judge.grade(text, criteria)

    def finish(self, error: BaseException | None, message: str, *, skipped: bool = False) -> Attempt:
        """Save and return the attempt, given what the test raised. Raises RunStoppedError if cut off."""
        self._engine.stop_if_hopeless(self._blank.model, self._recorder)
        if self._judge.fault and self._judge.fault.fatal:
            self._engine.stop(str(self._judge.fault))
        return self._engine.save(explained(self._verdict(error, message, skipped)), self._trajectory())

    def _script(self, ideal: Sequence[IdealStep] | None, seconds: float | None) -> StatedIdeal | None:
        if ideal is None and seconds is not None:
            raise UserError("run_agent's ideal_seconds needs an ideal")
        if ideal is None and self.model_name == "reference":
            raise CannotRunError("this eval states no ideal trajectory for the reference model to replay")
        script = None if ideal is None else StatedIdeal(ideal, seconds)
        self._ideals.append(script.size if script else None)
        return script

    def _agent(self, given: object, extras: dict[str, Any], window: int | None) -> Agent:
        if given is not None:
            return checked_agent(given, "run_agent(agent=...) got")
        if not extras and window is None:
            return self._contestant.agent
        model = self._contestant.model if window is None else with_window(self._contestant.model, window)
        return self._engine.factory.build(model, self._engine.toolset.backend, **extras)

    def _hold(
        self, conversation: Conversation, agent: Agent, script: StatedIdeal | None, *, in_workspace: bool
    ) -> list[Turn]:
        async def hold() -> list[Turn]:
            with self._engine.toolset.backend.use(conversation.workspace), self._contestant.following(script):
                return await conversation.hold(agent, self._recorder, in_workspace=in_workspace)

        try:
            turns = self._engine.pool.call(hold())
        except Exception as error:
            self._agent_error = error
            raise
        if script is not None and self.model_name == "reference":
            script.check_used_up()
            warn_of_failed_calls(turns)
        return turns

    def _verdict(self, error: BaseException | None, message: str, skipped: bool) -> Attempt:
        attempt = self._so_far()
        if isinstance(error, UserError):
            return attempt.errored("setup", message)
        from_agent = self._agent_error or (error if error and came_from_agent(error) else None)
        if ending := bad_ending(
            attempt, self._recorder, None if isinstance(error, CannotRunError) else from_agent
        ):
            return ending
        if fault := self._judge.fault:
            return self._unjudged(attempt, fault)
        if skipped:
            return attempt.but(status="skipped", message=message)
        if not attempt.steps or (error and is_evals_fault(error)):
            return attempt.errored("setup", message or "The eval made no model call, so it measures nothing.")
        return attempt.failed("assertion", message) if error else attempt.but(status="passed", score=1.0)

    def _unjudged(self, attempt: Attempt, fault: JudgeError) -> Attempt:
        if self._engine.settings.judge_errors == "zero" and not fault.fatal:
            return attempt.failed("judge", f"{fault} (scored 0.0 by --eval-judge-errors zero)")
        return attempt.errored("judge", str(fault))

    def _so_far(self) -> Attempt:
        trajectory, clock, earlier = self._recorder.trajectory, self._recorder.meter.clock, self._replay.used
        # An ideal says nothing of the calls that the test made itself, so they would spoil its ratios.
        own_calls = len(trajectory.turns) > self._turns and not self._agent_error
        return self._judge.noted_on(
            self._blank.with_work(trajectory, clock.seconds + (earlier.latency_s if earlier else 0.0))
            .with_ideal(None if own_calls else total_ideal(self._ideals))
            .but(
                question="\n\n".join(turn.prompt for turn in trajectory.turns)[-MAX_ANSWER_CHARS:],
                answer=trajectory.steps[-1].text[:MAX_ANSWER_CHARS] if trajectory.steps else None,
                duration_s=clock.now() + (earlier.duration_s if earlier else 0.0),
            )
        )

    def _trajectory(self) -> Trajectory:
        trajectory = self._recorder.trajectory
        trajectory.replayable = self._replayable and 0 < self._turns == len(trajectory.turns)
        return trajectory


def _given_lists(**lists: Sequence[Any] | None) -> dict[str, Any]:
    """A lone path would be read as a list of its letters, and the agent would run without it."""
    for name, value in lists.items():
        if not isinstance(value, list | tuple | None):
            raise UserError(f"run_agent's {name} must be a list, not {type(value).__name__}")
    return {name: list(value) for name, value in lists.items() if value is not None}
