"""Classifies the errors of calls to LangSmith, to decide whether to retry."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class UploadError:
    kind: Literal["transient", "rate_limit", "rejected", "unauthorized"]
    """`rejected` gives up on one attempt, and `unauthorized` on all of them."""
    cause: str


def classify(error: BaseException) -> UploadError:
    """The client's own messages are not quoted, as they show part of the key."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        chain.append(earlier)
    replies = (getattr(each, "response", None) for each in chain)
    reply = next((each for each in replies if each is not None), None)
    if reply is None:
        # The exceptions of `requests` are all OSErrors.
        if any(isinstance(each, OSError) for each in chain):
            return UploadError("transient", "no usable reply; check the network and LANGSMITH_ENDPOINT")
        return UploadError("rejected", f"{type(error).__name__}: {error}")
    status = reply.status_code
    if status in (401, 403):
        return UploadError(
            "unauthorized",
            f"HTTP {status}; check LANGSMITH_API_KEY, LANGSMITH_ENDPOINT and LANGSMITH_WORKSPACE_ID",
        )
    cause = f"HTTP {status} {reply.text}"
    if status == 429:
        return UploadError("rate_limit", cause)
    # A 404 is retried, because what was just created can be missing for a moment.
    return UploadError("transient" if status in (404, 408) or status >= 500 else "rejected", cause)
