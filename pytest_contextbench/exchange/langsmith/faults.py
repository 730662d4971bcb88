"""What a failed call to LangSmith means for the next one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Fault:
    kind: Literal["passing", "rate_limit", "refused", "locked_out"]
    """`refused` concerns one attempt; `locked_out` all of them."""
    cause: str


def fault_of(error: BaseException) -> Fault:
    """The client's own messages are not quoted, as they show part of the key."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        chain.append(earlier)
    replies = (getattr(each, "response", None) for each in chain)
    reply = next((each for each in replies if each is not None), None)
    if reply is None:
        # The exceptions of `requests` are all OSErrors.
        if any(isinstance(each, OSError) for each in chain):
            return Fault("passing", "no usable reply; check the network and LANGSMITH_ENDPOINT")
        return Fault("refused", f"{type(error).__name__}: {error}")
    status = reply.status_code
    if status in (401, 403):
        return Fault(
            "locked_out",
            f"HTTP {status}; check LANGSMITH_API_KEY, LANGSMITH_ENDPOINT and LANGSMITH_WORKSPACE_ID",
        )
    cause = f"HTTP {status} {reply.text}"
    if status == 429:
        return Fault("rate_limit", cause)
    # What was only just created can be missing for a moment.
    return Fault("passing" if status in (404, 408) or status >= 500 else "refused", cause)
