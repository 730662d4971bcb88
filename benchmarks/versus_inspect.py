"""The 100 cloud cases here and in Inspect AI, in one run: python -m benchmarks.versus_inspect"""

import shutil
from pathlib import Path

from benchmarks.workload import (
    AGENT_API,
    AT_ONCE,
    JUDGE_API,
    MODEL,
    ROOT,
    STEPS,
    Measured,
    cloud_provider,
    measure,
    options,
    print_ratios,
    python_with,
    run_cloud,
    run_rounds,
)

INSPECT = "inspect-ai==0.3.298"
CASES = 100
THEIRS = ("bridge", "solver")
OURS = {"ours": [], "ours-n2": ["-n", "2"]}


def main() -> None:
    given = options(__doc__, [*THEIRS, *OURS]).parse_args()
    python = python_with(INSPECT, ".venv-inspect") if set(given.only) & set(THEIRS) else None
    with cloud_provider() as (server, environment):

        def run(name: str, folder: Path) -> Measured:
            if name in OURS:
                return run_cloud(folder / "run", environment, f"--eval-concurrency={AT_ONCE}", *OURS[name])[0]
            task = ROOT / "benchmarks/inspect_task.py"
            return measure([python, task, name, MODEL, str(AT_ONCE), folder], environment)

        medians = run_rounds(run, given, server, {AGENT_API: CASES * STEPS, JUDGE_API: CASES})
    print(f"{CASES} cases, {AT_ONCE} at once in each process, median of {given.rounds}, against {INSPECT}")
    print_ratios(medians, THEIRS)
    if python and not shutil.which("rg"):
        print("ripgrep is not on PATH, so the agent in Inspect AI used deepagents' Python search instead.")


if __name__ == "__main__":
    main()
