"""Opt-in: a real attempt and a real grade at any OpenAI-compatible endpoint. It checks the protocol, not quality.

CONTEXTBENCH_LIVE_URL=http://127.0.0.1:8080/v1 CONTEXTBENCH_LIVE_MODEL=NAME pytest tests/test_live_endpoint.py
"""

import asyncio
import json
import os

import pytest

from pytest_contextbench.grading.judge import Submission
from pytest_contextbench.grading.model_judge import ModelJudge
from pytest_contextbench.records.prices import Prices
from pytest_contextbench.suites.rubric import GENERAL_RUBRIC


@pytest.fixture
def live_model(monkeypatch):
    if not (url := os.environ.get("CONTEXTBENCH_LIVE_URL")):
        pytest.skip("opt in with CONTEXTBENCH_LIVE_URL and CONTEXTBENCH_LIVE_MODEL")
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    monkeypatch.setenv("OPENAI_API_KEY", os.environ.get("CONTEXTBENCH_LIVE_KEY", "none"))
    return os.environ["CONTEXTBENCH_LIVE_MODEL"]


@pytest.mark.parametrize("responses", [False, True], ids=["chat-completions", "responses"])
def test_an_attempt_ends_in_a_verdict_and_not_an_error(project, live_model, responses):
    project.suite(1)
    kwargs = json.dumps({"use_responses_api": responses, "max_tokens": 200, "max_retries": 0})

    project.evaluate(
        f"--eval-model-kwargs={kwargs}",
        f"--eval-judge={live_model}",
        "--eval-max-steps=6",
        model=f"openai:{live_model}",
    )

    (attempt,) = project.attempts()
    assert attempt.scored, attempt.message
    assert attempt.steps >= 1
    assert attempt.agent_usage.input_tokens > 0
    assert attempt.agent_usage.output_tokens > 0


def test_the_judge_gives_a_score(live_model):
    submission = Submission(
        rubric=GENERAL_RUBRIC.read_text(), question="Who rents locker 4?", key="Ada Quill", answer="Ada Quill"
    )

    async def grade():
        judge = ModelJudge(live_model, Prices())
        try:
            return await judge.grade(submission)
        finally:
            await judge.close()

    graded = asyncio.run(grade())

    assert graded.rationale
    assert graded.usage.output_tokens > 0
