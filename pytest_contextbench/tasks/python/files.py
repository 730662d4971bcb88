"""Puts an eval's files where the agent's file tools will look for them, and reads them back."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypedDict

from deepagents.backends import StateBackend, StoreBackend
from deepagents.backends.protocol import BackendProtocol
from deepagents.backends.utils import create_file_data, file_data_to_string
from langchain_core.runnables import RunnableConfig
from langgraph.graph import StateGraph

from pytest_contextbench.agent.factory import Agent
from pytest_contextbench.errors import UserError, with_traceback
from pytest_contextbench.records.trajectory import Change
from pytest_contextbench.workspace.current_backend import CurrentBackend
from pytest_contextbench.workspace.files import Workspace
from pytest_contextbench.workspace.stores import is_within

_OFFLOADED = frozenset({"conversation_history", "large_tool_results"})


class _Outcome(TypedDict, total=False):
    value: Any


class AgentFiles:
    """Each folder is on a store, in the agent's state, in the workspace, or on the user's disk."""

    def __init__(
        self,
        agent: Agent,
        mounts: Mapping[str, BackendProtocol],
        *,
        has_workspace: bool,
        context: Any,
        config: RunnableConfig,
    ) -> None:
        self._agent, self._context, self._config = agent, context, config
        self._mounts = dict(mounts)
        self._own: dict[str, bytes] = {}
        self.workspace = Workspace(self._own)
        # With no routes, the files of a factory's agent are in the workspace, whatever wraps it.
        routed = len(mounts) > 1 or not has_workspace
        if not (routed and isinstance(mounts.get(""), StoreBackend | StateBackend)):
            self._mounts[""] = self.workspace if has_workspace else StateBackend()

    async def put(self, files: Mapping[str, str]) -> dict[str, Any]:
        """Returns those that the agent must be given in its state."""
        in_state = {}
        for path, text in files.items():
            folder = self._folder_of(path)
            backend, inner = self._mounts[folder], path.removeprefix(folder)
            if isinstance(backend, StoreBackend):
                try:
                    await self._in_graph(partial(backend.upload_files, [(inner, text.encode())]))
                except Exception as error:
                    raise UserError(
                        with_traceback(f"putting {path} on the agent's store raised", error)
                    ) from None
            elif isinstance(backend, StateBackend):
                if "files" not in self._agent.channels:
                    raise UserError("this agent keeps no files in its state, so run_agent cannot give it any")
                in_state[inner] = create_file_data(text)
            elif self._is_workspace(backend):
                self._own[inner] = text.encode()
            else:
                raise UserError(
                    f"run_agent cannot give the agent {path}: it keeps {folder}/ on a {type(backend).__name__}, "
                    "which outlives the attempt; for evals, route it to a StoreBackend"
                )
        return in_state

    async def read(self, state: Mapping[str, Any]) -> dict[str, str]:
        files: dict[str, str] = {}
        for folder, backend in self._mounts.items():
            found: dict[str, str] = {}
            if isinstance(backend, StoreBackend):
                # With no namespace, as for want of a context, the agent could not have used the store either.
                with suppress(Exception):
                    found = await self._in_graph(partial(_texts, backend, "/"))
            elif isinstance(backend, StateBackend):
                found = {path: file_data_to_string(data) for path, data in state.get("files", {}).items()}
            elif self._is_workspace(backend):
                found = {path: content.decode(errors="replace") for path, content in self._own.items()}
            files |= {folder + p: text for p, text in found.items() if self._folder_of(folder + p) == folder}
        return files

    def _folder_of(self, path: str) -> str:
        return max((each for each in self._mounts if is_within(path, each)), key=len, default="")

    def _is_workspace(self, backend: BackendProtocol) -> bool:
        return backend is self.workspace or isinstance(backend, CurrentBackend)

    async def _in_graph(self, work: Callable[[], Any]) -> Any:
        """A StoreBackend takes its store and its namespace from the graph that is running."""
        graph = StateGraph(_Outcome, context_schema=self._agent.context_schema)
        graph.add_node("files", lambda state: {"value": work()}).set_entry_point("files")
        compiled = graph.compile(store=self._agent.store).with_config(self._agent.config)
        config: RunnableConfig = {**self._config, "callbacks": []}
        return (await compiled.ainvoke({}, config, context=self._context))["value"]


def changes(before: Mapping[str, str], after: Mapping[str, str], given: Container[str]) -> dict[str, Change]:
    """Leaves out the folders where Deep Agents puts old messages and large results, but no file of `given`."""
    return {
        path: "created" if path not in before else "deleted" if path not in after else "modified"
        for path in sorted({*before, *after})
        if before.get(path) != after.get(path)
        and (path in given or _OFFLOADED.isdisjoint(path.split("/")[:-1]))
    }


def _texts(backend: BackendProtocol, folder: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    for entry in backend.ls(folder).entries or ():
        if entry.get("is_dir"):
            texts |= _texts(backend, entry["path"])
        elif (content := backend.download_files([entry["path"]])[0].content) is not None:
            texts[entry["path"]] = content.decode(errors="replace")
    return texts
