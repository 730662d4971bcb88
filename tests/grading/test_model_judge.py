import asyncio
import json
import re

import openai
import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.grading.judge import grade_attempt, judge_name
from pytest_contextbench.grading.judge_api import judge_request
from pytest_contextbench.grading.model_judge import ModelJudge
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.prices import Prices
from tests.doubles.provider import Provider, fault, verdict
from tests.doubles.server import LoopbackServer, Response
from tests.harness import KEY

ANSWERED = Attempt(
    model="m", suite="s", case_id="c", category="retrieval", question="Who?", expected="Ada", answer="{Ada}\n"
)


def grade(name="gpt-5.6-luna", on_error="error", times=1, prices=(), scale="", **variant):
    async def run():
        judge = ModelJudge(name, Prices(prices), clamp=on_error == "zero", **variant)
        rubric = scale + "Q {input}\nK {ground_truth}\nS {submission}"
        return [await grade_attempt(ANSWERED, rubric, judge, on_error) for _ in range(times)][-1]

    return asyncio.run(run())


def completion(content, finish_reason="stop", usage=None, **extra):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content},
    }
    counts = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100, **(usage or {})}
    about = {"id": "c", "object": "chat.completion", "created": 0, "model": "m", "system_fingerprint": "f"}
    return Response({**about, "choices": [choice], "usage": counts, **extra})


class Replying(LoopbackServer):
    def __init__(self, reply):
        super().__init__()
        self.reply, self.bodies = reply, []

    def respond(self, method, path, headers, body):
        self.bodies.append(body)
        return self.reply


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


def test_the_bytes_are_those_that_the_openai_client_sends_for_the_reference(monkeypatch):
    with Replying(completion(verdict(1))) as server:
        monkeypatch.setenv("JUDGE_BASE_URL", server.url)
        monkeypatch.setenv("JUDGE_API_KEY", KEY)
        grade("openai:gpt-4o")
        with openai.OpenAI(base_url=server.url, api_key=KEY) as client:
            client.chat.completions.create(**judge_request("gpt-4o", "Q Who?\nK Ada\nS {Ada}\n"))

    ours, references = server.bodies
    assert ours == references


@pytest.mark.parametrize(
    ("given", "on_error", "status", "score"),
    [
        (0.5, "error", "failed", 0.5),
        ("1", "error", "passed", 1.0),
        (7, "error", "error", None),
        (-1, "error", "error", None),
        (7, "zero", "passed", 1.0),
        (-1, "zero", "failed", 0.0),
    ],
)
def test_only_one_passes_and_a_score_out_of_range_is_an_error(provider, given, on_error, status, score):
    provider.judge = lambda request: verdict(given)

    attempt, _ = grade(on_error=on_error)

    assert (attempt.status, attempt.score) == (status, score)
    assert ("outside the range 0 to 1" in attempt.message) == (status == "error")
    assert attempt.judge_usage.cost_usd > 0


def test_the_worst_score_of_a_longer_scale_does_not_pass(provider):
    provider.judge = lambda request: verdict(1)

    attempt, _ = grade(scale="Rate the answer from 1 to 5.")

    assert (attempt.status, attempt.reason) == ("error", "judge")


@pytest.mark.parametrize("name", ["gpt-5.6-luna", "openai:gpt-5.6-luna"])
@pytest.mark.parametrize("priced", ["gpt-5.6-luna", "openai:gpt-5.6-luna"])
def test_a_price_applies_with_or_without_the_provider(provider, name, priced):
    provider.judge = lambda request: verdict(1)

    attempt, _ = grade(name, prices=[f"{priced}=1000,0"])

    assert attempt.judge_usage.cost_usd == 1.0


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 0.0 with this model."),
        ("response_format", "This response_format type is unavailable now"),
    ],
)
def test_a_refused_part_of_the_request_is_left_out_from_then_on(provider, part, message):
    provider.agent = provider.judge = lambda r: fault(400, message) if part in r.body else verdict(1)

    attempt, _ = grade("house-model", times=2)

    first, *later = provider.requests
    assert (attempt.status, len(later)) == ("passed", 2)
    for request in later:
        assert first.body.keys() - request.body.keys() == {part}
        assert ('"rationale"' in request.prompt) == (part == "response_format")


def test_an_error_that_only_quotes_the_request_changes_no_later_one(provider):
    provider.agent = provider.judge = lambda request: fault(422, f"Too long: {request.body}")

    grade("house-model", times=2)

    assert [len(request.body) for request in provider.requests] == [4, 3, 2] * 2


@pytest.mark.parametrize("name", ["o4-mini", "gpt-6-astra"])
def test_a_model_known_to_refuse_a_temperature_is_sent_none(provider, name):
    provider.judge = lambda request: verdict(1)

    grade(name)

    assert [sorted(request.body) for request in provider.requests] == [
        ["messages", "model", "response_format"]
    ]


def test_a_variants_settings_are_sent_and_its_key_is_masked(provider):
    key = "sk-variant-0123456789"
    provider.judge = lambda request: f"{'x' * 190}{key}"
    kwargs = {"api_key": key, "temperature": 0.3, "seed": 4, "extra_body": {"top_k": 2}}

    attempt, _ = grade("strict", spec="openai:gpt-4o", kwargs=kwargs)

    (request,) = provider.judge_requests
    assert [request.body[name] for name in ("model", "temperature", "seed", "top_k")] == ["gpt-4o", 0.3, 4, 2]
    assert (attempt.judge, request.headers["Authorization"]) == ("strict", f"Bearer {key}")
    assert attempt.judge_usage.cost_usd > 0
    assert key[:8] not in attempt.message


@pytest.mark.parametrize(
    "name", ["qwen3:8b", "mistral:latest", "meta/llama:free", "ft:gpt-4o:acme", "openai:a:b"]
)
def test_a_name_with_a_colon_need_not_name_a_provider(provider, name):
    provider.judge = lambda request: verdict(1)

    grade(name)

    assert provider.requests[0].model == name.removeprefix("openai:")


CLAUDE = {
    "id": "m",
    "type": "message",
    "role": "assistant",
    "model": "claude-sonnet-4-5",
    "stop_reason": "end_turn",
    "content": [
        {"type": "thinking", "thinking": verdict(0), "signature": "s"},
        {"type": "text", "text": f"```json\n{verdict(1)}\n```"},
    ],
    "usage": {"input_tokens": 600, "output_tokens": 100, "cache_creation_input_tokens": 400},
}
GEMINI = {
    "candidates": [{"content": {"role": "model", "parts": [{"text": verdict(1)}]}, "finishReason": "STOP"}],
    "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100},
}
OLLAMA = {
    "message": {"role": "assistant", "content": f"<think>Same.</think>{verdict(1)}"},
    "done": True,
    "done_reason": "stop",
    "prompt_eval_count": 1000,
    "eval_count": 100,
}


@pytest.mark.parametrize(
    ("spec", "reply", "cost"),
    [
        ("anthropic:claude-sonnet-4-5", Response(CLAUDE), (600 * 3 + 400 * 3.75 + 100 * 15) / 1e6),
        ("google_genai:gemini-unlisted", Response(GEMINI), None),
        ("openrouter:acme/unlisted", completion(verdict(1), usage={"cost": 0.25}), 0.25),
        ("ollama:qwen3:8b", Response(OLLAMA), None),
    ],
)
def test_another_providers_model_is_asked_through_its_own_client(provider, spec, reply, cost):
    with Replying(reply) as server:
        login = {} if spec.startswith("ollama") else {"api_key": KEY}
        attempt, error = grade("mine", spec=spec, kwargs={"base_url": server.url, **login})

    assert (error, attempt.status, attempt.judge_usage.input_tokens) == (None, "passed", 1000)
    assert attempt.judge_usage.cost_usd == (cost and pytest.approx(cost))
    assert provider.requests == []
    assert b"Reply with only this JSON" in server.bodies[-1]
    assert re.search(rb'"temperature": ?0', server.bodies[-1])


def test_a_tier_and_cache_writes_are_counted(provider):
    usage = {"prompt_tokens_details": {"cache_write_tokens": 400}}
    replies = [completion(verdict(1), usage=usage, service_tier=tier) for tier in ("default", "flex")]
    provider.judge = lambda request: replies.pop(0)

    standard, flex = (grade()[0].judge_usage for _ in range(2))

    assert (standard.cache_write_tokens, flex.cache_write_tokens) == (400, 400)
    assert flex.cost_usd == pytest.approx(standard.cost_usd / 2)


def test_a_call_that_timed_out_marks_the_cost_as_incomplete(provider):
    replies = [fault(504), verdict(1)]
    provider.judge = lambda request: replies.pop(0)

    attempt, _ = grade()

    assert (attempt.status, attempt.judge_usage.unmetered_calls) == ("passed", 1)


def test_a_reply_that_is_cut_off_or_broken_is_still_paid_for(provider):
    replies = [completion("", "error"), completion('{"score": 1, "rat', "length")]
    provider.judge = lambda request: replies.pop(0)

    attempt, _ = grade()

    assert "was cut off" in attempt.message
    assert (attempt.status, attempt.judge_usage.input_tokens) == ("error", 2000)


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

    attempt, _ = grade(kwargs={"max_retries": 0})

    assert (attempt.status, attempt.reason, attempt.score) == ("error", "judge", None)
    assert attempt.awaits_grade


@pytest.mark.parametrize(("on_error", "status", "score"), [("error", "error", None), ("zero", "failed", 0.0)])
def test_an_outage_gets_five_retries(provider, on_error, status, score):
    provider.judge = lambda request: fault(503)

    attempt, error = grade(on_error=on_error)

    assert (len(provider.requests), attempt.status, attempt.score, error.fatal) == (6, status, score, False)


@pytest.mark.parametrize(
    "reply",
    [
        fault(401),
        fault(402),
        Response({"error": {"type": "insufficient_quota", "code": "credit_balance_exhausted"}}, 429),
        Response({"error": {"type": "insufficient_quota", "code": "project_spend_limit_exceeded"}}, 429),
    ],
)
def test_a_bad_key_or_no_credit_is_fatal_and_never_scored_as_zero(provider, reply):
    provider.judge = lambda request: reply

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


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gpt-5.6-luna", "set OPENAI_API_KEY or JUDGE_API_KEY"),
        ("anthropic:claude-haiku-4-5", "set ANTHROPIC_API_KEY"),
        ("claude-haiku-4-5", "set ANTHROPIC_API_KEY"),
        ("antropic:claude-haiku-4-5", "no known provider. Write PROVIDER:MODEL"),
        ("mistyped-variant", "cannot set up the model"),
        ("cohere:command-a", "pip install"),
        ("reference", "is a self-check"),
    ],
)
def test_a_judge_that_cannot_work_is_refused_at_once(monkeypatch, name, cause):
    monkeypatch.delenv("OPENAI_BASE_URL")

    with pytest.raises(UserError, match=f"^the judge {name}.*{cause}"):
        ModelJudge(name, Prices())


def test_the_default_judge(monkeypatch):
    assert (judge_name(None, "openai:x"), judge_name(None, "idle")) == ("gpt-5.6-luna", "rules")
    monkeypatch.setenv("JUDGE_MODELS", "first, second")
    assert (judge_name(None, "openai:x"), judge_name("openai:mine", "idle")) == ("first", "mine")
