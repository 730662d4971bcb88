"""The same evals in pydantic-evals, as its users write them, with one Deep Agent for all cases.

python pydantic_evals_task.py MODEL AT_ONCE CASES_FILE

It runs in the benchmark's own environment, which has pydantic-evals and not this project.
"""

import json
import sys
from pathlib import Path

from deepagents import create_deep_agent
from deepagents.backends.utils import create_file_data
from langchain_openai import ChatOpenAI
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

MODEL, AT_ONCE, CASES = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])

# The default backend keeps files in each run's state, so cases can share the agent.
agent = create_deep_agent(ChatOpenAI(model=MODEL, use_responses_api=True))


async def run_agent(inputs: dict) -> str:
    files = {path: create_file_data(text) for path, text in inputs["files"].items()}
    result = await agent.ainvoke({"messages": [("user", inputs["prompt"])], "files": files})
    return result["messages"][-1].text


if __name__ == "__main__":
    cases = [
        Case(
            name=case["name"],
            inputs={"prompt": case["prompt"], "files": case["files"]},
            expected_output=case["port"],
        )
        for case in json.loads(CASES.read_text())
    ]
    dataset = Dataset(name="ports", cases=cases, evaluators=[EqualsExpected()])
    report = dataset.evaluate_sync(run_agent, max_concurrency=AT_ONCE, progress=False)
    passed = sum([check.value for check in case.assertions.values()] == [True] for case in report.cases)
    if passed != len(cases):
        report.print(include_output=True)
        sys.exit(f"pydantic-evals passed {passed} of {len(cases)} cases")
