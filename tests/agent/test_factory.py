import re

import pytest

from pytest_contextbench.agent.factory import AgentFactory
from pytest_contextbench.agent.variant import Variant
from pytest_contextbench.errors import UserError
from pytest_contextbench.models.scripted import ScriptedModel
from pytest_contextbench.workspace.current_backend import CurrentBackend

MODULE = """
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
async def later(model, backend): pass
built = no_messages(None, None)
"""


@pytest.fixture(autouse=True)
def _modules(pytester):
    pytester.makepyfile(factories=MODULE, exits="raise SystemExit(2)", unparsable="def (")
    pytester.syspathinsert()


def build(spec):
    return AgentFactory(Variant(name="idle", model_spec="idle", agent=spec)).build(
        ScriptedModel(model_name="idle"), CurrentBackend()
    )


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
        ("factories:later", "is async"),
        ("factories:no_arguments", "unexpected keyword argument 'model'"),
        ("factories:uncompiled", "returned StateGraph, not a Deep Agent or a compiled"),
        ("factories:no_messages", "no `messages` in its state"),
        ("factories:no_model", "does not use its model"),
        ("factories:no_backend", "does not use its backend"),
    ],
)
def test_a_factory_that_cannot_work_is_refused_with_the_cause(spec, cause):
    with pytest.raises(UserError, match=f"--eval-agent {re.escape(spec)}.*{cause}"):
        build(spec)


def test_the_model_may_be_copied_and_the_backend_wrapped():
    assert "tools" in build("factories:wrapped").nodes
