"""What a run has paid for, call by call, including work that no attempt's record holds."""

from __future__ import annotations

import math
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel

from pytest_contextbench.records.json_lines import read_lines
from pytest_contextbench.records.replies import read_replies
from pytest_contextbench.records.saved_run import SavedRun
from pytest_contextbench.records.trajectory import Usage

SPEND = "spend.jsonl"


class Charge(BaseModel, frozen=True):
    model: str
    """The model under test."""
    called: str
    """The model that was paid: that one, a subagent's, or the judge."""
    usage: Usage


def read_charges(run: Path) -> list[Charge]:
    return read_lines(run / SPEND, Charge)


def lost_charges(run: SavedRun) -> list[Charge]:
    """What the run's records and replies show it to have paid beyond its charges, as when those were deleted."""
    lost: defaultdict[str, float] = defaultdict(float)
    for key in run.manifest.planned:
        replies = sum(r.usage.cost_usd or 0.0 for r in read_replies(run.path, key) if not r.reused)
        lost[key.model] += max(replies, (run.attempts[key].paid_usd or 0.0) if key in run.attempts else 0.0)
    for charge in read_charges(run.path):
        # One that had no price may have got one in the records since, so there is no telling what is lost.
        lost[charge.model] -= math.inf if charge.usage.cost_usd is None else charge.usage.cost_usd
    return [Charge(model=m, called=m, usage=Usage(cost_usd=usd)) for m, usd in lost.items() if usd > 1e-6]


def dollars(cost: float | None) -> str:
    """Only what is known to be free reads as $0."""
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"
