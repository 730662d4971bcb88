"""What the plugin adds to latency, to a big run, to collection and to other projects.

python -m benchmarks.overheads
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.workload import CALL_SECONDS, STEPS, cloud_provider, measure, run_cloud


def latency(scratch: Path, environment: dict[str, str]) -> None:
    _, attempts = run_cloud(scratch / "latency", environment)
    ratios = [a.latency_s / (STEPS * CALL_SECONDS) for a in sorted(attempts, key=lambda a: a.started_at)]
    print(
        f"recorded latency over the provider's, at the default concurrency: mean {statistics.fmean(ratios):.3f}, "
        f"worst {max(ratios):.3f}, first eight {statistics.fmean(ratios[:8]):.3f}"
    )


def scale(scratch: Path, environment: dict[str, str]) -> None:
    small, large = (
        run_cloud(
            scratch / f"trials-{trials}", environment, "--eval-concurrency=50", f"--eval-trials={trials}"
        )[0]
        for trials in (1, 10)
    )
    print(
        f"1,000 attempts over 100: time for each {large.seconds / 10 / small.seconds:.2f} "
        f"({large.seconds:.0f} s, {small.seconds:.0f} s), memory {large.megabytes / small.megabytes:.2f} "
        f"({large.megabytes:.0f} MB, {small.megabytes:.0f} MB)"
    )


def collection(scratch: Path, environment: dict[str, str]) -> None:
    data, suite = Path(environment["CONTEXTBENCH_DATA"]), scratch / "many.eval.toml"
    (scratch / "many.jsonl").write_bytes((data / "filesystem_cloud.jsonl").read_bytes() * 100)
    suite.write_text(f'dataset = "many.jsonl"\ncorpus = {json.dumps(str(data / "files"))}\n')
    command = [sys.executable, "-m", "pytest", suite, "--collect-only", "-q", "--model=openai:any"]
    print(f"collecting 10,000 records: {measure(command, environment).seconds:.1f} s")


def unrelated_project(scratch: Path, environment: dict[str, str]) -> None:
    project = scratch / "unrelated"
    project.mkdir()
    (project / "test_one.py").write_text("def test_one():\n    assert 1 + 1 == 2\n")

    def seconds(*flags: str) -> float:
        began = time.monotonic()
        command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", *flags]
        subprocess.run(command, cwd=project, env=environment, check=True, stdout=subprocess.DEVNULL)
        return time.monotonic() - began

    without, loaded = zip(*((seconds(), seconds("-p", "contextbench")) for _ in range(21)), strict=True)
    base, added = statistics.median(without), statistics.median(loaded) - statistics.median(without)
    print(f"in an unrelated project: {added * 1000:+.0f} ms on {base * 1000:.0f} ms")


def main() -> None:
    print(f"{os.cpu_count()} cores")
    with cloud_provider() as (_, environment), tempfile.TemporaryDirectory() as scratch:
        for benchmark in (latency, scale, collection, unrelated_project):
            benchmark(Path(scratch), environment)


if __name__ == "__main__":
    main()
