"""The scripts that `--model reference` follows on a case.

They get its plan and route, and never its key or corpus.
"""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from pytest_contextbench.models.script import Call, call
from pytest_contextbench.models.scripted import Script
from pytest_contextbench.suites.case import ANSWER_FILE, CORPUS_DIR, AnswerPlace
from pytest_contextbench.tasks.corpus.audit import NOBODY
from pytest_contextbench.tasks.corpus.notation import plan_json
from pytest_contextbench.tasks.corpus.plans import Plan, PlanError, files_of
from pytest_contextbench.tasks.corpus.reference.needs import groups_of
from pytest_contextbench.tasks.corpus.reference.reading import SeenTables, ToolOutputError
from pytest_contextbench.tasks.corpus.reference.route import Route
from pytest_contextbench.tasks.corpus.reference.sizes import HEAD_LINES
from pytest_contextbench.tasks.corpus.solver import solve

Results = Sequence[tuple[Call, str]]

DONE = f"The answer is in {ANSWER_FILE}."
_PROGRAM = Path(__file__).with_name("program.py")


def file_script(plan: Plan, route: Route | None, answer: AnswerPlace = "file") -> Script:
    return partial(_next_step, partial(_with_files, plan, route, answer))


def shell_script(plan: Plan, answer: AnswerPlace = "file") -> Script:
    return partial(_next_step, partial(_with_shell, plan, answer))


def _next_step(
    decide: Callable[[Results], str | Sequence[Call]], messages: Sequence[BaseMessage]
) -> str | Sequence[Call]:
    outputs = {m.tool_call_id: str(m.text) for m in messages if isinstance(m, ToolMessage)}
    results = [
        (Call(made["name"], made["args"]), outputs.get(made["id"] or "", ""))
        for message in messages
        if isinstance(message, AIMessage)
        for made in message.tool_calls
    ]
    try:
        return decide(results)
    except (ToolOutputError, PlanError) as error:
        return f"I cannot follow the plan: {error}."


def _with_files(
    plan: Plan, route: Route | None, answer: AnswerPlace, results: Results
) -> str | Sequence[Call]:
    if route is None:
        raise ToolOutputError("the file tools cannot show the lines that it needs")
    if not results:
        return [call("ls", path=CORPUS_DIR)]
    if results[-1][0].name == "write_file":
        return DONE
    _check_listed(plan, results[0][1])
    tables = SeenTables(route.openings, results[1:])
    outcome, made = solve(plan, tables), 1
    for step in route.steps(groups_of(plan, outcome, tables), tables.seen):
        if (made := made + len(step)) > len(results):
            return [each.call() for each in step]
    found = outcome.answer or NOBODY
    return found if answer == "reply" else [call("write_file", file_path=ANSWER_FILE, content=found)]


def _with_shell(plan: Plan, answer: AnswerPlace, results: Results) -> str | Sequence[Call]:
    if not results:
        return [call("execute", command=f"head -v -n {HEAD_LINES} {CORPUS_DIR}/*.txt")]
    if len(results) > 1:
        # The program's first line of output is the answer.
        return results[-1][1].partition("\n")[0] if answer == "reply" else DONE
    _check_listed(plan, results[0][1])
    arguments = shlex.join([CORPUS_DIR, ANSWER_FILE, json.dumps(plan_json(plan))])
    program = _PROGRAM.read_text(encoding="utf-8")
    return [call("execute", command=f"python3 - {arguments} <<'PROGRAM'\n{program}PROGRAM")]


def _check_listed(plan: Plan, listing: str) -> None:
    for file in files_of(plan):
        if f"{CORPUS_DIR}/{file}" not in listing:
            raise ToolOutputError(f"the listing of {CORPUS_DIR} does not show {file}")
