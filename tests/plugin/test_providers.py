"""Each provider's real client, on the replies that are particular to it."""

import json

import pytest

from tests.doubles.provider import play, write_answer
from tests.doubles.server import LoopbackServer, Response
from tests.harness import number_in

ANSWER = {"file_path": "/app/answer.txt", "content": "owner-0"}


class Replay(LoopbackServer):
    def __init__(self, *replies):
        super().__init__()
        self.left = list(replies)

    def respond(self, method, path, headers, body):
        reply = self.left.pop(0)
        return reply if isinstance(reply, Response) else Response(reply)


def assert_tools_recorded(project, attempt):
    (grep,) = (tool for tool in project.saved().trajectory(attempt).tools if tool.name == "grep")
    assert ("pattern" in grep.description, "pattern" in grep.parameters["properties"]) == (True, True)


def claude(content, stop_reason):
    usage = {
        "input_tokens": 100,
        "output_tokens": 50,
        "cache_read_input_tokens": 1000,
        "cache_creation_input_tokens": 2000,
        "cache_creation": {"ephemeral_5m_input_tokens": 1500, "ephemeral_1h_input_tokens": 500},
    }
    message = {"id": "msg", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    return {**message, "content": content, "stop_reason": stop_reason, "usage": usage}


def test_anthropic(project, monkeypatch):
    project.suite(2)
    overloaded = Response({"type": "error", "error": {"type": "overloaded_error"}}, 529, {"retry-after": 0})
    write = claude([{"type": "tool_use", "id": "t", "name": "write_file", "input": ANSWER}], "tool_use")
    replies = [
        overloaded,
        write,
        claude([{"type": "text", "text": "Done."}], "end_turn"),
        claude([], "refusal"),
    ]
    with Replay(*replies) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "loopback")
        project.evaluate("--eval-judge=rules", "--eval-concurrency=1", model="anthropic:claude-sonnet-4-5")

    answered, refused = project.attempts()
    assert (answered.status, answered.steps, refused.reason) == ("passed", 2, "refusal")
    assert_tools_recorded(project, answered)
    usage = refused.agent_usage
    assert (usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens) == (3100, 1000, 2000)
    assert usage.cost_usd == pytest.approx((100 * 3 + 1000 * 0.3 + 1500 * 3.75 + 500 * 6 + 50 * 15) / 1e6)


def test_google(project, monkeypatch):
    def gemini(part):
        counts = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": counts}

    project.suite(2)
    monkeypatch.setenv("GOOGLE_API_KEY", "loopback")
    busy = Response({"error": {"code": 429, "message": "Busy.", "details": [{"retryDelay": "2s"}]}}, 429)
    write = gemini({"functionCall": {"name": "write_file", "args": ANSWER}})
    blocked = {"promptFeedback": {"blockReason": "SAFETY"}}
    with Replay(busy, {}, write, gemini({"text": "Done."}), blocked) as server:
        flags = [
            "--eval-judge=rules",
            "--eval-concurrency=1",
            f"--eval-model-kwargs={json.dumps({'base_url': server.url})}",
        ]
        project.evaluate(*flags, model="google_genai:gemini-2.5-pro")

    answered, refused = project.attempts()
    assert (answered.status, answered.steps, answered.agent_usage.input_tokens) == ("passed", 2, 200)
    assert answered.duration_s - answered.latency_s >= 2
    assert refused.reason == "refusal"
    assert_tools_recorded(project, answered)


def test_a_failure_inside_a_200_is_retried_and_never_a_wrong_answer(project, provider):
    def choice(finish_reason):
        return {
            "choices": [
                {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": ""}}
            ]
        }

    project.suite(5)
    once = {0: choice("error"), 1: {"choices": []}, 2: {"error": {"code": 502, "message": "Bad gateway."}}}
    always = {3: choice("insufficient_system_resource"), 4: choice("length")}

    def agent(request):
        number = number_in(request)
        broken = once.pop(number, None) or always.get(number)
        return Response(broken) if broken else play(write_answer(f"owner-{number}"))(request)

    provider.agent = agent

    project.evaluate('--eval-model-kwargs={"use_responses_api": false, "max_retries": 1}')

    attempts = project.attempts()
    assert [(a.status, a.reason, a.steps) for a in attempts] == [
        *[("passed", None, 2)] * 3,
        ("error", "provider", 0),
        ("failed", "no_answer", 1),
    ]
    assert "cut off at the limit on output tokens" in attempts[4].message
