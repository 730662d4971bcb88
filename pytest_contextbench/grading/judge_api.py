"""The judge's request and reply, in the format of Letta's reference judge.

This file uses only the standard library, so that a Harbor verifier can be built from the same source.
"""

from __future__ import annotations

import json
import math
from typing import Any

RETRIES = 5
TIMEOUT_S = 120.0


def judge_request(model: str, prompt: str) -> dict[str, Any]:
    """The body of a Chat Completions request."""
    # These models refuse any temperature but their default.
    fixed_temperature = model.startswith(("o1", "o3")) or "gpt-5" in model.lower()
    # The model reads the schema, so even its titles and descriptions match the reference judge's.
    score = {"description": "Score between 0.0 and 1.0", "maximum": 1.0, "minimum": 0.0}
    rationale = {"description": "Explanation of the grading decision"}
    schema = {
        "properties": {
            "score": {**score, "title": "Score", "type": "number"},
            "rationale": {**rationale, "title": "Rationale", "type": "string"},
        },
        "required": ["score", "rationale"],
        "title": "JudgeResponse",
        "type": "object",
    }
    return {
        "model": model,
        "messages": [{"role": "user", "content": prompt}],
        "temperature": 1.0 if fixed_temperature else 0.0,
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "JudgeResponse", "schema": schema},
        },
    }


def is_fatal(status: int, code: object) -> bool:
    """Whether every other request would get the same error, given its HTTP status and error code."""
    return status in (401, 402, 404) or code in ("model_not_found", "insufficient_quota")


def read_verdict(reply: Any) -> tuple[float, str]:
    """The clamped score and the rationale in a Chat Completions reply. Raises ValueError if it has none."""
    try:
        choice = reply["choices"][0]
        content = choice["message"]["content"]
    except (LookupError, TypeError):
        raise ValueError("its reply holds no message") from None
    try:
        verdict = json.loads(content)
        score = math.nan if isinstance(verdict["score"], bool) else float(verdict["score"])
    except (LookupError, TypeError, ValueError, OverflowError):
        score = math.nan
    if not math.isfinite(score):
        problem = "was cut off" if choice.get("finish_reason") == "length" else "is not a finite score"
        raise ValueError(f"its reply {problem}: {str(content)[:200]!r}")
    return min(1.0, max(0.0, score)), str(verdict.get("rationale") or "")
