"""Reads what a model's reply says about itself, whichever provider sent it."""

from __future__ import annotations

from typing import Any, Literal

from langchain_core.messages import AIMessage

from pytest_contextbench.records.trajectory import Usage

Ending = Literal["broken", "refusal", "output_limit"]

_BROKEN = ("error", "insufficient_system_resource")
_REFUSED = ("refusal", "content_filter", "safety", "prohibited_content", "blocklist", "spii")
_CUT_OFF = ("length", "max_tokens", "max_output_tokens")


def ending_of(reply: AIMessage) -> Ending | None:
    """None for an ordinary reply. `broken` is a provider's failure inside an HTTP 200."""
    about = reply.response_metadata
    stated = about.get("finish_reason") or about.get("stop_reason") or about.get("done_reason")
    reason = str((about.get("incomplete_details") or {}).get("reason") or stated or "").lower()
    blocks = [block for block in reply.content if isinstance(block, dict)]
    declined = reply.additional_kwargs.get("refusal") or any(
        block.get("type") == "refusal" for block in blocks
    )
    if reason in _REFUSED or declined or (about.get("prompt_feedback") or {}).get("block_reason"):
        return "refusal"
    # Gemini's client makes an empty message of a reply with no candidates.
    if reason in _BROKEN or (about.get("model_provider") == "google_genai" and not (reason or reply.content)):
        return "broken"
    return "output_limit" if reason in _CUT_OFF else None


def usage_of(reply: AIMessage) -> Usage:
    if (counts := reply.usage_metadata) is None:
        return Usage()
    details: dict[str, Any] = {
        **counts.get("input_token_details", {}),
        **counts.get("output_token_details", {}),
    }

    def detail(kind: str) -> int:
        # OpenAI's service tiers put a prefix on these names.
        return sum(count or 0 for name, count in details.items() if name.endswith(kind))

    return Usage(
        input_tokens=counts["input_tokens"],
        cached_tokens=detail("cache_read"),
        # Anthropic splits its writes by how long they are kept.
        cache_write_tokens=detail("cache_creation") or detail("_input_tokens"),
        output_tokens=counts["output_tokens"],
        reasoning_tokens=detail("reasoning"),
    )


def hour_long_writes(reply: AIMessage) -> int:
    """The cache writes that are kept for an hour, and cost more."""
    details: dict[str, Any] = {
        **(reply.usage_metadata.get("input_token_details", {}) if reply.usage_metadata else {})
    }
    return int(details.get("ephemeral_1h_input_tokens") or 0)
