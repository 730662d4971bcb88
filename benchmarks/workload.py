"""The work that the speed benchmarks time, and how they time it."""

import os
import re
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.saved_run import read_run
from pytest_contextbench.suites.vendored import verified_data
from tests.doubles.provider import Provider, play, tool, verdict, write_answer

ROOT = Path(__file__).parent.parent
MODEL = "gpt-5.6-luna"
STEPS = 4
CALL_SECONDS = 1.0


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    """The peak resident memory of each process, summed."""


@contextmanager
def provider() -> Iterator[tuple[Provider, dict[str, str]]]:
    """A provider that plays two greps, a read, a write and a closing message, and the environment to use it."""
    with Provider() as server:
        server.delay = CALL_SECONDS
        server.requests = deque(maxlen=0)
        greps = [
            tool("grep", pattern=pattern, path="/app/files", output_mode="content")
            for pattern in ("name: Da", "state: Ohio")
        ]
        read = tool("read_file", file_path="/app/files/people.txt")
        server.agent = play(greps, read, write_answer("A scripted answer"))
        server.judge = lambda request: verdict(1)
        theirs = re.compile(r"(OPENAI|LANGSMITH|LANGCHAIN|JUDGE)_|PYTHONDONTWRITEBYTECODE")
        environment = {name: value for name, value in os.environ.items() if not theirs.match(name)}
        environment |= {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "loopback"}
        yield server, environment | {"CONTEXTBENCH_DATA": str(verified_data(ROOT).resolve())}


def measure(command: list[str | Path], environment: dict[str, str] | None = None) -> Measured:
    """Linux only, as memory is read from /proc."""
    peaks: dict[int, int] = {}
    began = time.monotonic()
    process = subprocess.Popen(command, env=environment, cwd=ROOT, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(OSError, TypeError):  # A process may end while it is being read.
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            for pid in (process.pid, *map(int, children)):
                peaks[pid] = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
    if process.returncode:
        sys.exit(f"{command} exited with {process.returncode}")
    return Measured(time.monotonic() - began, sum(peaks.values()) / 1024)


def run_cloud(run: Path, environment: dict[str, str], *flags: str) -> tuple[Measured, list[Attempt]]:
    suite = ROOT / "tests/evals/retrieval/cloud.eval.toml"
    pytest = [sys.executable, "-m", "pytest", suite, "-p", "no:cacheprovider"]
    measured = measure([*pytest, f"--model=openai:{MODEL}", f"--eval-run={run}", *flags], environment)
    attempts = list(read_run(run).attempts.values())
    if {(a.status, a.steps, a.tool_calls) for a in attempts} != {("passed", STEPS, 4)}:
        sys.exit(f"{run} did not do the benchmark's work")
    return measured, attempts
