"""Classifies an exception from a model call, whichever provider's client raised it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from langchain_core.exceptions import (
    ContextOverflowError,
    ModelAuthenticationError,
    ModelError,
    ModelNotFoundError,
    ModelRefusalError,
)

from pytest_contextbench.records.attempt import Reason

_OVERFLOW = re.compile(
    r"context[ _](length|window|size)|prompt is too long|too many (input )?tokens|input tokens exceed",
    re.IGNORECASE,
)
_FATAL = re.compile(
    r"model_not_found|insufficient_quota|not a valid model|credit balance is too low|API_KEY_INVALID"
)
# Clients raise a plain ValueError for an error object inside an HTTP 200.
_RETRYABLE_IN_BODY = re.compile(r"server_error|rate_limit_exceeded|overloaded|code\W+(429|5\d\d)\b")


def failure_reason(error: BaseException) -> Reason | None:
    """Why it counts as the model's failure, or None if it is the provider's error."""
    if isinstance(error, ContextOverflowError) or (
        _status(error) in (400, 413) and _OVERFLOW.search(str(error))
    ):
        return "context_overflow"
    return "refusal" if isinstance(error, ModelRefusalError) else None


def is_fatal(error: BaseException) -> bool:
    """Whether every other call would fail in the same way: a bad key, an unknown model, no credit."""
    if isinstance(error, ModelAuthenticationError | ModelNotFoundError):
        return True
    return _status(error) in (401, 402, 404) or bool(_FATAL.search(f"{getattr(error, 'code', '')} {error}"))


def is_retryable(error: BaseException) -> bool:
    """Whether the same call may well work in a moment."""
    if not isinstance(error, Exception) or is_fatal(error) or failure_reason(error):
        return False
    if (status := _status(error)) and status >= 400:
        return status in (408, 409, 429) or status >= 500
    if (isinstance(error, ModelError) and error.is_retryable) or _RETRYABLE_IN_BODY.search(str(error)):
        return True
    return any(_is_transport(cause) for cause in _chain(error))


def retry_after(error: BaseException) -> float | None:
    """The seconds that the provider asked to be left alone."""
    headers = getattr(_response(error), "headers", None) or {}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    # Google says it in the body.
    stated = re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", str(error))
    return float(stated[1]) if stated else None


def describe(error: BaseException) -> str:
    text = f"{type(error).__name__}: {error}"[:2000]
    url = str(getattr(getattr(_response(error), "request", None), "url", ""))
    if _status(error) == 404 and url.endswith("/responses"):
        text += (
            " (Check the model's name. If the server has only Chat Completions, add "
            """--eval-model-kwargs '{"use_responses_api": false}'.)"""
        )
    return text


def _is_transport(error: BaseException) -> bool:
    # By name, because the providers are split between two releases of httpx that share no classes.
    from_httpx = any(kind.__name__ == "TransportError" for kind in type(error).__mro__)
    return from_httpx or isinstance(error, ConnectionError | TimeoutError | json.JSONDecodeError)


def _status(error: BaseException) -> int | None:
    codes = (getattr(cause, name, None) for cause in _chain(error) for name in ("status_code", "code"))
    return next((code for code in codes if isinstance(code, int)), None)


def _response(error: BaseException) -> Any:
    found = (getattr(cause, name, None) for cause in _chain(error) for name in ("response", "raw_response"))
    return next((response for response in found if response is not None), None)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
