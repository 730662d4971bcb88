"""How long `contextbench generate` takes for 5,000 people and 1,000 questions, and how that time grows.

python -m benchmarks.generate
"""

import gc
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pytest_contextbench.tasks.corpus.generation.recipe import Recipe
from pytest_contextbench.tasks.corpus.generation.suite import generate

FULL, TENTH = (5_000, 1_000), (500, 100)
SEEDS = range(5)


def command_seconds(people: int, questions: int, seed: int) -> float:
    options = [f"--seed={seed}", f"--people={people}", f"--questions={questions}"]
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("contextbench"), "generate", folder, *options]
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began


def cpu_seconds(people: int, questions: int, seed: int) -> float:
    """In this process: start-up varies by nearly as much as a small suite takes, so cannot be subtracted."""
    gc.collect()
    began = time.process_time()
    generate(Recipe(seed=seed, people=people, questions=questions))
    return time.process_time() - began


def main() -> None:
    cpu_seconds(20, 1, 0)  # Loads Faker's data.
    # The sizes take turns and last as long, so that a busy spell of the machine falls on both.
    rounds = [
        (statistics.mean(cpu_seconds(*TENTH, 10 * seed + n) for n in range(10)), cpu_seconds(*FULL, seed))
        for seed in SEEDS
    ]
    for size, cpu in zip((TENTH, FULL), zip(*rounds, strict=True), strict=True):
        wall = statistics.median(command_seconds(*size, seed) for seed in SEEDS)
        print(
            f"{size[0]:>5,} people, {size[1]:>5,} questions: the command takes {wall:.1f} s, "
            f"and generating alone {statistics.median(cpu):.2f} s of CPU"
        )
    low, *_, high = ratios = sorted(full / tenth for tenth, full in rounds)
    print(
        f"full over tenth: {statistics.median(ratios):.1f}, from {low:.1f} to {high:.1f} (10 is in proportion)"
    )


if __name__ == "__main__":
    main()
