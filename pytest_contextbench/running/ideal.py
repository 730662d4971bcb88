"""The ideal trajectory that a Python eval states: its size, and its replay by the reference model."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from langchain_core.messages import BaseMessage

from pytest_contextbench.errors import UserError
from pytest_contextbench.running.api import Call, IdealStep
from pytest_contextbench.suites.case import Ideal


class StatedIdeal:
    def __init__(self, steps: Sequence[IdealStep], seconds: float | None) -> None:
        self._left = deque([step] if isinstance(step, Call) else step for step in steps)
        calls = [made for step in self._left if not isinstance(step, str) for made in _listed(step)]
        if isinstance(steps, str) or not steps or not all(isinstance(made, Call) for made in calls):
            raise UserError(
                "ideal must be a list of steps, each a call(...), a list of them, or a closing text"
            )
        self.size = Ideal(steps=len(steps), tool_calls=len(calls), stated_seconds=seconds, source="stated")

    def __call__(self, messages: Sequence[BaseMessage]) -> str | Sequence[Call]:
        if not self._left:
            raise UserError(
                "the agent took more steps than the ideal states; end each turn and subagent with text"
            )
        return self._left.popleft()

    def check_used_up(self) -> None:
        if self._left:
            raise UserError(f"the agent finished with {len(self._left)} of the ideal's steps unused")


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
