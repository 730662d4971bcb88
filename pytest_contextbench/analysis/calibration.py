"""The calibration file: pass rates, measured tiers and a subset. docs/comparing.md gives the format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from statistics import fmean, mean

from pydantic import BaseModel

from pytest_contextbench.analysis.calibration_subset import held_out_errors, pick, score
from pytest_contextbench.analysis.calibration_trials import SuiteTrials, TaskTrials
from pytest_contextbench.errors import UserError

_EASY_FROM = Fraction(4, 5)
_HARD_BELOW = Fraction(2, 5)
_DIGITS = 4


class PassRate(BaseModel):
    pass_rate: float
    n: int


class CalibratedTask(BaseModel):
    tier: str
    source_difficulty: str | None
    question_type: str | None
    pass_rate: float
    models: dict[str, PassRate]


class ModelScore(BaseModel):
    judge: str
    score: float
    n: int


class SubsetScore(BaseModel):
    score: float
    error: float
    """On the trials that the subset was picked from, so it is optimistic."""
    held_out_error: float | None
    held_out_worst: float | None


class Share(BaseModel):
    all: int
    subset: int


class Subset(BaseModel):
    size: int
    models: dict[str, SubsetScore]
    question_types: dict[str, Share]
    difficulties: dict[str, Share]


class Calibration(BaseModel):
    format_version: int = 1
    suite: str
    toolset: str
    self_check: bool
    measured_tasks: int
    models: dict[str, ModelScore]
    always_failed: list[str]
    warnings: list[str]
    subset: Subset | None
    tasks: dict[str, CalibratedTask]
    """Only those of the subset, if there is one: the file is then what --eval-subset takes."""


def calibrate(trials: SuiteTrials, size: int | None = None) -> Calibration:
    tasks, warnings = trials.tasks, list(trials.warnings)
    chosen, subset = list(tasks), None
    if size is not None:
        if not 1 <= size <= len(tasks):
            raise UserError(f"--subset {size} is out of range: give 1 to {len(tasks)}, the tasks measured")
        chosen = [tasks[index] for index in pick(tasks, size)]
        repeated = [task for task in tasks if min(map(len, task.outcomes.values())) > 1]
        # Picking from far fewer tasks is easier, so the held-out error would be too low.
        enough = len(repeated) == len(tasks) or len(repeated) > max(size, 0.9 * len(tasks))
        subset = _subset(tasks, chosen, held_out_errors(repeated, size) if enough else {})
        if not enough:
            warnings.append("the held-out error is not measured: it needs two scored trials of each task")
        elif len(repeated) < len(tasks):
            warnings.append(f"the held-out error is from the {len(repeated)} tasks with two scored trials")
    return Calibration(
        suite=trials.suite,
        toolset=trials.toolset,
        self_check=trials.self_check,
        measured_tasks=len(tasks),
        models={
            model: ModelScore(
                judge=judge,
                score=round(score(tasks, model), _DIGITS),
                n=sum(len(task.outcomes[model]) for task in tasks),
            )
            for model, judge in trials.judges.items()
        },
        always_failed=[task.id for task in tasks if not any(map(any, task.outcomes.values()))],
        warnings=warnings,
        subset=subset,
        tasks={task.id: _calibrated(task) for task in chosen},
    )


def _calibrated(task: TaskTrials) -> CalibratedTask:
    rates = {model: Fraction(sum(passes), len(passes)) for model, passes in task.outcomes.items()}
    # Every model weighs the same, however many trials it ran.
    overall = mean(rates.values())
    return CalibratedTask(
        tier="easy" if overall >= _EASY_FROM else "hard" if overall < _HARD_BELOW else "medium",
        source_difficulty=task.difficulty,
        question_type=task.question_type,
        pass_rate=round(float(overall), _DIGITS),
        models={
            model: PassRate(pass_rate=round(float(rate), _DIGITS), n=len(task.outcomes[model]))
            for model, rate in rates.items()
        },
    )


def _subset(
    tasks: Sequence[TaskTrials], chosen: Sequence[TaskTrials], errors: dict[str, list[float]]
) -> Subset:
    return Subset(
        size=len(chosen),
        models={
            model: SubsetScore(
                score=round(score(chosen, model), _DIGITS),
                error=round(abs(score(chosen, model) - score(tasks, model)), _DIGITS),
                held_out_error=round(fmean(errors[model]), _DIGITS) if errors else None,
                held_out_worst=round(max(errors[model]), _DIGITS) if errors else None,
            )
            for model in tasks[0].outcomes
        },
        question_types=_shares((t.question_type for t in tasks), (t.question_type for t in chosen)),
        difficulties=_shares((t.difficulty for t in tasks), (t.difficulty for t in chosen)),
    )


def _shares(of_all: Iterable[str | None], of_subset: Iterable[str | None]) -> dict[str, Share]:
    whole, part = (Counter(label or "unknown" for label in labels) for labels in (of_all, of_subset))
    return {label: Share(all=count, subset=part[label]) for label, count in sorted(whole.items())}
