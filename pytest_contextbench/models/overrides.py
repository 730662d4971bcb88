"""Changes how one chat model object behaves, which LangChain has no public way to do.

A wrapper such as `with_retry` is no longer a BaseChatModel, and deepagents picks its prompts and
middleware by the model's class. tests/contracts/test_model_overrides.py checks what this relies on.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from langchain_core.language_models import BaseChatModel


def override_methods(model: BaseChatModel, **methods: Callable[..., Any]) -> None:
    """Move `model` to a subclass that has these methods, and the name and module of its own class."""
    original: Any = type(model)
    model.__class__ = type(original)(
        original.__name__, (original,), {"__module__": original.__module__} | methods
    )


def pinned_to_loop(model: BaseChatModel, loop: asyncio.AbstractEventLoop) -> BaseChatModel:
    """A copy that can be awaited on any event loop, and makes its requests on `loop`.

    A client's connections belong to the loop that opened them, and each async test has a new loop.
    """
    original: Any = type(model)
    # LangChain's two extension points for a model's async requests.
    generate, stream = original._agenerate, original._astream  # noqa: SLF001

    async def on_loop(work: Awaitable[Any]) -> Any:
        async def wait() -> Any:
            return await work

        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(wait(), loop))

    # LangChain looks for `run_manager` in the signature.
    async def _agenerate(self: Any, *args: Any, run_manager: Any = None, **kwargs: Any) -> Any:
        return await on_loop(generate(self, *args, run_manager=run_manager, **kwargs))

    async def _astream(self: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        chunks = stream(self, *args, **kwargs)
        while (chunk := await on_loop(anext(chunks, None))) is not None:
            yield chunk

    # LangChain takes any override of `_astream` to mean that the model can stream.
    streaming = {} if stream is BaseChatModel._astream else {"_astream": _astream}  # noqa: SLF001
    pinned = model.model_copy()
    override_methods(pinned, _agenerate=_agenerate, **streaming)
    return pinned
