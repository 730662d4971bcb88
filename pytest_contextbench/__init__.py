"""Evaluate Deep Agents with pytest. The names in `__all__` are the whole public Python API."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_contextbench.models.script import call
    from pytest_contextbench.tasks.python.api import Run, Verdict
    from pytest_contextbench.tasks.python.matching import last_line, mentions, numbers_in
    from pytest_contextbench.tasks.python.stand_ins import stand_ins

__all__ = ["Run", "Verdict", "call", "last_line", "mentions", "numbers_in", "stand_ins"]


def __getattr__(name: str) -> object:
    # pytest imports this package in every project that has it installed, so nothing loads until asked for.
    if name in __all__:
        modules = {"call": "models.script", "stand_ins": "tasks.python.stand_ins"}
        modules |= dict.fromkeys(("last_line", "mentions", "numbers_in"), "tasks.python.matching")
        return getattr(import_module(f"{__name__}.{modules.get(name, 'tasks.python.api')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
