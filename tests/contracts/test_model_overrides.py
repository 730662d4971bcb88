"""What models/overrides.py relies on in LangChain and deepagents."""

import asyncio
from contextlib import closing

from deepagents import create_deep_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_openai import ChatOpenAI

from pytest_contextbench.models.overrides import override_methods, pinned_to_loop
from pytest_contextbench.runner.event_loop import BackgroundLoop
from tests.doubles.provider import play


def test_an_agent_calls_the_override_and_sends_what_it_would_without(provider):
    provider.agent, calls = play(), []
    plain, overridden = ChatOpenAI(model="gpt-5.6-luna"), ChatOpenAI(model="gpt-5.6-luna")

    def invoke(self, *args, **kwargs):
        calls.append(self)
        return ChatOpenAI.invoke(self, *args, **kwargs)

    override_methods(overridden, invoke=invoke)
    for model in (plain, overridden.model_copy()):
        create_deep_agent(model).invoke({"messages": "hi"})

    assert (len(calls), provider.requests[0].body) == (1, provider.requests[1].body)


def test_async_requests_and_streams_go_through_the_two_extension_points():
    loops = []

    def replies():
        while True:
            yield "one two"

    class Watched(GenericFakeChatModel):
        async def _agenerate(self, *args, **kwargs):
            loops.append(asyncio.get_running_loop())
            return await super()._agenerate(*args, **kwargs)

        async def _astream(self, *args, **kwargs):
            loops.append(asyncio.get_running_loop())
            async for chunk in super()._astream(*args, **kwargs):
                yield chunk

    async def use(model):
        return (await model.ainvoke("hi")).text, "".join([chunk.text async for chunk in model.astream("hi")])

    with closing(BackgroundLoop()) as background:
        texts = asyncio.run(use(pinned_to_loop(Watched(messages=replies()), background.loop)))

    assert (texts, loops) == (("one two", "one two"), [background.loop] * 2)
