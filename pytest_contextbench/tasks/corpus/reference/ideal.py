"""The size of the reference model's trajectory, measured without running an agent.

What it asks of a file depends only on the fields that it needs. So the real tools are called once for
each file and set of fields, however many questions there are.
"""

from __future__ import annotations

import json

import langsmith
from deepagents.middleware.filesystem import FilesystemMiddleware
from langchain.tools import ToolRuntime

from pytest_contextbench.models.script import Call
from pytest_contextbench.suites.case import CORPUS_DIR, Ideal
from pytest_contextbench.suites.corpus import Corpus
from pytest_contextbench.tasks.corpus.plans import Plan
from pytest_contextbench.tasks.corpus.reference.reading import FileReading, StuckError
from pytest_contextbench.tasks.corpus.reference.script import fields_by_file
from pytest_contextbench.workspace.files import Workspace

# A look at the head of every file, one program that writes the answer, and the closing message.
_SHELL = Ideal(steps=3, tool_calls=2, source="measured")


class Ideals:
    def __init__(self, corpus: Corpus, *, shell: bool) -> None:
        self._shell = shell
        self._tools = {t.name: t for t in FilesystemMiddleware(backend=Workspace({}, corpus.files)).tools}
        self._results: dict[str, str] = {}
        self._rounds: dict[tuple[str, tuple[str, ...]], list[int] | None] = {}

    def measure(self, plan: Plan) -> Ideal | None:
        """None if the reference model cannot read the files."""
        if self._shell:
            return _SHELL
        needs = fields_by_file(plan).items()
        self._rounds.update((need, self._read(*need)) for need in needs if need not in self._rounds)
        files = [rounds for need in needs if (rounds := self._rounds[need])]
        if len(files) < len(needs):
            return None
        # Around the reading stand the listing, the writing of the answer, and the closing message.
        return Ideal(steps=max(map(len, files)) + 3, tool_calls=sum(map(sum, files)) + 2, source="measured")

    def _read(self, file: str, fields: tuple[str, ...]) -> list[int] | None:
        """The number of calls in each step."""
        results: list[tuple[Call, str]] = []
        rounds = []
        try:
            while calls := FileReading(f"{CORPUS_DIR}/{file}", fields, results).next_calls():
                results += [(made, self._result(made)) for made in calls]
                rounds.append(len(calls))
        except StuckError:
            return None
        return rounds

    def _result(self, made: Call) -> str:
        key = json.dumps([made.name, made.args])
        if key not in self._results:
            runtime: ToolRuntime = ToolRuntime(
                state={}, context=None, config={}, stream_writer=print, tool_call_id="ideal", store=None
            )
            with langsmith.tracing_context(enabled=False):
                self._results[key] = self._tools[made.name].invoke({**made.args, "runtime": runtime}).text
        return self._results[key]
