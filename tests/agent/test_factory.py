import asyncio
import re
import sys

import pytest

from pytest_contextbench.agent.factory import AgentFactory
from pytest_contextbench.agent.variant import Variant
from pytest_contextbench.errors import UserError
from pytest_contextbench.models.scripted import ScriptedModel
from pytest_contextbench.runner.evaluate import evaluate
from pytest_contextbench.runner.settings import Settings
from pytest_contextbench.workspace.current_backend import CurrentBackend
from tests.core import python_task, variant

MODULE = """
import asyncio
from contextlib import asynccontextmanager
from typing import TypedDict

from deepagents import create_deep_agent
from deepagents.backends import CompositeBackend, StateBackend
from langgraph.graph import StateGraph

class Counting(TypedDict):
    count: int

def uncompiled(model, backend): return StateGraph(Counting).add_node("a", lambda s: s).set_entry_point("a")
def no_messages(model, backend): return uncompiled(model, backend).compile()
def no_arguments(): pass
def no_backend(model, backend): return create_deep_agent(model)
def no_model(model, backend): return create_deep_agent(type(model)(model_name="x"), backend=backend)
def wrapped(model, backend):
    model = model.model_copy(update={"verbose": True})
    return create_deep_agent(model, backend=CompositeBackend(backend, {"/scratch/": StateBackend()}))
async def later(model, backend): return wrapped(model, backend)
async def later_no_model(model, backend): return no_model(model, backend)
def own_loop(model, backend): return asyncio.run(later(model, backend))
def raises(model, backend): return {}["CRM_URL"]

events = []
def held_open(build):
    @asynccontextmanager
    async def factory(model, backend):
        events.append(("open", asyncio.current_task()))
        yield build(model, backend)
        events.append(("close", asyncio.current_task()))
    return factory
held, held_no_model, held_no_backend, held_raises = map(held_open, (wrapped, no_model, no_backend, raises))
built = no_messages(None, None)
"""


@pytest.fixture(autouse=True)
def _modules(tmp_path, monkeypatch):
    for name, source in {"factories": MODULE, "exits": "raise SystemExit(2)", "unparsable": "def ("}.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("factories", None)


def build(spec):
    async def opened():
        factory = AgentFactory(Variant(name="idle", model_spec="idle", agent=spec))
        async with factory.open(ScriptedModel(model_name="idle"), CurrentBackend()) as agent:
            return agent

    return asyncio.run(opened())


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("factories", "write it as MODULE:FACTORY"),
        ("src/factories.py:build", "write it as MODULE:FACTORY"),
        ("absent:build", "cannot import absent: ModuleNotFoundError"),
        ("exits:build", "cannot import exits: SystemExit"),
        ("unparsable:build", "cannot import unparsable: SyntaxError"),
        ("factories:biuld", "has no function named biuld"),
        ("factories:built", "is already built"),
        ("factories:later_no_model", "does not use its model"),
        ("factories:held_no_model", "does not use its model"),
        ("factories:held_no_backend", "does not use its backend"),
        ("factories:held_raises", r"(?s:raised KeyError.*factories.py.*in raises)"),
        ("factories:no_arguments", "does not take backend, model; define it as"),
        ("factories:uncompiled", "returned StateGraph, not a Deep Agent or a compiled"),
        ("factories:no_messages", "no `messages` in its state"),
        ("factories:no_model", "does not use its model"),
        ("factories:no_backend", "does not use its backend"),
    ],
)
def test_a_factory_that_cannot_work_is_refused_with_the_cause(spec, cause):
    with pytest.raises(UserError, match=f"--eval-agent {re.escape(spec)}.*{cause}"):
        build(spec)


@pytest.mark.parametrize("name", ["wrapped", "later", "own_loop", "held"])
def test_the_model_may_be_copied_and_the_backend_wrapped_by_any_kind_of_factory(name):
    assert "tools" in build(f"factories:{name}").nodes


def test_a_context_manager_stays_open_for_the_run_and_is_closed_by_the_task_that_opened_it(tmp_path):
    from factories import events

    def sees_it_open(run_agent):
        run_agent("Hi")
        assert [what for what, _ in events] == ["open"]

    who = variant("idle", agent="factories:held")
    run = evaluate([python_task(sees_it_open)], [who], tmp_path / "run", Settings(trials=2))

    assert [each.status for each in run.attempts.values()] == ["passed"] * 2
    assert events == [("open", events[0][1]), ("close", events[0][1])]
