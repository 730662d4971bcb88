"""Tells the agent's work from the model calls that an eval makes in order to check it."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_contextbench.agent.recorder import RecordedTurn
from pytest_contextbench.records.trajectory import Turn


def agents_turns(turns: Sequence[RecordedTurn], model_spec: str) -> list[RecordedTurn]:
    """The turns of `run_agent` and of the model under test, or all of them if there are no such turns."""
    under_test = [
        each
        for each in turns
        if each.origin == "run_turn" or any(step.model == model_spec for step in each.turn.steps)
    ]
    return under_test or list(turns)


def answering_turns(turns: Sequence[RecordedTurn]) -> list[Turn]:
    """Those that hold the eval's question and answer. Beside an agent, a bare model call only checks it."""
    by_origin = (
        [each.turn for each in turns if each.origin == origin] for origin in ("run_turn", "graph", "model")
    )
    return next(filter(None, by_origin), [])
