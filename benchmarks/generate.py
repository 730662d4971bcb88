"""How long `contextbench generate` takes for 5,000 people and 1,000 questions, and for a tenth of that.

python -m benchmarks.generate
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = {"start-up": (20, 1), "tenth": (500, 100), "full": (5_000, 1_000)}
SEEDS = range(5)


def run(people: int, questions: int, seed: int) -> tuple[float, float]:
    """The wall and CPU seconds of the whole command."""
    options = [f"--seed={seed}", f"--people={people}", f"--questions={questions}"]
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("contextbench"), "generate", folder, *options]
        began, before = time.perf_counter(), os.times()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        wall, after = time.perf_counter() - began, os.times()
    return wall, after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    # The sizes take turns, so that a busy spell of the machine falls on all of them.
    rounds = [{name: run(*size, seed) for name, size in SIZES.items()} for seed in SEEDS]
    wall, cpu = ({name: statistics.median(r[name][n] for r in rounds) for name in SIZES} for n in (0, 1))
    for name, (people, questions) in SIZES.items():
        print(
            f"{people:>5,} people, {questions:>5,} questions: {wall[name]:.1f} s wall, {cpu[name]:.1f} s CPU"
        )
    net = (cpu["full"] - cpu["start-up"]) / (cpu["tenth"] - cpu["start-up"])
    print(
        f"full over tenth: {wall['full'] / wall['tenth']:.1f} wall, {cpu['full'] / cpu['tenth']:.1f} CPU, "
        f"{net:.1f} CPU without start-up (10 is in proportion)"
    )


if __name__ == "__main__":
    main()
