"""What a run has paid for, call by call, including work that no attempt's record holds."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel, ValidationError

from pytest_contextbench.records.trajectory import Usage

SPEND = "spend.jsonl"


class Charge(BaseModel, frozen=True):
    model: str
    """The model under test."""
    called: str
    """The model that was paid: that one, a subagent's, or the judge."""
    usage: Usage


def read_charges(run: Path) -> list[Charge]:
    charges = []
    for line in (run / SPEND).read_bytes().splitlines() if (run / SPEND).exists() else ():
        try:
            charges.append(Charge.model_validate_json(line))
        except ValidationError:
            continue  # Torn by a crash.
    return charges
