"""A model provider that speaks OpenAI's Chat Completions and Responses APIs, and plays agent and judge.

A test sets `provider.agent` and `provider.judge` to functions of a `Request`. Each returns a closing text,
a tool call or a list of them (`tool(...)`), or a `Response` to send as it is.
"""

import json
import re
import threading
from dataclasses import dataclass
from uuid import uuid4

from tests.doubles.server import LoopbackServer, Response

INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS, REASONING_TOKENS = 1000, 400, 100, 30


def tool(name, /, **args):
    return {"name": name, "arguments": json.dumps(args)}


def write_answer(text):
    return tool("write_file", file_path="/app/answer.txt", content=text)


def verdict(score, rationale="Compared with the key."):
    return json.dumps({"score": score, "rationale": rationale})


def fault(status, message="The double was told to fail.", code=None, **headers):
    """Retried at once, unless the test gives a Retry-After of its own."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()} or {"retry-after-ms": 1}
    return Response({"error": {"message": message, "type": "error", "code": code}}, status, headers)


def play(*steps):
    """An agent that takes these steps in order, then closes."""
    return lambda request: steps[request.step] if request.step < len(steps) else "Done."


def answering(answer_for):
    """An agent that searches once, writes `answer_for(request)` and closes: 3 steps and 2 tool calls."""

    def agent(request):
        if request.step == 0:
            return tool("grep", pattern="owner", path="/app/files", output_mode="count")
        return write_answer(answer_for(request)) if request.step == 1 else "Done."

    return agent


def matching_judge(request):
    """Passes a submission that equals the key, under this project's rubrics or Context-Bench's."""
    key = re.search(r"<key>\n(.*?)\n</key>|Expected Answer: ([^\n]*)", request.prompt, re.DOTALL)
    given = re.search(r"<submission>\n(.*?)\n</submission>|Submission: ([^\n]*)", request.prompt, re.DOTALL)
    return verdict(float(key[key.lastindex].strip() == given[given.lastindex].strip()))


@dataclass
class Request:
    path: str
    headers: object
    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def is_judge(self):
        return "response_format" in self.body

    @property
    def messages(self):
        given = self.body.get("messages") or self.body["input"]
        return [{"role": "user", "content": given}] if isinstance(given, str) else given

    @property
    def system(self):
        return "\n".join(
            _text(m["content"]) for m in self.messages if m.get("role") in ("system", "developer")
        )

    @property
    def prompts(self):
        return [_text(m["content"]) for m in self.messages if m.get("role") == "user"]

    @property
    def prompt(self):
        return self.prompts[0]

    @property
    def results(self):
        """The tool results so far."""
        outputs = (m for m in self.messages if m.get("role") == "tool" or "output" in m)
        return [_text(m["output"] if "output" in m else m["content"]) for m in outputs]

    @property
    def tools(self):
        return [each.get("function", each)["name"] for each in self.body.get("tools", ())]

    @property
    def step(self):
        """How many replies this conversation has had."""
        ours = [m.get("role") == "assistant" or m.get("type") == "function_call" for m in self.messages]
        return sum(now and not before for before, now in zip([False, *ours], ours, strict=False))


class Provider(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.agent = answering(lambda request: "no idea")
        self.judge = matching_judge
        self.delay = 0.0
        self.requests = []
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()

    @property
    def agent_requests(self):
        return [request for request in self.requests if not request.is_judge]

    @property
    def judge_requests(self):
        return [request for request in self.requests if request.is_judge]

    @property
    def started(self):
        """The prompt of each conversation that began."""
        return [request.prompt for request in self.agent_requests if request.step == 0]

    def respond(self, method, path, headers, body):
        request = Request(path, headers, json.loads(body))
        with self._lock:
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            self.closing.wait(self.delay)
            reply = (self.judge if request.is_judge else self.agent)(request)
        finally:
            with self._lock:
                self._at_once -= 1
        if isinstance(reply, Response):
            return reply
        text, calls = (
            (reply, []) if isinstance(reply, str) else ("", [reply] if isinstance(reply, dict) else reply)
        )
        return Response((_responses if path.endswith("/responses") else _chat)(request.model, text, calls))


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def _chat(model, text, calls):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": f"call_{uuid4().hex}", "type": "function", "function": c} for c in calls
        ]
    return {
        "id": f"chatcmpl-{uuid4().hex}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "system_fingerprint": "double",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "completion_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
        },
    }


def _responses(model, text, calls):
    output = [
        {"type": "function_call", "id": f"fc_{uuid4().hex}", "call_id": f"call_{uuid4().hex}", **c}
        for c in calls
    ]
    if not calls:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output = [{"type": "message", "id": f"msg_{uuid4().hex}", "role": "assistant", "content": content}]
    return {
        "id": f"resp_{uuid4().hex}",
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": "completed",
        "output": [{"status": "completed", **item} for item in output],
        "usage": {
            "input_tokens": INPUT_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "output_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
        },
    }
