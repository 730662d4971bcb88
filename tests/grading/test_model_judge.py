import asyncio
import json

import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.grading.judge import grade_attempt, judge_name
from pytest_contextbench.grading.model_judge import ModelJudge
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.prices import Prices
from tests.doubles.provider import Provider, fault, verdict
from tests.doubles.server import Response

ANSWERED = Attempt(
    model="m", suite="s", case_id="c", category="retrieval", question="Who?", expected="Ada", answer="{Ada}\n"
)


def grade(name="gpt-5.6-luna", on_error="error"):
    async def run():
        judge = ModelJudge(name, Prices())
        try:
            return await grade_attempt(
                ANSWERED, "Q {input}\nK {ground_truth}\nS {submission}", judge, on_error
            )
        finally:
            await judge.close()

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("name", "temperature"), [("gpt-5.6-luna", 1.0), ("o1-mini", 1.0), ("o3", 1.0), ("gpt-4o", 0.0)]
)
def test_the_request_is_the_reference_judges(provider, name, temperature):
    provider.judge = lambda request: verdict(1, "Same name.")

    attempt, _ = grade(name)

    (request,) = provider.requests
    assert request.path == "/v1/chat/completions"
    assert request.body["messages"] == [{"role": "user", "content": "Q Who?\nK Ada\nS {Ada}\n"}]
    assert request.body["temperature"] == temperature
    schema = request.body["response_format"]["json_schema"]
    assert (schema["name"], schema["schema"]["required"]) == ("JudgeResponse", ["score", "rationale"])
    assert (attempt.status, attempt.judge, attempt.rationale) == ("passed", name, "Same name.")
    usage = attempt.judge_usage
    assert (usage.input_tokens, usage.cached_tokens, usage.reasoning_tokens) == (1000, 400, 30)
    assert usage.cost_usd > 0


@pytest.mark.parametrize(
    ("given", "status", "score"),
    [(7, "passed", 1.0), (-1, "failed", 0.0), (0.5, "failed", 0.5), ("1", "passed", 1.0)],
)
def test_the_score_is_clamped_and_only_one_passes(provider, given, status, score):
    provider.judge = lambda request: verdict(given)

    attempt, _ = grade()

    assert (attempt.status, attempt.score) == (status, score)


@pytest.mark.parametrize(
    "reply",
    [
        verdict(float("nan")),
        verdict(float("inf")),
        verdict(None),
        verdict(True),
        json.dumps([1]),
        '{"score": 1, "rat',
        "1.0 because",
        Response({"choices": []}),
        Response(b"<html>"),
    ],
)
def test_a_reply_that_is_no_finite_score_is_an_error(provider, reply):
    provider.judge = lambda request: reply

    attempt, _ = grade()

    assert (attempt.status, attempt.reason, attempt.score) == ("error", "judge", None)
    assert attempt.awaits_grade


@pytest.mark.parametrize(("on_error", "status", "score"), [("error", "error", None), ("zero", "failed", 0.0)])
def test_an_outage_gets_five_retries(provider, on_error, status, score):
    provider.judge = lambda request: fault(503)

    attempt, error = grade(on_error=on_error)

    assert (len(provider.requests), attempt.status, attempt.score, error.fatal) == (6, status, score, False)


def test_a_bad_key_is_fatal_and_never_scored_as_zero(provider):
    provider.judge = lambda request: fault(401)

    attempt, error = grade(on_error="zero")

    assert (len(provider.requests), attempt.status, error.fatal) == (1, "error", True)


def test_the_judge_may_be_served_elsewhere(provider, monkeypatch):
    with Provider() as elsewhere:
        elsewhere.judge = lambda request: verdict(1)
        monkeypatch.setenv("JUDGE_BASE_URL", elsewhere.url)
        monkeypatch.setenv("JUDGE_API_KEY", "judge-key")
        grade()

    assert provider.requests == []
    assert elsewhere.requests[0].headers["Authorization"] == "Bearer judge-key"


def test_missing_credentials_are_named():
    with pytest.raises(UserError, match="set OPENAI_API_KEY or JUDGE_API_KEY"):
        ModelJudge("gpt-5.6-luna", Prices())


def test_the_default_judge(monkeypatch):
    assert (judge_name(None, "openai:x"), judge_name(None, "idle")) == ("gpt-5.6-luna", "rules")
    monkeypatch.setenv("JUDGE_MODELS", "first, second")
    assert (judge_name(None, "openai:x"), judge_name("openai:mine", "idle")) == ("first", "mine")
