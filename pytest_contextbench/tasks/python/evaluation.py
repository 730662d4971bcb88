"""One attempt at a Python eval: what stands behind its fixtures, and the record that it leaves."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from functools import partial
from typing import Any
from zlib import crc32

from langchain_core.runnables import RunnableConfig

from pytest_contextbench.agent.context import AttemptContext
from pytest_contextbench.agent.factory import Agent, checked_agent
from pytest_contextbench.agent.messages import History
from pytest_contextbench.agent.turns import abnormal_ending
from pytest_contextbench.errors import CannotRunError, RunStoppedError, UserError, own_traceback, sole_error
from pytest_contextbench.grading.judge import MAX_ANSWER_CHARS, judge_failed
from pytest_contextbench.models.context_window import with_window
from pytest_contextbench.models.overrides import pinned_to_loop
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.trajectory import Trajectory, Usage, all_steps
from pytest_contextbench.suites.case import Ideal
from pytest_contextbench.tasks.python import exceptions
from pytest_contextbench.tasks.python.api import IdealStep, Run, Verdict
from pytest_contextbench.tasks.python.attribution import agents_turns, answering_turns
from pytest_contextbench.tasks.python.awaiting import is_awaited, running_loop
from pytest_contextbench.tasks.python.conversation import Conversation, Prompt
from pytest_contextbench.tasks.python.criteria import CriteriaJudge
from pytest_contextbench.tasks.python.ideal import StatedIdeal, total_ideal, warn_of_failed_calls
from pytest_contextbench.tasks.python.stand_ins import RealToolGuard, StandIns
from pytest_contextbench.tasks.python.transcript import MAX_CHARACTERS, transcript
from pytest_contextbench.tasks.python.waiting import AWAIT_HINT, Waiter

FIXTURES = ("run_agent", "judge", "model", "model_name", "trial_seed")


class Evaluation:
    def __init__(self, pending: Attempt, context: AttemptContext) -> None:
        self.recorder = context.recorder
        self.ended: Future[BaseException | None] = Future()
        self._pending = pending
        self._context = context
        self._judge = CriteriaJudge(context.judge)
        self._guard = RealToolGuard(has_sandbox=context.toolset.has_shell)
        self._ideals: list[Ideal | None] = []
        self._waiter = Waiter(context.loop, context.recorder)
        self._blocked_its_loop = False
        self._agent_error: Exception | None = None
        self._options: set[str] = set()
        """The names of those that were given to `run_agent` and change the agent."""
        self._gave_model_name = False

    def fixture(self, name: str) -> Any:
        if name == "model":
            return pinned_to_loop(self._context.model, self._context.loop)
        if name == "model_name":
            self._gave_model_name = True
            return self._context.variant.model_spec
        if name == "trial_seed":
            return crc32(f"{self._pending.case_id} {self._pending.trial}".encode())
        if name == "judge":
            self._judge.check_present()
        return getattr(self, name)

    def run_agent(
        self,
        prompt: Prompt | Sequence[Prompt],
        *,
        files: Mapping[str, str] | None = None,
        history: History | None = None,
        context: Any = None,
        state: Mapping[str, Any] | None = None,
        config: RunnableConfig | None = None,
        tools: Sequence[Any] | None = None,
        memory: Sequence[str] | None = None,
        skills: Sequence[str] | None = None,
        subagents: Sequence[Any] | None = None,
        system_prompt: str | None = None,
        default_system_prompt: str | None = None,
        interrupt_on: Mapping[str, Any] | None = None,
        max_input_tokens: int | None = None,
        agent: Any = None,
        ideal: Sequence[IdealStep] | None = None,
        ideal_seconds: float | None = None,
    ) -> Run:
        """Run a Deep Agent for one turn or several. docs/writing-evals.md describes the arguments."""
        extras = _given_lists(tools=tools, memory=memory, skills=skills, subagents=subagents)
        if isinstance(tools, StandIns) and not tools:
            del extras["tools"]  # So the eval also runs on an agent whose factory takes none.
        variant = self._context.variant
        if system_prompt is None and not (
            variant.agent or variant.system_prompt or "system_prompt" in variant.agent_kwargs
        ):
            system_prompt = default_system_prompt or None
        others = {"system_prompt": system_prompt, "interrupt_on": interrupt_on}
        extras |= {name: value for name, value in others.items() if value is not None}
        if agent is not None and (extras or max_input_tokens is not None):
            raise UserError("run_agent(agent=...) runs that agent as it is; give its options as you build it")
        conversation = Conversation(
            prompt,
            files=files or {},
            history=history or (),
            context=context,
            state=state or {},
            config=self._guard.watch(() if tools is None else tools, config or {}),
        )
        script = self._script(ideal, ideal_seconds)
        self._options |= {name for name, value in {**extras, "agent": agent}.items() if value}
        given = None if agent is None else checked_agent(agent, "run_agent(agent=...) got")

        async def work() -> Run:
            async with self._agent(given, extras, max_input_tokens) as built:
                return await self._converse(conversation, built, script, from_factory=given is None)

        # What the test made may hold a session or a connection that works only on the test's loop.
        from_test = bool(given or tools or subagents or conversation.has_live_objects)
        awaited = is_awaited(inspect.currentframe())
        self._blocked_its_loop |= from_test and not awaited and running_loop() is not None
        return self._waiter.result(work, awaited=awaited, on_callers_loop=from_test)

    def judge(self, text: str | Run, *criteria: str) -> Verdict:
        """Ask the judge whether a text, or all that the agent did in a run, meets all of the criteria."""
        stated = criteria and all(isinstance(each, str) and each.strip() for each in criteria)
        if not stated or not isinstance(text, str | Run):
            raise UserError(
                "judge takes a text or a run, then one or more criteria, each a string and not blank"
            )
        # No verdict could change the outcome now, so none is paid for.
        if ended := self._guard.error or self.recorder.provider_error or self.recorder.limiter.stopped_by:
            raise ended
        if isinstance(text, Run):
            text, limit = transcript(text.turns, self._context.redact), MAX_CHARACTERS
        else:
            text, limit = self._context.redact(text), MAX_ANSWER_CHARS
        grade = partial(self._judge.grade, text, criteria, limit)
        return self._waiter.result(grade, awaited=is_awaited(inspect.currentframe()))

    def end(self, error: BaseException | None) -> None:
        """Say that the function is over, and what it raised. Only the first call counts."""
        with suppress(InvalidStateError):
            self.ended.set_result(error)

    def close(self) -> None:
        """A function that is still running cannot be stopped, but it can be kept from spending."""
        self.recorder.limiter.stopped_by = RunStoppedError("this eval's attempt is over")
        self._waiter.cancel()

    def result(self, error: BaseException | None) -> tuple[Attempt, Trajectory]:
        """The record, given what the function raised. Raises RunStoppedError if the run cut it off."""
        work, trajectory = self._work()
        error = self._waiter.deadlock or (error and sole_error(error))
        attempt = self._with_status(work, error)
        if attempt.scored and (caveat := self._guard.caveat(self._context.redact)):
            attempt = attempt.but(message=f"{attempt.message}\n{caveat}".strip())
            if error:
                error.add_note(caveat)  # pytest shows the exception in place of the message.
        if self._blocked_its_loop and attempt.reason == "agent":
            attempt = attempt.but(message=f"{attempt.message} {AWAIT_HINT}")
        if error is not None and exceptions.shows_the_cause(error, attempt):
            trajectory.output.setdefault("traceback", own_traceback(error))
        return attempt, trajectory

    def _script(self, ideal: Sequence[IdealStep] | None, seconds: float | None) -> StatedIdeal | None:
        if ideal is None and seconds is not None:
            raise UserError("run_agent's ideal_seconds needs an ideal")
        if ideal is None and self._context.variant.model_spec == "reference":
            raise CannotRunError("this eval states no ideal trajectory for the reference model to replay")
        script = None if ideal is None else StatedIdeal(ideal, seconds)
        self._ideals.append(script.size if script else None)
        return script

    def _agent(
        self, given: Agent | None, extras: dict[str, Any], window: int | None
    ) -> AbstractAsyncContextManager[Agent]:
        """The shared agent's sessions belong to the plugin's loop, so another loop gets an agent of its own."""
        context, elsewhere = self._context, asyncio.get_running_loop() is not self._context.loop
        if given is not None or not (extras or elsewhere or window is not None):
            return nullcontext(given or context.agent)
        model = context.model if window is None else with_window(context.model, window)
        model = pinned_to_loop(model, context.loop) if elsewhere else model
        return context.factory.open(model, context.toolset.backend, **extras)

    async def _converse(
        self, conversation: Conversation, agent: Agent, script: StatedIdeal | None, *, from_factory: bool
    ) -> Run:
        try:
            with self._context.following(script):
                run = await conversation.run(agent, self._context, from_factory=from_factory)
        except Exception as error:
            self._agent_error = error
            raise
        if script is not None and self._context.variant.model_spec == "reference":
            script.check_used_up()
            warn_of_failed_calls(self._pending.case_id, run.turns)
        return run

    def _with_status(self, attempt: Attempt, error: BaseException | None) -> Attempt:
        recorder, variant, message = self.recorder, self._context.variant, exceptions.describe(error)
        if self._guard.error or isinstance(error, UserError):
            return attempt.errored("setup", str(self._guard.error or message))
        from_agent = self._agent_error or (
            error if error and exceptions.came_from_agent(error, recorder) else None
        )
        if ending := abnormal_ending(
            attempt, recorder, None if isinstance(error, CannotRunError) else from_agent
        ):
            return ending
        if judge_error := self._judge.error:
            if isinstance(judge_error, RunStoppedError):
                raise judge_error
            return judge_failed(attempt, judge_error, self._context.judge_errors)
        if isinstance(error, exceptions.TestTimeoutError):
            waiting = recorder.longest_wait or recorder.call_was_cancelled
            return attempt.errored("provider" if waiting else "setup", message)
        if isinstance(error, CannotRunError):
            return attempt.skipped(message)
        built_by_name = (
            self._gave_model_name and isinstance(error, ValueError) and variant.model_spec in message
        )
        if built_by_name and variant.self_check and not recorder.turns:
            return attempt.skipped(
                f"{variant.model_spec} cannot be built from model_name, as no provider serves it; use the model fixture"
            )
        if not attempt.steps or (error and exceptions.is_bug_in_eval(error)):
            return attempt.errored("setup", message or "The eval made no model call, so it measures nothing.")
        return attempt.failed("assertion", message) if error else attempt.but(status="passed", score=1.0)

    def _work(self) -> tuple[Attempt, Trajectory]:
        """The record so far, without a status."""
        recorded, clock = list(self.recorder.turns), self.recorder.limiter.clock
        agents = agents_turns(recorded, self._context.variant.model_spec)
        checks = [step for each in recorded if each not in agents for step in each.turn.steps]
        answering, trajectory = answering_turns(agents), self.recorder.trajectory(agents)
        steps = [step for turn in answering for step in turn.steps]
        own_calls = any(each.origin != "run_turn" for each in agents)
        own_tools = own_calls or bool(self._options & {"agent", "tools", "subagents"})
        seconds = max(clock.seconds - sum(step.seconds for step in checks), 0.0)
        attempt = (
            self._pending.with_work(trajectory, seconds)
            # An ideal says nothing of the calls that the eval made itself, so they would spoil its ratios.
            .with_ideal(None if own_calls else total_ideal(self._ideals))
            .but(
                question=_shortened(self._context.redact("\n\n".join(turn.prompt for turn in answering))),
                answer=_shortened(self._context.redact(answering[-1].answer or steps[-1].text))
                if steps
                else None,
                task_set_prompt=own_calls or bool(self._options - {"tools", "interrupt_on"}),
                task_set_tools=own_tools,
                duration_s=clock.now(),
                judge=self._judge.name,
                rationale="\n".join(self._judge.rationales),
                judge_usage=Usage.total([*self._judge.usage, *(step.usage for step in all_steps(checks))]),
            )
        )
        return attempt, trajectory


def _shortened(text: str) -> str:
    if len(text) <= MAX_ANSWER_CHARS:
        return text
    kept = MAX_ANSWER_CHARS // 2 - 50
    return f"{text[:kept]}\n[{len(text) - 2 * kept:,} characters left out; the trajectory has them]\n{text[-kept:]}"


def _given_lists(**lists: Sequence[Any] | None) -> dict[str, Any]:
    """A lone path would be read as a list of its letters, and the agent would run without it."""
    for name, value in lists.items():
        if not isinstance(value, list | tuple | None):
            raise UserError(f"run_agent's {name} must be a list, not {type(value).__name__}")
    return {name: list(value) for name, value in lists.items() if value is not None}
