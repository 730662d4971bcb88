"""What agent/current.py relies on in LangChain and in Python's threads."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Thread

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableLambda

from pytest_contextbench.agent.current import recording, recording_everything, threads_inherit_attempt

ECHO = RunnableLambda(lambda value: value)


class Seen(BaseCallbackHandler):
    def __init__(self):
        self.inputs = []

    def on_chain_start(self, serialized, inputs, **kwargs):
        self.inputs.append(inputs)


def test_langchain_adds_the_current_recorder_to_each_run_once():
    with recording(seen := Seen()):
        ECHO.invoke("implicit")
        ECHO.invoke("explicit", {"callbacks": [seen]})
    ECHO.invoke("after")

    assert seen.inputs == ["implicit", "explicit"]


def test_threads_and_a_shared_pool_work_for_whoever_gave_them_the_work():
    first, second, start = Seen(), Seen(), Thread.start
    with threads_inherit_attempt(), ThreadPoolExecutor(1) as shared:
        with recording(first):
            shared.submit(ECHO.invoke, "first").result()
        with recording(second):
            shared.submit(ECHO.invoke, "second").result()
            (thread := Thread(target=ECHO.invoke, args=["thread"])).start()
            thread.join()
        shared.submit(ECHO.invoke, "nobody").result()

    assert (first.inputs, second.inputs, Thread.start) == (["first"], ["second", "thread"], start)


def test_an_attempt_that_runs_alone_reaches_an_older_event_loop():
    with asyncio.Runner() as older:
        older.run(asyncio.sleep(0))
        with recording_everything(seen := Seen()):
            older.run(ECHO.ainvoke("late"))

    assert seen.inputs == ["late"]
