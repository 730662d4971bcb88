"""Runs one command in bubblewrap, and stops it when it passes a limit."""

from __future__ import annotations

import json
import mmap
import os
import platform
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from deepagents.backends.protocol import ExecuteResponse

from pytest_contextbench.workspace.sandbox.limits import MB, Limits, SandboxError
from pytest_contextbench.workspace.sandbox.mounts import ENVIRONMENT

_START_S = 60
_POLL_S = 0.05
_DISK_POLL_S = 0.5
_TIMED_OUT = 124
_KILLED = 128 + 9

# This shell is process 1, so the kernel ends every other process when it ends. It prints a NUL once the
# sandbox is ready, and only then reads the command. So a failure to start is not mistaken for the
# command's, and nothing runs if pytest dies before --die-with-parent takes effect.
_LAUNCHER = r"""
{{ ulimit -c 0; ulimit -d {memory}; ulimit -f {file}; {processes} echo 1000 >/proc/self/oom_score_adj; }} 2>&-
printf '\0'
IFS= read -rd '' || exit
(eval "$REPLY") </dev/null
exit
"""


class Command:
    def __init__(self, limits: Limits, *, is_full: Callable[[], bool], cancelled: Callable[[], bool]) -> None:
        self._limits = limits
        self._is_full = is_full
        self._cancelled = cancelled
        self._output = bytearray()
        self._printed = 0
        self._pid: int | None = None
        """The host's id for the sandbox's process 1, once it has started."""

    def run(self, bwrap: Sequence[str], text: str, seconds: int) -> ExecuteResponse:
        """Blocks until the command ends, as --die-with-parent kills the sandbox when this thread exits."""
        # The file is in memory because bwrap's child hangs if bwrap cannot write it, as on a full disk.
        with os.fdopen(os.memfd_create("bwrap-info"), "rb") as info:
            process = subprocess.Popen(
                [*bwrap, "--info-fd", str(info.fileno()), "bash", "-c", self._launcher(), "bash"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[info.fileno()],
                cwd="/",
                env=ENVIRONMENT,
                # Otherwise Ctrl-C would reach bwrap, and the model would get a result that it did not cause.
                start_new_session=True,
            )
            with process, selectors.DefaultSelector() as selector:
                assert process.stdin is not None
                assert process.stdout is not None
                selector.register(process.stdout, selectors.EVENT_READ)
                try:
                    self._await_start(selector)
                    self._pid = json.loads(os.pread(info.fileno(), 4096, 0))["child-pid"]
                    process.stdin.write(text.encode(errors="replace") + b"\0")
                    process.stdin.close()
                    if not (stop := self._watch(selector, seconds)):
                        process.wait()
                finally:
                    self._kill(process)
        return self._response(process.returncode, stop)

    def _launcher(self) -> str:
        limits = self._limits
        # Older kernels count all of the user's processes against this limit, not just the sandbox's.
        per_namespace = [int(n) for n in re.findall(r"\d+", platform.release())[:2]] >= [5, 14]
        launcher = _LAUNCHER.format(
            memory=limits.memory // 1024,
            file=0 if self._is_full() else limits.file // 1024,
            processes=f"ulimit -u {4 * limits.processes};" if per_namespace else "",
        )
        # On one line, so that the line numbers in the command's errors are its own.
        return "; ".join(launcher.strip().splitlines())

    def _await_start(self, selector: selectors.BaseSelector) -> None:
        deadline = time.monotonic() + _START_S
        while b"\0" not in self._output:
            if time.monotonic() > deadline or not self._read(selector):
                said = self._output.decode(errors="replace").strip()
                raise SandboxError(f"the sandbox did not start: {said or 'bwrap gave no reason'}")
        self._output.clear()
        self._printed = 0

    def _watch(self, selector: selectors.BaseSelector, seconds: int) -> tuple[int, str] | None:
        """Collect the output to its end, or return an exit code and the reason to stop early."""
        began = polled = disk_polled = time.monotonic()
        while self._read(selector):
            now = time.monotonic()
            if self._cancelled():
                return _KILLED, "the attempt ended"
            if now - began > seconds:
                return _TIMED_OUT, f"it timed out after {seconds} s"
            if self._printed > self._limits.output:
                return _KILLED, f"it printed more than {self._limits.output // MB} MB"
            if now - polled > _POLL_S:
                if reason := self._exceeded_limit():
                    return _KILLED, reason
                polled = time.monotonic()
            if now - disk_polled > _DISK_POLL_S:
                if self._is_full():
                    room = f"{self._limits.disk // MB} MB or {self._limits.entries} files"
                    return _KILLED, f"the workspace holds more than {room}; delete some"
                disk_polled = time.monotonic()
        return None

    def _read(self, selector: selectors.BaseSelector) -> bool:
        """Reads some output, and returns False at its end. Process 1 holds the pipe open until it exits."""
        for key, _ in selector.select(_POLL_S):
            if not (chunk := os.read(key.fd, 2**16)):
                return False
            self._printed += len(chunk)
            self._output += chunk[: self._limits.output_kept - len(self._output)]
        return True

    def _exceeded_limit(self) -> str | None:
        """Checks what ulimit cannot: total memory, and the process count, which it ignores for root."""
        processes: list[Path] = []
        with suppress(OSError):
            processes = [p for p in Path(f"/proc/{self._pid}/root/proc").iterdir() if p.name.isdigit()]
        if len(processes) > self._limits.processes:
            return f"it ran more than {self._limits.processes} processes"
        pages = 0
        for each in processes:
            with suppress(OSError, IndexError):
                pages += int((each / "statm").read_bytes().split()[1])
        if pages * mmap.PAGESIZE > self._limits.memory:
            return f"it used more than {self._limits.memory // MB} MB of memory"
        return None

    def _kill(self, process: subprocess.Popen[bytes]) -> None:
        if process.poll() is None:
            # Kill process 1 and not bwrap if possible, so that bwrap's exit means every process is gone.
            with suppress(ProcessLookupError):
                os.kill(self._pid or process.pid, signal.SIGKILL)

    def _response(self, code: int, stop: tuple[int, str] | None) -> ExecuteResponse:
        if code < 0:
            raise SandboxError(f"bwrap was killed from outside, by signal {-code}")
        output = self._output.decode(errors="replace")
        if stop:
            code, output = stop[0], f"{output}\n[The command was stopped: {stop[1]}.]"
        return ExecuteResponse(output, code, truncated=self._printed > len(self._output))
