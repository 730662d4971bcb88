"""The copy of a model that a test may use on an event loop of its own.

A client's connections belong to the loop that opened them, and each async test has a new loop. So the
requests themselves are always made on the loop that runs the attempts.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable
from typing import Any

from langchain_core.language_models import BaseChatModel

from pytest_contextbench.runner.pool import Pool


def lend(model: BaseChatModel, pool: Pool) -> BaseChatModel:
    original: Any = type(model)
    # LangChain's two extension points for a model's async requests.
    generate, stream = original._agenerate, original._astream  # noqa: SLF001
    home = pool.call(_running_loop())

    async def at_home(work: Awaitable[Any]) -> Any:
        async def wait() -> Any:
            return await work

        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(wait(), home))

    # LangChain looks for `run_manager` in the signature.
    async def _agenerate(self: Any, *args: Any, run_manager: Any = None, **kwargs: Any) -> Any:
        return await at_home(generate(self, *args, run_manager=run_manager, **kwargs))

    async def _astream(self: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        chunks = stream(self, *args, **kwargs)
        while (chunk := await at_home(anext(chunks, None))) is not None:
            yield chunk

    members = {"__module__": original.__module__, "_agenerate": _agenerate}
    # A model that has no such method of its own is taken to be one that cannot stream.
    if stream is not BaseChatModel._astream:  # noqa: SLF001
        members["_astream"] = _astream
    lent = model.model_copy()
    # Of the same name, because deepagents picks its prompts and middleware by the model's class.
    lent.__class__ = type(original)(original.__name__, (original,), members)
    return lent


async def _running_loop() -> asyncio.AbstractEventLoop:
    return asyncio.get_running_loop()
