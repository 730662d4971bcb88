"""Runs the agent on one entry, and grades the calls that it made."""

from __future__ import annotations

import asyncio
import copy
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from pytest_contextbench.agent.context import AttemptContext
from pytest_contextbench.agent.factory import Agent
from pytest_contextbench.agent.function_tool import FunctionTool
from pytest_contextbench.agent.holdings import holdings
from pytest_contextbench.agent.turns import abnormal_ending, run_turn
from pytest_contextbench.errors import CannotRunError, UserError
from pytest_contextbench.grading.judge import MAX_ANSWER_CHARS
from pytest_contextbench.models.script import Call
from pytest_contextbench.records.attempt import Attempt, Cause
from pytest_contextbench.records.trajectory import Trajectory, Turn, all_calls
from pytest_contextbench.suites.case import Ideal
from pytest_contextbench.tasks.bfcl.entries import MAX_STEPS_PER_TURN, Entry, tool_name
from pytest_contextbench.tasks.bfcl.ideal import CLOSING, ideal_calls, ideal_steps
from pytest_contextbench.tasks.bfcl.multi_turn import check_multi_turn, written
from pytest_contextbench.tasks.bfcl.simulation import Simulation
from pytest_contextbench.tasks.bfcl.single_turn import check_single_turn
from pytest_contextbench.tasks.bfcl.tools import as_tool
from pytest_contextbench.tasks.bfcl.wheel import Wheel
from pytest_contextbench.tasks.explaining import BAD_ENDINGS
from pytest_contextbench.workspace.files import Workspace

_ACCEPTED = "The call was accepted. Its result will not be shown here, so do not repeat it."
# BFCL's `ls` and `grep` replace the agent's own. Nothing else tells it that its other file tools look elsewhere.
_TWO_FILE_SYSTEMS = (
    "\n\n(My files are in the Gorilla file system, so use its tools for them. "
    "Your other file tools, such as read_file, see only your own scratch space.)"
)


async def attempt_entry(
    pending: Attempt, context: AttemptContext, wheel: Wheel, entry: Entry
) -> tuple[Attempt, Trajectory | None]:
    key = await asyncio.to_thread(ideal_calls, wheel, entry)
    steps = ideal_steps(entry, key)
    ideal = Ideal(steps=len(steps), tool_calls=sum(map(len, key)), source="stated")
    conversation = await asyncio.to_thread(_Conversation, context, wheel, entry)
    recorder, script, error = context.recorder, iter(steps), None
    with context.toolset.backend.use(Workspace({})), context.following(lambda _: next(script, CLOSING)):
        try:
            async with conversation.agents:
                await conversation.run(pending.id)
        except CannotRunError as reason:
            return pending.skipped(str(reason)), None
        except Exception as raised:
            error = raised
    calls, clock, trajectory = conversation.calls, recorder.limiter.clock, recorder.trajectory(recorder.turns)
    results = (call.result or "" for call in all_calls(trajectory.steps))
    attempt = (
        pending.with_work(trajectory, clock.seconds)
        .with_ideal(ideal)
        .but(
            expected="any call" if not entry.key and any(key) else _by_turn(key),
            answer=context.redact(_by_turn(calls))[:MAX_ANSWER_CHARS] if trajectory.steps else None,
            duration_s=clock.now(),
            read_chars=sum(len(result) for result in results if result != _ACCEPTED),
        )
    )
    if isinstance(error, UserError):
        return attempt.errored("setup", str(error)), trajectory
    if ended := abnormal_ending(attempt, recorder, error) or conversation.cut_short(attempt):
        return ended, trajectory
    if entry.is_multi_turn:
        cause = await asyncio.to_thread(check_multi_turn, wheel, entry, key, calls)
    else:
        cause = check_single_turn(wheel, entry, calls[0])
    return _with_verdict(attempt, cause, trajectory), trajectory


def _with_verdict(attempt: Attempt, cause: Cause | None, trajectory: Trajectory) -> Attempt:
    endings = [turn.steps[-1].ending for turn in trajectory.turns if turn.steps]
    for reason in ("malformed_tool_call", "context_overflow"):
        # A single turn that ends so is no pass, even where no call was wanted.
        if reason in endings and (cause or len(endings) == 1):
            return attempt.failed(reason, BAD_ENDINGS[reason])
    if cause is None:
        return attempt.but(status="passed", score=1.0)
    if cause.name == "no_call" and "refusal" in endings:
        return attempt.failed("refusal", BAD_ENDINGS["refusal"])
    if "output_limit" in endings:
        details = [*cause.details, "A reply was cut off at the limit on output tokens."]
        cause = cause.model_copy(update={"details": details})
    return attempt.failed("wrong_answer", cause.summary).but(cause=cause)


def _by_turn(calls: Sequence[Sequence[Call]]) -> str:
    lines = [written(turn) or "no call" for turn in calls]
    return "\n".join(lines if len(lines) == 1 else (f"{n}. {line}" for n, line in enumerate(lines, 1)))


class _Conversation:
    def __init__(self, context: AttemptContext, wheel: Wheel, entry: Entry) -> None:
        self._context, self._entry = context, entry
        self._simulation = Simulation(wheel, entry) if entry.is_multi_turn else None
        # The default encoding refuses an integer of over 64 bits, which a model may give a math tool.
        serde = JsonPlusSerializer(pickle_fallback=True)
        self._checkpointer = InMemorySaver(serde=serde) if entry.is_multi_turn else None
        self._turns: list[Turn] = []
        self.agents = AsyncExitStack()
        self.calls: list[list[Call]] = []
        """By turn: those that reached a function, through any subagent or middleware, and those of no tool."""

    async def run(self, thread: str) -> None:
        entry = self._entry
        for number, prompt in enumerate(entry.prompts):
            if number == 0 or number in entry.withheld_until.values():
                agent = await self._agent(number)
            if number == 0 and "GorillaFileSystem" in entry.initial_states:
                prompt += _TWO_FILE_SYSTEMS
            self.calls.append([])
            turn, _ = await run_turn(
                agent,
                {"messages": [{"role": "user", "content": prompt}]},
                prompt=prompt,
                thread=thread,
                recorder=self._context.recorder,
                history=entry.history,
                # LangGraph would run the calls of one step at once, and `cd` must come before `ls`.
                config={"max_concurrency": 1},
            )
            self._turns.append(turn)
            self.calls[-1] += self._calls_of_no_tool(turn, number)
            if turn.interrupts or self._is_too_long(turn):
                return

    def cut_short(self, attempt: Attempt) -> Attempt | None:
        if self._turns[-1].interrupts:
            return attempt.errored("agent", "The agent paused for approval, which a BFCL entry cannot give.")
        if self._is_too_long(self._turns[-1]):
            limit = f"BFCL's limit of {MAX_STEPS_PER_TURN} steps"
            return attempt.failed("step_limit", f"The agent went over {limit} in turn {len(self._turns)}.")
        return None

    async def _agent(self, turn: int) -> Agent:
        def answer(call: Call) -> str:
            self.calls[-1].append(copy.deepcopy(call))
            return self._simulation.run(call, len(self.calls) - 1) if self._simulation else _ACCEPTED

        context, entry = self._context, self._entry
        # A single-turn function has no result. The turn ends at its call, or the agent would react to a fake one.
        tools = [as_tool(each, answer, ends_turn=not entry.is_multi_turn) for each in entry.offered(turn)]
        extras: dict[str, Any] = {"tools": tools}
        if entry.system_prompt:
            extras["system_prompt"] = entry.system_prompt
        opening = context.factory.open(context.model, context.toolset.backend, **extras)
        agent = await self.agents.enter_async_context(opening)
        # Without its functions an agent would pass every entry that wants no call, and fail the rest.
        if tools and not await asyncio.to_thread(holdings, agent, (FunctionTool,)):
            raise UserError("the agent's factory drops its `tools`; pass them on to create_deep_agent")
        # One checkpointer carries the conversation over to the agent that has the withheld functions.
        return agent.copy({"checkpointer": self._checkpointer}) if self._checkpointer else agent

    def _calls_of_no_tool(self, turn: Turn, number: int) -> list[Call]:
        """The agent answers an invented name with an error. To BFCL it is a call like any other."""
        known = {tool.name for tool in self._context.recorder.turns[-1].tools}
        known |= {tool_name(function["name"]) for function in self._entry.offered(number)}
        made = (call for step in turn.steps for call in step.tool_calls)
        return [Call(call.name, call.args) for call in made if call.is_error and call.name not in known]

    def _is_too_long(self, turn: Turn) -> bool:
        names = {tool_name(function["name"]) for function in self._entry.functions}
        return sum(any(c.name in names for c in step.tool_calls) for step in turn.steps) > MAX_STEPS_PER_TURN
