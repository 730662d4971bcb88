"""LangSmith's environment variables, read without importing its client."""

from __future__ import annotations

import os

_PREFIXES = ("LANGSMITH", "LANGCHAIN")


def api_key() -> str | None:
    return _variable("API_KEY")


def tracing_is_on() -> bool:
    tracing = _variable("TRACING_V2") or _variable("TRACING") or ""
    return tracing.lower() in ("true", "1") and (_variable("TEST_TRACKING") or "").lower() != "false"


def dataset_name() -> str:
    return _variable("TEST_SUITE") or "contextbench"


def _variable(name: str) -> str | None:
    # An env file that Docker or a shell passes on as it is leaves the quotes in.
    values = (os.environ.get(f"{prefix}_{name}", "").strip().strip("\"'") for prefix in _PREFIXES)
    return next(filter(None, values), None)
