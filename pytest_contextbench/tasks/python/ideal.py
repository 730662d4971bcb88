"""The ideal trajectory that a Python eval states: its size, and its replay by the reference model."""

from __future__ import annotations

import math
import warnings
from collections import deque
from collections.abc import Sequence

from langchain_core.messages import BaseMessage, HumanMessage

from pytest_contextbench.errors import UserError
from pytest_contextbench.models.script import Call
from pytest_contextbench.records.trajectory import Turn, all_calls
from pytest_contextbench.suites.case import Ideal
from pytest_contextbench.tasks.python.api import IdealStep

_Steps = deque[str | Sequence[Call]]


class StatedIdeal:
    def __init__(self, steps: Sequence[IdealStep], seconds: float | None) -> None:
        listed = steps if isinstance(steps, list | tuple) else ()
        self._left: _Steps = deque([step] if isinstance(step, Call) else step for step in listed)
        calls = [made for step in self._left if not isinstance(step, str) for made in _listed(step)]
        if not listed or not all(isinstance(made, Call) for made in calls):
            raise UserError(
                "ideal must be a list of steps, each a call(...), a list of them, or a closing text"
            )
        if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
            raise UserError(f"ideal_seconds must be a number above 0, not {seconds!r}")
        self.size = Ideal(steps=len(steps), tool_calls=len(calls), stated_seconds=seconds, source="stated")
        self._branches: list[tuple[object, _Steps]] = []
        """The steps of subagents that run side by side, and so ask in no fixed order, by their task."""

    def __call__(self, messages: Sequence[BaseMessage]) -> str | Sequence[Call]:
        asked = [message.text for message in messages if isinstance(message, HumanMessage)]
        steps = next((left for task, left in self._branches if left and task in asked), self._left)
        if not steps:
            raise UserError(
                "the agent took more steps than the ideal states; end each turn and subagent with text"
            )
        step = steps.popleft()
        tasks = [] if isinstance(step, str) else [made for made in step if made.name == "task"]
        if len(tasks) > 1:
            self._branches += [(made.args.get("description"), _up_to_text(steps)) for made in tasks]
        return step

    def check_used_up(self) -> None:
        if unused := len(self._left) + sum(len(left) for _, left in self._branches):
            raise UserError(f"the agent finished with {unused} of the ideal's steps unused")


def warn_of_failed_calls(name: str, turns: Sequence[Turn]) -> None:
    """The closing text is replayed whatever the tools said, so a pass alone would hide a mistyped call.

    Only a warning, as an ideal may show how to recover. A call that waited for approval may be refused.
    """
    for made in all_calls(step for turn in turns if not turn.interrupts for step in turn.steps):
        if made.is_error:
            warnings.warn(f"{name}: the ideal's call of {made.name} failed: {made.result}", stacklevel=1)


def total_ideal(parts: Sequence[Ideal | None]) -> Ideal | None:
    """The ideal of a test that ran the agent several times, if each run states one."""
    stated = [part for part in parts if part is not None]
    if not stated or len(stated) < len(parts):
        return None
    return Ideal(
        steps=sum(part.steps for part in stated),
        tool_calls=sum(part.tool_calls or 0 for part in stated),
        stated_seconds=sum(part.seconds for part in stated),
        source="stated",
    )


def _listed(step: object) -> list[object]:
    return list(step) if isinstance(step, list | tuple) and step else [step]


def _up_to_text(steps: _Steps) -> _Steps:
    taken: _Steps = deque()
    while steps and not (taken and isinstance(taken[-1], str)):
        taken.append(steps.popleft())
    return taken
