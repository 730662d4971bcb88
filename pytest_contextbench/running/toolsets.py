"""Which tools an agent gets, and the workspace behind them."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Protocol

from deepagents.backends.protocol import BackendProtocol

from pytest_contextbench.running.current_backend import CurrentBackend
from pytest_contextbench.running.settings import Settings
from pytest_contextbench.running.workspace import Workspace
from pytest_contextbench.suites.corpus import Corpus


class Toolset(Protocol):
    @property
    def name(self) -> str:
        """As results record it."""

    @property
    def backend(self) -> CurrentBackend:
        """What agents are built on."""

    def workspace(self, corpus: Corpus) -> AbstractAsyncContextManager[BackendProtocol]:
        """A new workspace for one attempt."""


class FileTools:
    name = "files"

    def __init__(self) -> None:
        self.backend = CurrentBackend()

    @asynccontextmanager
    async def workspace(self, corpus: Corpus) -> AsyncIterator[BackendProtocol]:
        yield Workspace({}, corpus.files)


def build_toolset(settings: Settings) -> Toolset:
    return FileTools()
