"""Triggers lazy imports and first-use caches in advance, so that they do not add to the first latencies."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module

import anyio
import langsmith
from deepagents import create_deep_agent
from langchain_core.language_models import BaseChatModel

from pytest_contextbench.models.scripted import ScriptedModel

# By the package of a chat model's class: what its client loads on the first request, and the classes of its
# replies, whose schemas it builds on the first answer.
_OPENAI = (
    "openai.resources.responses.responses",
    "openai.resources.chat.completions",
    "openai.types.responses:Response",
    "openai.types.responses:ResponseFunctionToolCall",
    "openai.types.responses:ResponseOutputMessage",
    "openai.types.chat:ChatCompletion",
)
_ANTHROPIC = ("anthropic.resources.messages", "anthropic.types:Message")
_LOADED_LATE = (("langchain_openai", _OPENAI), ("langchain_anthropic", _ANTHROPIC))


async def warm_up(models: Iterable[BaseChatModel]) -> None:
    """It makes no request."""
    packages = {kind.__module__.partition(".")[0] for model in models for kind in type(model).__mro__}
    for name in (name for package, names in _LOADED_LATE if package in packages for name in names):
        module, _, reply = name.partition(":")
        loaded = import_module(module)
        if reply:
            getattr(loaded, reply).model_rebuild()
    await anyio.sleep(0)  # Loads the backend that every HTTP client uses.
    agent = create_deep_agent(ScriptedModel(model_name="idle"))
    with langsmith.tracing_context(enabled=False):
        await agent.ainvoke({"messages": [{"role": "user", "content": ""}]})
