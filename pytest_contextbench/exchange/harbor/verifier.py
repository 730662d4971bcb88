"""Grades the answer of a Harbor task, as pytest-contextbench grades one in process.

It needs only the standard library. The export inlines whatever it imports from pytest-contextbench.
"""

from __future__ import annotations

import json
import os
import random
import sys
import time
from email.message import Message
from http.client import HTTPException
from pathlib import Path
from string import Formatter
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from pytest_contextbench.grading.judge import DEFAULT_JUDGE, MAX_ANSWER_CHARS, RULES
from pytest_contextbench.grading.judge_api import RETRIES, TIMEOUT_S, is_fatal, judge_request, read_verdict
from pytest_contextbench.suites.case import ANSWER_FILE

REWARD_FILE = "/logs/verifier/reward.txt"
LONGEST_WAIT_S = 120.0
KEY_VARIABLES = ("JUDGE_API_KEY", "OPENAI_API_KEY")
URL_VARIABLES = ("JUDGE_BASE_URL", "OPENAI_BASE_URL")
HEADER_VARIABLES = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class NoVerdictError(Exception):
    def __init__(self, message: str, *, fatal: bool = False, wait: float | None = None) -> None:
        super().__init__(message)
        self.fatal = fatal
        """Every task would fail in the same way, so it is never scored 0."""
        self.wait = wait
        """Seconds to wait before a retry: 0 for the default backoff, None if a retry cannot succeed."""


class _NoRedirects(HTTPRedirectHandler):
    """On a redirect, urllib would drop the body and send the API key to the new address."""

    def redirect_request(self, *args: Any) -> None:
        return None


def verify(tests: Path, answer_file: Path, reward_file: Path) -> int:
    reward_file.parent.mkdir(parents=True, exist_ok=True)
    reward_file.unlink(missing_ok=True)
    case = json.loads((tests / "case.json").read_bytes())
    try:
        score, note = _grade(case, (tests / "rubric.txt").read_text(encoding="utf-8"), _answer(answer_file))
    except NoVerdictError as error:
        if error.fatal or case.get("judge_errors") != "zero":
            # Without a reward, Harbor records an exception instead of a wrong answer.
            print(_printable(f"error: the judge gave no verdict: {error}"), file=sys.stderr)
            return 1
        score, note = 0.0, f"the judge gave no verdict: {error} (scored 0.0 by --judge-errors zero)"
    reward_file.write_text(f"{score}\n")
    print(_printable(f"reward {score}: {note}"))
    return 0


def _answer(path: Path) -> str:
    # A link could point to the answer key, and a pipe would hang.
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return file.read(MAX_ANSWER_CHARS + 1)


def _grade(case: dict[str, Any], rubric: str, answer: str) -> tuple[float, str]:
    if len(answer) > MAX_ANSWER_CHARS:
        return 0.0, f"the answer is over the limit of {MAX_ANSWER_CHARS:,} characters"
    if not answer.strip():
        return 0.0, f"the agent wrote no answer to {ANSWER_FILE}"
    values = {"input": case["input"], "ground_truth": case["ground_truth"], "submission": answer}
    request = _request(Formatter().vformat(rubric, (), case.get("rubric_vars", {}) | values))
    try:
        return read_verdict(json.loads(_send_with_retries(request)))
    except ValueError as error:
        raise NoVerdictError(str(error)) from None


def _request(prompt: str) -> Request:
    listed = os.environ.get("JUDGE_MODELS", "").replace(",", " ").split()
    model = next(iter(listed), DEFAULT_JUDGE).removeprefix("openai:")
    if model == RULES:
        raise NoVerdictError(f"`{RULES}` does not run in Harbor; name a model in JUDGE_MODELS", fatal=True)
    if not (key := _first_set(KEY_VARIABLES)):
        raise NoVerdictError(f"it has no credentials: set {' or '.join(KEY_VARIABLES)}", fatal=True)
    if not (key.isascii() and key.isprintable()):
        raise NoVerdictError("its key holds a line break or a character that is not ASCII", fatal=True)
    base = _first_set(URL_VARIABLES) or "https://api.openai.com/v1"
    if not base.startswith(("http://", "https://")):
        raise NoVerdictError(f"{' and '.join(URL_VARIABLES)} must start with https:// or http://", fatal=True)
    headers = {
        "Authorization": f"Bearer {key}",
        "Content-Type": "application/json",
        "User-Agent": "pytest-contextbench",
        **{header: os.environ[name] for header, name in HEADER_VARIABLES.items() if os.environ.get(name)},
    }
    return Request(
        f"{base.rstrip('/')}/chat/completions", json.dumps(judge_request(model, prompt)).encode(), headers
    )


def _first_set(names: tuple[str, ...]) -> str:
    return next((os.environ[name].strip() for name in names if os.environ.get(name)), "")


def _send_with_retries(request: Request) -> str:
    for tried in range(RETRIES):
        try:
            return _send(request)
        except NoVerdictError as error:
            if error.wait is None:
                raise
            time.sleep(error.wait or min(0.5 * 2**tried, 8) * random.uniform(0.75, 1))
    return _send(request)


def _send(request: Request) -> str:
    try:
        try:
            with build_opener(_NoRedirects).open(request, timeout=TIMEOUT_S) as response:
                return _redacted(response.read().decode(errors="replace"))
        except HTTPError as error:
            raise _http_error(
                error.code, error.headers, _redacted(error.read().decode(errors="replace"))
            ) from None
    except OSError as error:
        raise NoVerdictError(f"{error}; is its host on the allowlist?", wait=0) from None
    except (HTTPException, ValueError) as error:
        # The message is left out because it quotes the URL, which may hold a password.
        raise NoVerdictError(type(error).__name__, wait=0) from None


def _http_error(status: int, headers: Message, body: str) -> NoVerdictError:
    try:
        code = json.loads(body)["error"]["code"]
    except (ValueError, LookupError, TypeError):
        code = None
    retryable = status in (408, 409, 429) or status >= 500
    wait = _retry_after(headers)
    return NoVerdictError(
        f"HTTP {status}: {body[:500]}",
        fatal=is_fatal(status, code),
        wait=wait if retryable and wait <= LONGEST_WAIT_S else None,
    )


def _retry_after(headers: Message) -> float:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            return max(0.0, float(headers.get(name, "")) / per_second)
        except ValueError:
            continue
    return 0.0


def _redacted(text: str) -> str:
    for name in KEY_VARIABLES:
        # Shorter values are placeholders such as "ollama"; masking those would mangle the reply.
        if len(key := os.environ.get(name, "").strip()) >= 8:
            text = text.replace(key, "[redacted]")
    return text


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in _redacted(text))


if __name__ == "__main__":
    sys.exit(verify(Path(__file__).parent, Path(ANSWER_FILE), Path(REWARD_FILE)))
