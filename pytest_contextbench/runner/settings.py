"""What the user asked of a run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pytest_contextbench.records.manifest import JudgeErrors


@dataclass(frozen=True, kw_only=True)
class Settings:
    models: Mapping[str, Mapping[str, Any]]
    """Each model's spec, with its keyword arguments."""
    judge: str | None
    judge_errors: JudgeErrors
    agent: str | None
    toolset: str
    sandbox: str | None
    """MODULE:FACTORY of the user's own sandbox, for the shell toolset."""
    trials: int
    concurrency: int
    max_steps: int
    timeout_s: float
    budget_usd: float | None
    prices: tuple[str, ...]
