"""Which tools an agent gets, and the workspace behind them."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from deepagents.backends.protocol import BackendProtocol

from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.corpus import Corpus
from pytest_contextbench.workspace.current_backend import CurrentBackend, CurrentSandbox
from pytest_contextbench.workspace.files import Workspace
from pytest_contextbench.workspace.sandbox.bubblewrap import Bubblewrap
from pytest_contextbench.workspace.sandbox.custom import CustomSandbox
from pytest_contextbench.workspace.sandbox.limits import Limits


class Toolset:
    def __init__(self, name: str, sandbox: str | None) -> None:
        """Raises UserError if the toolset cannot work here. There is no falling back to another."""
        self.has_shell = name == "shell"
        if sandbox and not self.has_shell:
            raise UserError(f"--eval-sandbox {sandbox} needs --eval-tools shell")
        self.name = f"{name}:{sandbox}" if sandbox else name
        """As results record it."""
        self.backend = CurrentSandbox() if self.has_shell else CurrentBackend()
        """What agents are built on."""
        self._sandboxes: Bubblewrap | CustomSandbox | None = None
        if self.has_shell:
            self._sandboxes = CustomSandbox(sandbox) if sandbox else Bubblewrap(Limits())

    @asynccontextmanager
    async def workspace(self, corpus: Corpus) -> AsyncIterator[BackendProtocol]:
        """A new one, for one attempt."""
        if (sandboxes := self._sandboxes) is None:
            yield Workspace({}, corpus.files)
            return
        loop, stack = asyncio.get_running_loop(), ExitStack()
        opening = loop.run_in_executor(None, lambda: stack.enter_context(sandboxes.open(corpus)))
        try:
            yield await asyncio.shield(opening)
        finally:
            # A sandbox that was still starting when the attempt was cancelled must be closed too.
            await asyncio.wait([opening])
            await asyncio.shield(loop.run_in_executor(None, stack.close))
