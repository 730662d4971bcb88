"""The same work in Inspect AI, as its users write it: a Deep Agent built for each sample, through the bridge.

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
from inspect_ai.model import GenerateConfig, ResponseSchema, get_model
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.util import JSONSchema, store
from langchain_openai import ChatOpenAI

DATA = Path(os.environ["CONTEXTBENCH_DATA"])
INSTRUCTION = "\n\nUse only the files in /app/files. Write your answer, and nothing else, to /app/answer.txt."


@agent
def deep_agent():
    async def execute(state: AgentState) -> AgentState:
        with tempfile.TemporaryDirectory() as root:
            shutil.copytree(DATA / "files", Path(root, "app/files"), copy_function=shutil.copyfile)
            Path(root, "app/files").chmod(0o755)
            async with agent_bridge(state) as bridge:
                model = ChatOpenAI(model="inspect", use_responses_api=True)
                built = create_deep_agent(model, backend=FilesystemBackend(root_dir=root, virtual_mode=True))
                await built.ainvoke({"messages": [("user", state.messages[-1].text + INSTRUCTION)]})
            store().set("answer", Path(root, "app/answer.txt").read_text())
            return bridge.state

    return execute


@scorer(metrics=[mean()])
def rubric_judge():
    rubric = (DATA / "rubric.txt").read_text()
    fields = {"score": JSONSchema(type="number"), "rationale": JSONSchema(type="string")}
    schema = ResponseSchema(name="JudgeResponse", json_schema=JSONSchema(type="object", properties=fields))

    async def score(state, target):
        prompt = rubric.format(
            input=state.input_text, ground_truth=target.text, submission=store().get("answer")
        )
        judge = get_model(f"openai/{sys.argv[1]}", responses_api=False)
        reply = await judge.generate(
            prompt, config=GenerateConfig(response_schema=schema, max_connections=50)
        )
        return Score(value=json.loads(reply.completion)["score"])

    return score


if __name__ == "__main__":
    records = map(json.loads, (DATA / "filesystem_cloud.jsonl").read_text().splitlines())
    samples = [Sample(input=record["input"], target=record["ground_truth"]) for record in records]
    (log,) = inspect_ai.eval(
        inspect_ai.Task(dataset=samples, solver=deep_agent(), scorer=rubric_judge()),
        model=f"openai/{sys.argv[1]}",
        max_connections=50,
        max_samples=50,
        log_dir=sys.argv[2],
        display="none",
    )
    if log.status != "success" or log.results.scores[0].metrics["mean"].value != 1:
        sys.exit(f"Inspect AI did not do the benchmark's work: {log.error}")
