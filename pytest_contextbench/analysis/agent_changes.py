"""What changed in the system prompt and the tools between two results."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.metrics import CaseKey, by_case
from pytest_contextbench.analysis.prompts import Part, Versions
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.trajectory import Trajectory


@dataclass(frozen=True, kw_only=True)
class AgentChange:
    """One pair of attempts that shows a change. A trajectory is None if it was not kept."""

    base: Trajectory | None
    new: Trajectory | None
    case: CaseKey
    changed: int
    """The cases with any change, which may be another than this one."""
    compared: int


def agent_change(
    part: Part, base: ModelResults, new: ModelResults, *, dates_count: bool = False
) -> AgentChange | None:
    """None if nothing is known to differ."""
    versions = Versions(part, [*base.runs, *new.runs])
    pairs = _pairs(part, base, new)
    changed = [
        (a, b)
        for a, b in pairs
        if (part.digest(a) != part.digest(b) if dates_count else versions.count((a, b)) > 1)
    ]
    if not changed:
        return None
    # A task's own additions could hide the change to the variant's agent.
    before, after = min(changed, key=lambda pair: any(map(part.set_by_task, pair)))
    return AgentChange(
        base=base.trajectory(before),
        new=new.trajectory(after),
        case=CaseKey(after.suite, after.case_id),
        changed=len(changed),
        compared=len(pairs),
    )


def _pairs(part: Part, base: ModelResults, new: ModelResults) -> list[tuple[Attempt, Attempt]]:
    """One pair for each shared case. With none shared, only the variants' own agents can be compared."""
    before, after = (by_case(filter(part.digest, results.attempts)) for results in (base, new))
    if shared := [(before[key][0], after[key][0]) for key in before if key in after]:
        return shared
    ours, theirs = ([a for a, *_ in side.values() if not part.set_by_task(a)] for side in (before, after))
    return list(zip(ours[:1], theirs[:1], strict=False))
