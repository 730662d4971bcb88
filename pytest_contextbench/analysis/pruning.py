"""Finds the evals that tell little about the agents that ran them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from pytest_contextbench.analysis.history import CaseResult, History
from pytest_contextbench.analysis.metrics import CaseKey, outcomes
from pytest_contextbench.analysis.statistics import Outcomes
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.trajectory import Usage

MIN_RESULTS = 3
"""A result is one variant in one run."""
LITTLE_SEPARATION = 0.1


@dataclass(frozen=True, kw_only=True)
class CaseRecord:
    key: CaseKey
    outcomes: Outcomes
    flips: bool
    """One variant's trials of a run disagree, or its verdict has changed and changed back."""
    cost_usd: float | None
    """Of an attempt, with the judge."""
    separation: float
    """Its pass rate in the results that did better on the other cases, less that in those that did worse."""


class _Sighting(NamedTuple):
    variant: int
    point: int
    result: CaseResult

    @property
    def share(self) -> float:
        return outcomes(self.result.trials).share


def case_records(every: Sequence[History]) -> list[CaseRecord]:
    """Of the cases that have enough results, from models, since their suite or judge last changed."""
    cases = {key: seen for key, seen in _sightings(every).items() if len(seen) >= MIN_RESULTS}
    # Results cover different cases, so each is measured against the mean on the cases that it has.
    leads: dict[CaseKey, dict[int, float]] = {}
    totals: defaultdict[int, float] = defaultdict(float)
    for key, seen in cases.items():
        mean = fmean(each.share for each in seen)
        leads[key] = {each.point: each.share - mean for each in seen}
        for point, lead in leads[key].items():
            totals[point] += lead
    records = []
    for key, seen in cases.items():
        elsewhere = [round(totals[each.point] - leads[key][each.point], 9) for each in seen]
        better = [each.share for each, lead in zip(seen, elsewhere, strict=True) if lead > 0]
        worse = [each.share for each, lead in zip(seen, elsewhere, strict=True) if lead < 0]
        shares = [each.share for each in seen]
        trials = [attempt for each in seen for attempt in each.result.trials]
        cost = Usage.total(attempt.usage for attempt in trials).cost_usd
        records.append(
            CaseRecord(
                key=key,
                outcomes=outcomes(trials),
                flips=_flips(seen),
                cost_usd=None if cost is None else cost / len(trials),
                # Where the other cases rank nobody, this one alone may.
                separation=fmean(better) - fmean(worse) if better and worse else max(shares) - min(shares),
            )
        )
    return records


def poor_value(records: Sequence[CaseRecord]) -> list[CaseRecord]:
    """Those that cost over the mean and separate little, the dearest first."""
    costs = [record.cost_usd for record in records if record.cost_usd is not None]
    mean = round(fmean(costs), 9) if costs else 0.0
    found = (r for r in records if round(r.cost_usd or 0.0, 9) > mean and r.separation < LITTLE_SEPARATION)
    return sorted(found, key=lambda record: -(record.cost_usd or 0.0))


def _sightings(every: Sequence[History]) -> dict[CaseKey, list[_Sighting]]:
    points = [(v, point) for v, each in enumerate(every) if not each.self_check for point in each.points]
    found: dict[CaseKey, list[_Sighting]] = {}
    for number, (variant, point) in enumerate(
        sorted(points, key=lambda each: each[1].started_at.timestamp())
    ):
        for key, (version, trials) in point.cases.items():
            if fresh := [attempt for attempt in trials if not _replayed(attempt)]:
                found.setdefault(key, []).append(_Sighting(variant, number, CaseResult(version, fresh)))
    return {
        key: [each for each in seen if each.result.version == seen[-1].result.version]
        for key, seen in found.items()
    }


def _replayed(attempt: Attempt) -> bool:
    """A copy of an earlier attempt is no new evidence."""
    return attempt.reused_steps >= attempt.steps > 0


def _flips(seen: Sequence[_Sighting]) -> bool:
    for variant in {each.variant for each in seen}:
        shares = [each.share for each in seen if each.variant == variant]
        if any(0 < share < 1 for share in shares) or sum(a != b for a, b in pairwise(shares)) > 1:
            return True
    return False
