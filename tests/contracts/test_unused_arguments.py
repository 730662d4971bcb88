"""What agent/factory.py relies on: an agent holds its model and backend, and nothing else does."""

import weakref

from deepagents import create_deep_agent
from deepagents.backends import StateBackend

from pytest_contextbench.models.scripted import ScriptedModel


def test_a_copy_of_a_model_shares_its_tags_and_an_agent_keeps_what_it_is_given():
    class Tags(list):
        pass

    model, backend = ScriptedModel(model_name="idle").model_copy(update={"tags": Tags()}), StateBackend()
    held = [weakref.ref(model.tags), weakref.ref(backend)]

    agent = create_deep_agent(model.model_copy(update={"verbose": True}), backend=backend)
    del model, backend

    assert ("files" in agent.channels, [each() is not None for each in held]) == (True, [True, True])
