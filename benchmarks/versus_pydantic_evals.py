"""Python evals here and in pydantic-evals, in one run: python -m benchmarks.versus_pydantic_evals"""

import json
import math
import re
from pathlib import Path

from benchmarks.workload import (
    AGENT_API,
    AT_ONCE,
    MODEL,
    ROOT,
    Measured,
    measure,
    options,
    positive,
    print_ratios,
    provider,
    python_with,
    run_pytest,
    run_rounds,
)
from tests.doubles.provider import Request, tool

PYDANTIC_EVALS = "pydantic-evals==2.82.0"
THEIRS = "pydantic-evals"
STEPS = 2
CALL_SECONDS = 2.0
TEST_FILE = """\
import json
from pathlib import Path

import pytest

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())


@pytest.mark.eval_concurrent
@pytest.mark.eval_category("file_operations")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reads_the_port(run_agent, case):
    run = run_agent(case["prompt"], files=case["files"])
    assert run.answer == case["port"]
"""


def case(number: int) -> dict[str, object]:
    port = str(8000 + number)
    return {
        "name": f"service-{number}",
        "prompt": f"Which port does service {number} use? See /service.conf, and answer with the number.",
        "files": {"/service.conf": f"port={port}\n"},
        "port": port,
    }


def read_then_answer(request: Request) -> object:
    """The answer comes from the tool's result, so an eval passes only if the agent read that eval's file."""
    if request.step == 0:
        return tool("read_file", file_path="/service.conf")
    found = re.search(r"port=(\d+)", request.results[-1])
    return found[1] if found else "The file has no port."


def main() -> None:
    parser = options(__doc__, [THEIRS, "ours"])
    parser.add_argument("--evals", type=positive, default=200, help="default: %(default)s")
    given = parser.parse_args()
    python = python_with(PYDANTIC_EVALS, ".venv-pydantic-evals") if THEIRS in given.only else None
    with provider(CALL_SECONDS) as (server, environment):
        server.agent = read_then_answer

        def run(name: str, folder: Path) -> Measured:
            cases, evals = folder / "cases.json", folder / "test_ports.py"
            cases.write_text(json.dumps([case(number) for number in range(given.evals)]))
            if name == THEIRS:
                task = ROOT / "benchmarks/pydantic_evals_task.py"
                return measure([python, task, MODEL, str(AT_ONCE), cases], environment)
            # A project of its own with pytest's defaults, as a new user has.
            (folder / "pytest.ini").touch()
            evals.write_text(TEST_FILE)
            flag = f"--eval-concurrency={AT_ONCE}"
            return run_pytest(evals, folder / "run", environment, flag, steps=STEPS, tool_calls=1)[0]

        medians = run_rounds(run, given, server, {AGENT_API: given.evals * STEPS})
    print(f"{given.evals} evals, {AT_ONCE} at once, median of {given.rounds}, against {PYDANTIC_EVALS}")
    print_ratios(medians, [THEIRS])
    print(f"Waiting alone takes {math.ceil(given.evals / AT_ONCE) * STEPS * CALL_SECONDS:.0f} s.")


if __name__ == "__main__":
    main()
