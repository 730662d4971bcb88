"""What one command and one attempt may use. docs/agents.md states the same figures."""

from __future__ import annotations

from dataclasses import dataclass

MB = 2**20


class SandboxError(RuntimeError):
    """The sandbox did not work, which is not the model's doing."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    seconds: int = 120
    """The default time-out of a command."""
    output_kept: int = MB
    output: int = 100 * MB
    memory: int = 2048 * MB
    processes: int = 256
    file: int = 256 * MB
    disk: int = 1024 * MB
    entries: int = 20_000
    """Files and folders in the workspace."""
    depth: int = 32
    """How many folders deep the file tools look."""
    file_read: int = 32 * MB
    """The largest of the attempt's own files that the file tools open."""
