"""What `run_agent` is asked to do, and the turns that do it."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command
from pydantic_core import to_json

from pytest_contextbench.agent.context import AttemptContext
from pytest_contextbench.agent.factory import Agent
from pytest_contextbench.agent.holdings import holdings, mounts
from pytest_contextbench.agent.isolation import isolate_in_memory
from pytest_contextbench.agent.messages import History, history_messages
from pytest_contextbench.agent.turns import run_turn, runtime_context, turn_config
from pytest_contextbench.errors import UserError
from pytest_contextbench.records.trajectory import Turn
from pytest_contextbench.tasks.python.api import Run
from pytest_contextbench.tasks.python.files import AgentFiles, changes
from pytest_contextbench.workspace.stores import normalize

Prompt = str | Command[Any]


class Conversation:
    def __init__(
        self,
        prompts: Prompt | Sequence[Prompt],
        *,
        files: Mapping[str, str],
        history: History,
        context: Any,
        state: Mapping[str, Any],
        config: RunnableConfig,
    ) -> None:
        self._prompts: list[Any] = list(prompts) if isinstance(prompts, list | tuple) else [prompts]
        if not self._prompts or not all(isinstance(prompt, str | Command) for prompt in self._prompts):
            raise UserError(
                "run_agent takes a prompt, or a list of prompts and Command(resume=...) replies; "
                "earlier messages go in `history`"
            )
        if not isinstance(self._prompts[0], str):
            raise UserError("run_agent's first turn must be a prompt")
        if not isinstance(files, Mapping) or not all(isinstance(s, str) for s in (*files, *files.values())):
            raise UserError("run_agent's files must map paths to text, both as strings")
        for name, value in {"state": state, "config": config}.items():
            if not isinstance(value, Mapping):
                raise UserError(f"run_agent's {name} must be a dict, not {type(value).__name__}")
        for key, argument in {"messages": "history", "files": "files"}.items():
            if key in state:
                raise UserError(f"run_agent's state cannot hold {key}; give them as `{argument}`")
        self._history = history_messages(history)
        self._context, self._state, self._config = context, state, config
        self._files = {normalize(path): text for path, text in files.items()}

    @property
    def has_live_objects(self) -> bool:
        """Whether the agent is handed more than data, such as a connection in its context."""
        try:
            to_json([self._context, self._state, self._config])
        except ValueError:
            return True
        return False

    async def run(self, agent: Agent, attempt: AttemptContext, *, from_factory: bool) -> Run:
        held, thread = await asyncio.to_thread(holdings, agent), str(uuid4())
        if not from_factory:
            isolate_in_memory(held, "the agent", from_test=True)
        if not agent.checkpointer and len(self._prompts) > 1:
            agent = agent.copy({"checkpointer": InMemorySaver()})
        files = AgentFiles(
            agent,
            mounts(held),
            has_workspace=from_factory,
            context=runtime_context(attempt.variant, self._context),
            config=turn_config(self._config, thread),
        )
        turns, state = list[Turn](), dict(self._state)
        if unknown := state.keys() - _inputs_of(agent):
            raise UserError(f"run_agent's state has {min(unknown)}, which this agent does not take as input")
        if in_state := await files.put(self._files):
            state["files"] = in_state
        given = await files.read({"files": {**await self._files_on_thread(agent), **state.get("files", {})}})
        for prompt in self._prompts:
            agent_input: Any = prompt
            if isinstance(prompt, str):
                agent_input = {**({} if turns else state), "messages": [{"role": "user", "content": prompt}]}
            elif not turns[-1].interrupts:
                break  # The agent did not pause, which is for the eval's assertions to judge.
            with attempt.toolset.backend.use(files.workspace):
                turn, state = await run_turn(
                    agent,
                    agent_input,
                    prompt=prompt if isinstance(prompt, str) else f"Command(resume={prompt.resume!r})",
                    thread=thread,
                    recorder=attempt.recorder,
                    history=() if turns else self._history,
                    context=self._context,
                    config=self._config,
                )
            turn.files = await files.read(state)
            turn.changes = changes(turns[-1].files if turns else given, turn.files, self._files)
            turns.append(turn)
        overall = changes(given, turns[-1].files, self._files)
        return Run([turn.model_copy(deep=True) for turn in turns], state, overall)

    async def _files_on_thread(self, agent: Agent) -> Mapping[str, Any]:
        """A config that names a thread may carry on from an earlier `run_agent`."""
        named = self._config.get("configurable", {})
        if "thread_id" not in named or not isinstance(agent.checkpointer, BaseCheckpointSaver):
            return {}
        # A run ignores a namespace, whereas `aget_state` would look for a subgraph of that name.
        saved = await agent.aget_state({"configurable": {**named, "checkpoint_ns": ""}})
        return dict(saved.values.get("files", {}))


def _inputs_of(agent: Agent) -> set[str]:
    """LangGraph drops any other key in silence."""
    if isinstance(agent, CompiledStateGraph):
        return set(agent.builder.schemas[agent.builder.input_schema])
    return set(agent.channels)
