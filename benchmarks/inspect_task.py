"""The same work in Inspect AI, as its users write it, with a Deep Agent built for each sample.

python inspect_task.py bridge|solver MODEL AT_ONCE LOG_FOLDER

It runs in the benchmark's own environment, which has Inspect AI and not this project.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import inspect_ai
from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from inspect_ai.agent import AgentState, agent, agent_bridge
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ModelOutput, ResponseSchema, get_model
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import Generate, TaskState, solver
from inspect_ai.util import JSONSchema, store
from langchain_openai import ChatOpenAI

STYLE, MODEL, AT_ONCE, LOGS = sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4]
DATA = Path(os.environ["CONTEXTBENCH_DATA"])
INSTRUCTION = "\n\nUse only the files in /app/files. Write your answer, and nothing else, to /app/answer.txt."


async def run_deep_agent(model: ChatOpenAI, question: str) -> str:
    """Returns the closing message, and stores the written answer for the scorer."""
    with tempfile.TemporaryDirectory() as root:
        shutil.copytree(DATA / "files", Path(root, "app/files"), copy_function=shutil.copyfile)
        Path(root, "app/files").chmod(0o755)
        built = create_deep_agent(model, backend=FilesystemBackend(root_dir=root, virtual_mode=True))
        result = await built.ainvoke({"messages": [("user", question + INSTRUCTION)]})
        store().set("answer", Path(root, "app/answer.txt").read_text())
    return result["messages"][-1].text


@agent
def bridged():
    """Model calls go through Inspect AI, which logs them."""

    async def execute(state: AgentState) -> AgentState:
        async with agent_bridge(state) as bridge:
            await run_deep_agent(ChatOpenAI(model="inspect", use_responses_api=True), state.messages[-1].text)
            return bridge.state

    return execute


@solver
def direct():
    """Model calls go straight to the provider, so the log has none of the agent's steps or tokens."""
    model = ChatOpenAI(model=MODEL, use_responses_api=True)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.output = ModelOutput.from_content(MODEL, await run_deep_agent(model, state.input_text))
        return state

    return solve


@scorer(metrics=[mean()])
def rubric_judge():
    rubric = (DATA / "rubric.txt").read_text()
    fields = {"score": JSONSchema(type="number"), "rationale": JSONSchema(type="string")}
    schema = ResponseSchema(name="JudgeResponse", json_schema=JSONSchema(type="object", properties=fields))

    async def score(state, target):
        prompt = rubric.format(
            input=state.input_text, ground_truth=target.text, submission=store().get("answer")
        )
        judge = get_model(f"openai/{MODEL}", responses_api=False)
        reply = await judge.generate(
            prompt, config=GenerateConfig(response_schema=schema, max_connections=AT_ONCE)
        )
        return Score(value=json.loads(reply.completion)["score"])

    return score


if __name__ == "__main__":
    records = map(json.loads, (DATA / "filesystem_cloud.jsonl").read_text().splitlines())
    samples = [Sample(input=record["input"], target=record["ground_truth"]) for record in records]
    (log,) = inspect_ai.eval(
        inspect_ai.Task(
            dataset=samples, solver={"bridge": bridged, "solver": direct}[STYLE](), scorer=rubric_judge()
        ),
        model=f"openai/{MODEL}",
        max_connections=AT_ONCE,
        max_samples=AT_ONCE,
        # Left unset, it costs an extra model call, for which every sample waits.
        reasoning_summary="none",
        log_dir=LOGS,
        display="none",
    )
    if log.status != "success":
        sys.exit(f"Inspect AI did not do the benchmark's work: {log.error}")
    (scores,) = log.results.scores
    if scores.scored_samples != len(samples) or scores.metrics["mean"].value != 1:
        sys.exit(f"Inspect AI did not pass all {len(samples)} samples: {scores}")
