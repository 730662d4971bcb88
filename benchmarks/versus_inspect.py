"""The 100 cloud cases here and in Inspect AI, in one run: python -m benchmarks.versus_inspect"""

import statistics
import subprocess
import tempfile
import venv
from importlib.metadata import version
from pathlib import Path

from benchmarks.workload import MODEL, ROOT, Measured, measure, provider, run_cloud

ROUNDS = 3
INSPECT = "inspect-ai==0.3.298"


def inspect_python() -> Path:
    folder = ROOT / ".venv-inspect"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    same = [f"{name}=={version(name)}" for name in ("deepagents", "langchain-openai", "openai")]
    subprocess.run([folder / "bin/pip", "install", "-q", INSPECT, *same], check=True)
    return folder / "bin/python"


def main() -> None:
    python = inspect_python()
    results: dict[str, list[Measured]] = {"Inspect AI": [], "one process": [], "-n 2": []}
    with provider() as (_, environment), tempfile.TemporaryDirectory() as scratch:
        for number in range(ROUNDS):
            folder = Path(scratch, str(number))
            task = [python, ROOT / "benchmarks/inspect_task.py", MODEL, folder / "inspect"]
            results["Inspect AI"].append(measure(task, environment))
            for name, flags in (("one process", []), ("-n 2", ["-n", "2"])):
                results[name].append(
                    run_cloud(folder / name, environment, "--eval-concurrency=50", *flags)[0]
                )
    seconds = {name: statistics.median(run.seconds for run in runs) for name, runs in results.items()}
    print(f"100 cases, 50 at once in each process, median of {ROUNDS}")
    for name, runs in results.items():
        memory = statistics.median(run.megabytes for run in runs)
        print(
            f"{name:<12} {seconds[name]:5.1f} s {memory:5.0f} MB  {seconds[name] / seconds['Inspect AI']:.2f}"
        )


if __name__ == "__main__":
    main()
