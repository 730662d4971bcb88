"""The work that the speed benchmarks time, and how they time it."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.saved_run import read_run
from pytest_contextbench.suites.vendored import verified_data
from tests.doubles.provider import Provider, play, tool, verdict, write_answer

ROOT = Path(__file__).parent.parent
MODEL = "gpt-5.6-luna"
STEPS = 4
CALL_SECONDS = 1.0
AT_ONCE = 50
AGENT_API, JUDGE_API = "/v1/responses", "/v1/chat/completions"
SAME_VERSIONS = ("deepagents", "langchain", "langchain-core", "langchain-openai", "langgraph", "openai")


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    """The peak resident memory of each process, summed."""


@contextmanager
def provider(call_seconds: float) -> Iterator[tuple[Provider, dict[str, str]]]:
    """A provider on loopback, and the environment to use it."""
    with Provider() as server:
        server.delay = call_seconds
        server.requests = deque(maxlen=0)
        theirs = re.compile(r"(OPENAI|LANGSMITH|LANGCHAIN|JUDGE|INSPECT)_|PYTHONDONTWRITEBYTECODE")
        environment = {name: value for name, value in os.environ.items() if not theirs.match(name)}
        yield server, environment | {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "loopback"}


@contextmanager
def cloud_provider() -> Iterator[tuple[Provider, dict[str, str]]]:
    """A provider that plays two greps, a read, a write and a closing message, and passes every answer."""
    with provider(CALL_SECONDS) as (server, environment):
        greps = [
            tool("grep", pattern=pattern, path="/app/files", output_mode="content")
            for pattern in ("name: Da", "state: Ohio")
        ]
        read = tool("read_file", file_path="/app/files/people.txt")
        server.agent = play(greps, read, write_answer("A scripted answer"))
        server.judge = lambda request: verdict(1)
        yield server, environment | {"CONTEXTBENCH_DATA": str(verified_data(ROOT).resolve())}


def measure(command: list[str | Path], environment: dict[str, str] | None = None) -> Measured:
    """Linux only, as memory is read from /proc."""
    peaks: dict[int, int] = {}
    children: set[str] = set()
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        began = time.monotonic()
        process = subprocess.Popen(command, env=environment, cwd=ROOT, stdout=output)
        while process.poll() is None:
            with suppress(OSError, TypeError):  # A process may end while it is being read.
                earlier = children
                children = set(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split())
                # Only lasting children count, or each short ripgrep that a sample caught would add to the sum.
                for pid in (process.pid, *map(int, children & earlier)):
                    peaks[pid] = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
        seconds = time.monotonic() - began
        if process.returncode:
            output.seek(0)
            sys.exit(f"{output.read()[-4000:]}\n{command} exited with {process.returncode}")
    return Measured(seconds, sum(peaks.values()) / 1024)


def run_pytest(
    evals: Path, run: Path, environment: dict[str, str], *flags: str, steps: int, tool_calls: int
) -> tuple[Measured, list[Attempt]]:
    """Exits unless every attempt passed, with this many steps and tool calls."""
    pytest = [sys.executable, "-m", "pytest", evals, "-p", "no:cacheprovider"]
    measured = measure([*pytest, f"--model=openai:{MODEL}", f"--eval-run={run}", *flags], environment)
    attempts = list(read_run(run).attempts.values())
    if (found := {(a.status, a.steps, a.tool_calls) for a in attempts}) != {("passed", steps, tool_calls)}:
        sys.exit(f"{evals.name} did not do the benchmark's work: (status, steps, tool calls) were {found}")
    return measured, attempts


def run_cloud(run: Path, environment: dict[str, str], *flags: str) -> tuple[Measured, list[Attempt]]:
    suite = ROOT / "tests/evals/retrieval/cloud.eval.toml"
    return run_pytest(suite, run, environment, *flags, steps=STEPS, tool_calls=4)


def python_with(requirement: str, folder_name: str) -> Path:
    """The Python of an environment that has another tool, and our versions of the agent's libraries."""
    python = ROOT / folder_name / "bin/python"
    if not python.exists():
        venv.create(ROOT / folder_name, with_pip=True)
    same = [f"{name}=={version(name)}" for name in SAME_VERSIONS]
    # Not bin/pip, which stops working when the environment is moved.
    pip = [python, "-m", "pip", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "-q", requirement, *same], check=True)
    return python


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def options(description: str, contenders: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=positive, default=3, help="default: %(default)s")
    parser.add_argument("--only", nargs="+", choices=contenders, default=contenders, help="default: all")
    return parser


def run_rounds(
    run: Callable[[str, Path], Measured],
    given: argparse.Namespace,
    server: Provider,
    expected: Mapping[str, int],
) -> dict[str, Measured]:
    """The medians of contenders that take turns, so that a change in the machine's load falls on them all.

    `run` takes a contender's name and an empty folder, and must send the `expected` number of requests to each path.
    """
    results: dict[str, list[Measured]] = {name: [] for name in given.only}
    for number in range(1, given.rounds + 1):
        for name in results:
            server.requests, server.most_at_once = [], 0
            with tempfile.TemporaryDirectory() as folder:
                measured = run(name, Path(folder))
            if (sent := dict(Counter(request.path for request in server.requests))) != expected:
                sys.exit(f"{name} sent {sent}, not {expected}")
            print(f"round {number}: {_row(name, measured)}  {server.most_at_once} at once", file=sys.stderr)
            results[name].append(measured)
    return {
        name: Measured(
            statistics.median(m.seconds for m in runs), statistics.median(m.megabytes for m in runs)
        )
        for name, runs in results.items()
    }


def print_ratios(medians: Mapping[str, Measured], others: Sequence[str]) -> None:
    """A line for each contender, with our time over that of each of the `others` that ran."""
    for name, measured in medians.items():
        ratios = [
            f"  {measured.seconds / medians[other].seconds:.2f} of {other}"
            for other in others
            if other in medians and name not in others
        ]
        print(_row(name, measured) + "".join(ratios))


def _row(name: str, measured: Measured) -> str:
    return f"{name:<14} {measured.seconds:5.1f} s {measured.megabytes:5.0f} MB"
