"""Builds the agent under test: a plain Deep Agent, or the user's own."""

from __future__ import annotations

import copy
import hashlib
import importlib
import inspect
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from deepagents import create_deep_agent
from deepagents.backends.protocol import BackendProtocol
from langchain_core.language_models import BaseChatModel
from langgraph.pregel import Pregel

from pytest_contextbench.errors import UserError
from pytest_contextbench.models.scripted import CannotRunError

Agent = Pregel[Any, Any, Any, Any]


def import_factory(spec: str, flag: str) -> Callable[..., Any]:
    """The function that `MODULE:FACTORY` names."""
    module_name, _, name = spec.partition(":")
    if not name or not all(part.isidentifier() for part in module_name.split(".")):
        raise UserError(f"{flag} {spec}: write it as MODULE:FACTORY, such as my_app.agent:build")
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        raise UserError(
            f"{flag} {spec}: cannot import {module_name}: {type(error).__name__}: {error}"
        ) from None
    factory = getattr(module, name, None)
    if isinstance(factory, Pregel):
        raise UserError(f"{flag} {spec}: {name} is already built; name a function that builds it")
    if inspect.iscoroutinefunction(factory):
        raise UserError(f"{flag} {spec}: {name} is async; name a plain function")
    if not callable(factory):
        raise UserError(f"{flag} {spec}: {module_name} has no function named {name}")
    return factory  # type: ignore[no-any-return]


class AgentFactory:
    def __init__(self, spec: str | None) -> None:
        self._label = f"--eval-agent {spec}" if spec else "create_deep_agent"
        self._factory = import_factory(spec, "--eval-agent") if spec else create_deep_agent
        self.digest: str | None = None
        """Of the factory's module, so that a run is not resumed across a change of prompt."""
        if spec and (file := importlib.import_module(spec.partition(":")[0]).__file__):
            self.digest = hashlib.sha256(Path(file).read_bytes().replace(b"\r\n", b"\n")).hexdigest()

    def build(self, model: BaseChatModel, backend: BackendProtocol, **extras: Any) -> Agent:
        """`extras` are what one eval adds: tools, memory and so on."""
        parameters = inspect.signature(self._factory).parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        if not takes_any and (missing := sorted(extras.keys() - parameters.keys())):
            raise CannotRunError(f"this eval needs {', '.join(missing)}, which {self._label} does not take")
        # An agent that ignores either would get a score that is not the model's. These copies work as the
        # originals do, and outlive the call only if the agent holds them.
        lent: dict[str, Any] = {
            "model": model.model_copy(update={"tags": _Tags(model.tags or ())}),
            "backend": copy.copy(backend),
        }
        held_model, held_backend = weakref.ref(lent["model"].tags), weakref.ref(lent["backend"])
        try:
            built = self._factory(**lent, **extras)
        except (Exception, SystemExit) as error:
            raise UserError(f"{self._label} raised {type(error).__name__}: {error}") from error
        lent.clear()
        agent = checked_agent(built, f"{self._label} returned")
        cure = "pass it on, as in create_deep_agent(model, backend=backend)"
        if held_model() is None:
            raise UserError(f"{self._label} does not use its model, so --model would have no effect; {cure}")
        if held_backend() is None and "files" in agent.channels:
            raise UserError(f"{self._label} does not use its backend, so it would find no files; {cure}")
        return agent


class _Tags(list[str]):
    """Takes a weak reference, and is shared by any copy that a factory makes of its model."""


def checked_agent(agent: object, origin: str) -> Agent:
    if not isinstance(agent, Pregel):
        raise UserError(f"{origin} {type(agent).__name__}, not a Deep Agent or a compiled LangGraph graph")
    if "messages" not in agent.channels:
        raise UserError(f"{origin} a graph with no `messages` in its state, so it cannot be given a prompt")
    return agent
