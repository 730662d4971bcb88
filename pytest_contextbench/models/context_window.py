"""Gives a model a smaller context window, so that an eval can reach compaction cheaply."""

from __future__ import annotations

from typing import Any

from langchain_core.language_models import BaseChatModel

from pytest_contextbench.errors import CannotRunError, UserError


def with_window(model: BaseChatModel, tokens: int) -> BaseChatModel:
    if not isinstance(tokens, int) or tokens <= 0:
        raise UserError(f"run_agent's max_input_tokens must be a whole number above 0, not {tokens!r}")
    update: dict[str, Any] = {"profile": {**(model.profile or {}), "max_input_tokens": tokens}}
    # deepagents takes the output limit off the window, and Claude's default alone would leave nothing.
    # Among `model_kwargs` the limit still reaches the provider, and every model gets the same room.
    for name in ("max_tokens", "max_completion_tokens", "max_output_tokens"):
        if isinstance(limit := getattr(model, name, None), int):
            if name == "max_output_tokens" or not isinstance(getattr(model, "model_kwargs", None), dict):
                raise CannotRunError(f"this eval shrinks the context window, which the model's {name} fills")
            update |= {name: None, "model_kwargs": {name: limit, **model.model_kwargs}}  # type: ignore[attr-defined]
    return model.model_copy(update=update)
