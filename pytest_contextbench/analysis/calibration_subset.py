"""Picks a representative subset of tasks, and measures its error on held-out trials."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import lcm
from random import Random
from statistics import fmean

from pytest_contextbench.analysis.calibration_trials import TaskTrials

_SWAPS = 10_000
_HALVINGS = 5


def score(tasks: Sequence[TaskTrials], model: str) -> float:
    """Every task weighs the same, however many trials it has."""
    return fmean(fmean(task.outcomes[model]) for task in tasks)


def pick(tasks: Sequence[TaskTrials], size: int) -> list[int]:
    """The positions of `size` tasks that keep, first, the mix of labels and, second, each model's score.

    It starts from an even spread over the labels, then tries swaps and keeps those that do no harm.
    Whole numbers and `Random.random` give the same result on every machine and version of Python.
    """
    total = len(tasks)
    if size == total:
        return list(range(total))
    scale = lcm(*(len(passes) for task in tasks for passes in task.outcomes.values()))
    rates = [[sum(p) * scale // len(p) for _, p in sorted(task.outcomes.items())] for task in tasks]
    labels = [(f"type {task.question_type}", f"difficulty {task.difficulty}") for task in tasks]
    order = sorted(range(total), key=lambda index: (labels[index], sum(rates[index])))
    spread = {order[(2 * place + 1) * total // (2 * size)] for place in range(size)}
    inside, outside = sorted(spread), [index for index in range(total) if index not in spread]

    # Each gap is the subset's mean less the whole's, times `size` and `total`.
    label_gaps: Counter[str] = Counter()
    score_gaps = [0] * len(rates[0])
    for index in range(total):
        weight = total * (index in spread) - size
        label_gaps.update(dict.fromkeys(labels[index], weight))
        score_gaps = [gap + weight * rate for gap, rate in zip(score_gaps, rates[index], strict=True)]

    def excess(gap: int) -> int:
        """By how many tasks a label is beyond its share, rounded up or down."""
        return abs(gap) // total

    random = Random(0).random
    error = sum(gap**2 for gap in score_gaps)
    for _ in range(_SWAPS):
        here, there = int(random() * size), int(random() * (total - size))
        old, new = inside[here], outside[there]
        moved = {
            label: label_gaps[label] + step
            for lost, gained in zip(labels[old], labels[new], strict=True)
            if lost != gained
            for label, step in ((lost, -total), (gained, total))
        }
        harm = sum(excess(gap) - excess(label_gaps[label]) for label, gap in moved.items())
        if harm > 0:
            continue
        gaps = [gap + total * (b - a) for gap, a, b in zip(score_gaps, rates[old], rates[new], strict=True)]
        swapped_error = sum(gap**2 for gap in gaps)
        if harm < 0 or swapped_error <= error:
            inside[here], outside[there] = new, old
            score_gaps, error = gaps, swapped_error
            for label, gap in moved.items():
                label_gaps[label] = gap
    return sorted(inside)


def held_out_errors(tasks: Sequence[TaskTrials], size: int) -> dict[str, list[float]]:
    """For each model, how far a subset picked on half of the trials misses the score on the other half.

    Every task needs two trials of every model.
    """
    errors: dict[str, list[float]] = {model: [] for model in tasks[0].outcomes}
    for seed in range(_HALVINGS):
        halves = _halves(tasks, Random(seed))
        for seen, unseen in (halves, halves[::-1]):
            chosen = [unseen[index] for index in pick(seen, size)]
            for model, found in errors.items():
                found.append(abs(score(chosen, model) - score(unseen, model)))
    return errors


def _halves(tasks: Sequence[TaskTrials], random: Random) -> tuple[list[TaskTrials], list[TaskTrials]]:
    first, second = [], []
    for task in tasks:
        mixed = {
            model: tuple(sorted(passes, key=lambda _: random.random()))
            for model, passes in sorted(task.outcomes.items())
        }
        first.append(replace(task, outcomes={model: passes[::2] for model, passes in mixed.items()}))
        second.append(replace(task, outcomes={model: passes[1::2] for model, passes in mixed.items()}))
    return first, second
