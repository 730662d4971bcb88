"""Lets one compiled agent serve every attempt, each in its own workspace."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from deepagents.backends import protocol


class CurrentBackend(protocol.BackendProtocol):
    """Forwards to the backend of the attempt that is calling."""

    def __init__(self) -> None:
        self._current: ContextVar[protocol.BackendProtocol] = ContextVar("workspace")

    @contextmanager
    def use(self, backend: protocol.BackendProtocol) -> Iterator[None]:
        token = self._current.set(backend)
        try:
            yield
        finally:
            self._current.reset(token)

    @property
    def target(self) -> protocol.BackendProtocol:
        if (backend := self._current.get(None)) is None:
            raise RuntimeError(
                "the backend has files only while an attempt runs, not while the agent is built"
            )
        return backend

    def ls(self, path: str) -> protocol.LsResult:
        return self.target.ls(path)

    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> protocol.ReadResult:
        return self.target.read(file_path, offset, limit)

    def grep(
        self, pattern: str, path: str | None = None, glob: str | None = None, *, max_count: int | None = None
    ) -> protocol.GrepResult:
        # Some sandbox packages predate this argument; deepagents then trims the result itself.
        if "max_count" not in inspect.signature(self.target.grep).parameters:
            return self.target.grep(pattern, path, glob)
        return self.target.grep(pattern, path, glob, max_count=max_count)

    def glob(self, pattern: str, path: str | None = None) -> protocol.GlobResult:
        return self.target.glob(pattern, path)

    def write(self, file_path: str, content: str) -> protocol.WriteResult:
        return self.target.write(file_path, content)

    def edit(
        self, file_path: str, old_string: str, new_string: str, replace_all: bool = False
    ) -> protocol.EditResult:
        return self.target.edit(file_path, old_string, new_string, replace_all)

    def delete(self, file_path: str) -> protocol.DeleteResult:
        try:
            return self.target.delete(file_path)
        except NotImplementedError:
            return protocol.DeleteResult(error="Error: this backend cannot delete files")

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[protocol.FileUploadResponse]:
        return self.target.upload_files(files)

    def download_files(self, paths: list[str]) -> list[protocol.FileDownloadResponse]:
        return self.target.download_files(paths)


class CurrentSandbox(CurrentBackend, protocol.SandboxBackendProtocol):
    """A separate class, because deepagents decides from the backend's type whether to offer `execute`."""

    @property
    def id(self) -> str:
        return self._sandbox.id

    def execute(self, command: str, *, timeout: int | None = None) -> protocol.ExecuteResponse:
        return self._sandbox.execute(command, **self._timeout(timeout))

    async def aexecute(self, command: str, *, timeout: int | None = None) -> protocol.ExecuteResponse:
        return await self._sandbox.aexecute(command, **self._timeout(timeout))

    @property
    def _sandbox(self) -> protocol.SandboxBackendProtocol:
        sandbox = self.target
        assert isinstance(sandbox, protocol.SandboxBackendProtocol)
        return sandbox

    def _timeout(self, timeout: int | None) -> dict[str, Any]:
        accepted = timeout is not None and protocol.execute_accepts_timeout(type(self._sandbox))
        return {"timeout": timeout} if accepted else {}
