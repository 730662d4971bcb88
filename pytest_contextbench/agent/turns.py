"""Runs an agent for one turn under its limits, and says whose doing a bad ending was."""

from __future__ import annotations

import asyncio
from typing import Any

import langsmith
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphRecursionError

from pytest_contextbench.agent.factory import Agent
from pytest_contextbench.agent.limits import CURRENT_METER, LimitError, Meter
from pytest_contextbench.agent.recorder import Recorder
from pytest_contextbench.models import provider_errors
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.trajectory import Turn
from pytest_contextbench.runner.coordinator import RunStoppedError
from pytest_contextbench.workspace.sandbox.limits import SandboxError

# A third call in a row that outlasts the time limit is a slow model.
_STALLS_FORGIVEN = 2


async def run_turn(
    agent: Agent, agent_input: Any, *, prompt: str, thread: str, recorder: Recorder
) -> tuple[Turn, dict[str, Any]]:
    """The turn as recorded, and the agent's state after it."""
    config: RunnableConfig = {"callbacks": [recorder], "configurable": {"thread_id": thread}}
    meter = recorder.meter
    # Traces are sent from the saved trajectory instead, so that LangSmith can never slow an attempt.
    with langsmith.tracing_context(enabled=False), recorder.turn(prompt) as turn:
        work = asyncio.ensure_future(_invoke(agent, agent_input, config, meter))
        try:
            # The clock stands still during provider faults, so the deadline moves.
            while not (await asyncio.wait([work], timeout=max(meter.seconds_left, 0.05)))[0]:
                # Only its end tells a stalled call from a slow one, so a call that is out may finish or fail.
                if recorder.stalls >= _STALLS_FORGIVEN or not meter.may_wait_for(recorder.longest_wait):
                    meter.check_time(waiting_s=recorder.longest_wait)
        finally:
            if work.cancel():
                await asyncio.wait([work], timeout=5)
        state = work.result()
        meter.check_time()
    last = (state.get("messages") or [None])[-1]
    turn.answer = str(last.text) if isinstance(last, AIMessage) else ""
    turn.interrupts = [interrupt.value for interrupt in state.get("__interrupt__", ())]
    return turn, state


async def _invoke(agent: Agent, agent_input: Any, config: RunnableConfig, meter: Meter) -> dict[str, Any]:
    CURRENT_METER.set(meter)
    try:
        return await agent.ainvoke(agent_input, config)
    except (Exception, asyncio.CancelledError):
        raise
    except BaseException as error:
        # sys.exit() or pytest.fail() in a tool ends this attempt, not the run.
        raise RuntimeError(f"{type(error).__name__}: {error}") from error


def bad_ending(attempt: Attempt, recorder: Recorder, error: BaseException | None) -> Attempt | None:
    """The verdict that the way the agent ended forces, or None if it ended well."""
    if recorder.fault is not None:
        return attempt.errored("provider", provider_errors.describe(recorder.fault))
    error = recorder.sandbox_fault or recorder.meter.refusal or error
    if error is None:
        return None
    if isinstance(error, RunStoppedError):
        raise error
    if isinstance(error, SandboxError):
        return attempt.errored("setup", str(error))
    if isinstance(error, LimitError):
        return attempt.failed(error.reason, f"The agent {error}.")
    if isinstance(error, GraphRecursionError):
        return attempt.failed("step_limit", "The agent hit its graph's recursion limit.")
    if reason := provider_errors.models_doing(error):
        return attempt.failed(reason, provider_errors.describe(error))
    return attempt.errored("agent", f"The agent raised {provider_errors.describe(error)}")
