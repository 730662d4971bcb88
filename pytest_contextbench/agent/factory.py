"""Builds a variant's agent: a plain Deep Agent, or the user's own."""

from __future__ import annotations

import asyncio
import copy
import hashlib
import importlib
import inspect
import warnings
import weakref
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

from deepagents import create_deep_agent
from deepagents.backends.protocol import BackendProtocol
from langchain_core.language_models import BaseChatModel
from langgraph.pregel import Pregel

from pytest_contextbench.agent.holdings import holdings
from pytest_contextbench.agent.isolation import isolate
from pytest_contextbench.agent.variant import Variant
from pytest_contextbench.errors import CannotRunError, UserError, with_traceback
from pytest_contextbench.importing import import_factory

Agent = Pregel[Any, Any, Any, Any]
_Given = Callable[[], object]
"""A weak reference to what the factory was given."""
_START_LIMIT_S = 300


class AgentFactory:
    def __init__(self, variant: Variant) -> None:
        spec = variant.agent
        setting = "--eval-agent" if variant.name == variant.model_spec else f"{variant.name}'s agent"
        self._label = f"{setting} {spec or 'create_deep_agent'}"
        self._factory = import_factory(spec, setting) if spec else create_deep_agent
        self._options = dict(variant.agent_kwargs)
        if variant.system_prompt is not None:
            self._options["system_prompt"] = variant.system_prompt
        if missing := self._not_taken(self._options):
            raise UserError(f"{self._label} does not take {missing}, which the variant gives")
        self.digest: str | None = None
        """Of the factory's module, so that a run is not resumed across a change of prompt."""
        if spec and (file := importlib.import_module(spec.partition(":")[0]).__file__):
            self.digest = hashlib.sha256(Path(file).read_bytes().replace(b"\r\n", b"\n")).hexdigest()

    @asynccontextmanager
    async def open(
        self, model: BaseChatModel, backend: BackendProtocol, **extras: Any
    ) -> AsyncIterator[Agent]:
        """`extras` are what one task adds to the variant's own options: tools, memory and so on."""
        async with await asyncio.to_thread(self.call, model, backend, **extras) as agent:
            yield agent

    def call(
        self, model: BaseChatModel, backend: BackendProtocol, **extras: Any
    ) -> AbstractAsyncContextManager[Agent]:
        """`open`, for a thread with no event loop: a plain factory may start one of its own."""
        if missing := self._not_taken(extras):
            raise CannotRunError(
                f"this eval needs {missing}, which {self._label} does not take as an argument"
            )
        options = copy.deepcopy(self._options)
        options |= {name: _joined(options.get(name), extra) for name, extra in extras.items()}
        # An agent that ignores its model or its backend would get a score that is not the model's. So the
        # factory gets copies, which are freed as it returns unless the agent holds them.
        # tests/contracts/test_unused_arguments.py checks what this relies on.
        copies: dict[str, Any] = {
            "model": model.model_copy(update={"tags": _Tags(model.tags or ())}),
            "backend": copy.copy(backend),
        }
        given = weakref.ref(copies["model"].tags), weakref.ref(copies["backend"])
        with self._reporting_errors():
            return self._opened(self._factory(**copies, **options), *given)

    @asynccontextmanager
    async def _opened(self, made: Any, tags: _Given, backend: _Given) -> AsyncIterator[Agent]:
        stack = AsyncExitStack()
        try:
            with self._reporting_errors():
                async with asyncio.timeout(_START_LIMIT_S):
                    made = await made if inspect.isawaitable(made) else made
                    if stays_open := isinstance(made, AbstractAsyncContextManager):
                        made = await stack.enter_async_context(made)
            agent = checked_agent(made, f"{self._label} returned")
            held = await asyncio.to_thread(holdings, agent)
            # A context manager keeps its arguments alive, used or not, so its agent is searched for them.
            used = [getattr(each, "tags", each) for each in held] if stays_open else [tags(), backend()]
            cure = "pass it on, as in create_deep_agent(model, backend=backend)"
            if not _is_among(tags, used):
                raise UserError(
                    f"{self._label} does not use its model, so --model would have no effect; {cure}"
                )
            if not _is_among(backend, used) and "files" in agent.channels:
                raise UserError(f"{self._label} does not use its backend, so it would find no files; {cure}")
            await asyncio.to_thread(isolate, held, self._label)
            yield agent
        finally:
            # What ended the run is kept from the factory, whose task groups would wrap it or swallow it.
            try:
                await stack.aclose()
            except Exception as error:
                warnings.warn(with_traceback(f"as it closed, {self._label} raised", error), stacklevel=1)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, TimeoutError) and not error.args:
                raise UserError(f"{self._label} timed out; it may take {_START_LIMIT_S} s to start") from None
            if isinstance(error, TypeError) and (missing := self._not_taken({"model", "backend"})):
                raise UserError(
                    f"{self._label} does not take {missing}; define it as build(model, backend), "
                    "and pass both on to create_deep_agent"
                ) from None
            raise UserError(with_traceback(f"{self._label} raised", error)) from None

    def _not_taken(self, names: Iterable[str]) -> str:
        parameters = inspect.signature(self._factory).parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        return "" if takes_any else ", ".join(sorted(set(names) - parameters.keys()))


class _Tags(list[str]):
    """Unlike a list it takes a weak reference, and any copy that a factory makes of its model shares it."""


def _is_among(given: _Given, used: list[object]) -> bool:
    return given() is not None and any(each is given() for each in used)


def _joined(own: Any, added: Any) -> Any:
    """An eval's option adds to the variant's, or two variants would be the same agent on that eval."""
    if isinstance(own, str) and isinstance(added, str):
        return f"{own}\n\n{added}"
    if isinstance(own, list):
        return [*own, *added]
    return {**own, **added} if isinstance(own, dict) else added


def checked_agent(agent: object, origin: str) -> Agent:
    if not isinstance(agent, Pregel):
        raise UserError(f"{origin} {type(agent).__name__}, not a Deep Agent or a compiled LangGraph graph")
    if "messages" not in agent.channels:
        raise UserError(f"{origin} a graph with no `messages` in its state, so it cannot be given a prompt")
    return agent
