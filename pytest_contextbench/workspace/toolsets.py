"""Which tools an agent gets, and the workspace behind them."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager
from typing import Protocol

from deepagents.backends.protocol import BackendProtocol

from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.corpus import Corpus
from pytest_contextbench.workspace.current_backend import CurrentBackend, CurrentSandbox
from pytest_contextbench.workspace.files import Workspace
from pytest_contextbench.workspace.sandbox.bubblewrap import Bubblewrap
from pytest_contextbench.workspace.sandbox.custom import CustomSandbox
from pytest_contextbench.workspace.sandbox.limits import Limits


class Toolset(Protocol):
    name: str
    """As results record it."""
    has_shell: bool

    @property
    def backend(self) -> CurrentBackend:
        """What agents are built on."""

    def workspace(self, corpus: Corpus) -> AbstractAsyncContextManager[BackendProtocol]:
        """A new workspace for one attempt."""


class FileTools:
    name = "files"
    has_shell = False

    def __init__(self) -> None:
        self.backend = CurrentBackend()

    @asynccontextmanager
    async def workspace(self, corpus: Corpus) -> AsyncIterator[BackendProtocol]:
        yield Workspace({}, corpus.files)


class ShellTools:
    has_shell = True

    def __init__(self, name: str, sandboxes: Bubblewrap | CustomSandbox) -> None:
        self.name = name
        self.backend = CurrentSandbox()
        self._sandboxes = sandboxes

    @asynccontextmanager
    async def workspace(self, corpus: Corpus) -> AsyncIterator[BackendProtocol]:
        loop, stack = asyncio.get_running_loop(), ExitStack()
        opening = loop.run_in_executor(None, lambda: stack.enter_context(self._sandboxes.open(corpus)))
        try:
            yield await asyncio.shield(opening)
        finally:
            # A sandbox that was still starting when the attempt was cancelled must be closed too.
            await asyncio.wait([opening])
            await asyncio.shield(loop.run_in_executor(None, stack.close))


def build_toolset(name: str, sandbox: str | None) -> Toolset:
    """Raises UserError if the toolset cannot work here. There is no falling back to another."""
    if name == "files":
        if sandbox:
            raise UserError(f"--eval-sandbox {sandbox} needs --eval-tools shell")
        return FileTools()
    if sandbox:
        return ShellTools(f"shell:{sandbox}", CustomSandbox(sandbox))
    return ShellTools("shell", Bubblewrap(Limits()))
