"""Runs an agent for one turn under its limits, and says whose doing a bad ending was."""

from __future__ import annotations

import asyncio
from typing import Any

import langsmith
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphRecursionError

from pytest_contextbench.results.attempt import Attempt
from pytest_contextbench.results.trajectory import Turn
from pytest_contextbench.running import faults
from pytest_contextbench.running.agents import Agent
from pytest_contextbench.running.ledger import RunStoppedError
from pytest_contextbench.running.meter import LimitError
from pytest_contextbench.running.recorder import Recorder
from pytest_contextbench.running.sandbox.limits import SandboxError


async def run_turn(
    agent: Agent, agent_input: Any, *, prompt: str, thread: str, recorder: Recorder
) -> tuple[Turn, dict[str, Any]]:
    """The turn as recorded, and the agent's state after it."""
    config: RunnableConfig = {"callbacks": [recorder], "configurable": {"thread_id": thread}}
    # Traces are sent from the saved trajectory instead, so that LangSmith can never slow an attempt.
    with langsmith.tracing_context(enabled=False), recorder.turn(prompt) as turn:
        work = asyncio.ensure_future(agent.ainvoke(agent_input, config))
        try:
            # The clock stands still during provider faults, so the deadline moves.
            while not (await asyncio.wait([work], timeout=max(recorder.meter.seconds_left, 0.05)))[0]:
                recorder.meter.check_time(waiting_s=recorder.longest_wait)
        finally:
            if work.cancel():
                await asyncio.wait([work], timeout=5)
        state: dict[str, Any] = work.result()
    last = (state.get("messages") or [None])[-1]
    turn.answer = str(last.text) if isinstance(last, AIMessage) else ""
    turn.interrupts = [interrupt.value for interrupt in state.get("__interrupt__", ())]
    return turn, state


def bad_ending(attempt: Attempt, recorder: Recorder, error: BaseException | None) -> Attempt | None:
    """The verdict that the way the agent ended forces, or None if it ended well."""
    if recorder.fault is not None:
        return attempt.errored("provider", faults.describe(recorder.fault))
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
    if reason := faults.models_doing(error):
        return attempt.failed(reason, faults.describe(error))
    return attempt.errored("agent", f"The agent raised {faults.describe(error)}")
