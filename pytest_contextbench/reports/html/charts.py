"""Where the marks of each chart go. The templates draw them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, cos, floor, log10, sin, tau
from typing import NamedTuple

from pytest_contextbench.analysis.metrics import Metrics, group_by, measure
from pytest_contextbench.analysis.scorecard import BREAKDOWNS, DIFFICULTIES, Scorecard
from pytest_contextbench.reports.leaderboards import Leaderboard

_RADIUS = 100
_RINGS = (0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class CostChart:
    """Positions are fractions of the chart's width."""

    points: list[tuple[Scorecard, float]]
    ticks: list[tuple[str, float]]
    logarithmic: bool
    unpriced: list[Scorecard]


class Point(NamedTuple):
    x: float
    y: float

    def __str__(self) -> str:
        return f"{self.x},{self.y}"


@dataclass(frozen=True)
class Radar:
    spokes: list[tuple[str, Point, Point]]
    """A category, the end of its spoke and the place of its label."""
    rings: list[list[Point]]
    shapes: list[tuple[Scorecard, list[Point], bool]]
    """With whether the model has a figure for every category. A missing one is not drawn as 0."""


def cost_chart(board: Leaderboard) -> CostChart | None:
    """None unless there are two costs to compare."""
    priced = [(card, cost) for card in board.cards if (cost := card.overall.cost_per_attempt_usd) is not None]
    costs = [cost for _, cost in priced]
    if len(priced) < 2 or not max(costs):
        return None
    logarithmic = 0 < 20 * min(costs) < max(costs)
    ticks = _powers(costs) if logarithmic else _round_steps(max(costs))
    scale: Callable[[float], float] = log10 if logarithmic else float

    def place(cost: float) -> float:
        return (scale(cost) - scale(ticks[0])) / (scale(ticks[-1]) - scale(ticks[0]))

    return CostChart(
        points=[(card, place(cost)) for card, cost in priced],
        ticks=[(f"${tick:.10f}".rstrip("0").rstrip("."), place(tick)) for tick in ticks],
        logarithmic=logarithmic,
        unpriced=[c for c in board.cards if c.overall.scored and c.overall.cost_per_attempt_usd is None],
    )


def _powers(costs: Sequence[float]) -> list[float]:
    return [10.0**power for power in range(floor(log10(min(costs))), ceil(log10(max(costs))) + 1)]


def _round_steps(highest: float) -> list[float]:
    unit = 10.0 ** floor(log10(highest / 4))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor * 4 >= highest)
    return [step * count for count in range(ceil(round(highest / step, 6)) + 1)]


def radar(board: Leaderboard) -> Radar | None:
    """None with under three categories, which enclose nothing."""
    names = board.groups("category")
    if len(names) < 3:
        return None

    def at(spoke: int, share: float) -> Point:
        angle = tau * spoke / len(names)
        return Point(round(_RADIUS * share * sin(angle), 1), round(-_RADIUS * share * cos(angle), 1))

    shapes = []
    for card in board.cards:
        shares = {name: metrics.correctness for name, metrics in card.breakdowns["category"].items()}
        points = [at(n, share) for n, name in enumerate(names) if (share := shares.get(name)) is not None]
        shapes.append((card, points, len(points) == len(names)))
    return Radar(
        spokes=[(name, at(spoke, 1), at(spoke, 1.12)) for spoke, name in enumerate(names)],
        rings=[[at(spoke, share) for spoke in range(len(names))] for share in _RINGS],
        shapes=shapes,
    )


def difficulties(board: Leaderboard) -> list[str]:
    found = board.groups("difficulty")
    return [name for name in dict.fromkeys([*DIFFICULTIES, *found]) if name in found]


def heat_map(card: Scorecard) -> Mapping[tuple[str, str], Metrics]:
    """By question type and difficulty. The empty name stands for all."""
    cells = {("", name): metrics for name, metrics in card.breakdowns["difficulty"].items()}
    cells |= {(name, ""): metrics for name, metrics in card.breakdowns["question_type"].items()}
    for kind, attempts in group_by(card.results.attempts, BREAKDOWNS["question_type"]).items():
        for difficulty, group in group_by(attempts, BREAKDOWNS["difficulty"]).items():
            cells[kind, difficulty] = measure(group)
    # With untagged attempts, such as Python evals, the overall figure is not the sum of this table.
    if all(attempt.question_type or attempt.difficulty for attempt in card.results.attempts):
        cells["", ""] = card.overall
    return cells


def causes(board: Leaderboard) -> list[str]:
    """Commonest first."""
    names = sorted({name for card in board.cards for name in card.causes})
    return sorted(names, key=lambda name: -sum(card.causes.get(name, 0) for card in board.cards))
