"""Finds the cases that several results all scored, for paired statistics."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.metrics import (
    CaseKey,
    by_case,
    capability_attempts,
    ideal_rules,
    is_zeroed_judge_error,
    outcomes,
)
from pytest_contextbench.analysis.statistics import Difference, paired_difference
from pytest_contextbench.records.attempt import Attempt

Cases = dict[CaseKey, list[Attempt]]


@dataclass(frozen=True)
class Pairing:
    sides: tuple[Cases, ...]
    """For each of the results, its scored attempts at the shared cases."""
    warnings: tuple[str, ...]
    ideals_differ: bool
    """Different rules chose the ideals of those attempts, so no figure that rests on one can be compared."""


def comparable_cases(results: ModelResults) -> Cases:
    """Leaves out unit tests, errors and judge errors scored as zero, which do not measure the model."""
    return by_case(
        a for a in capability_attempts(results.attempts) if a.scored and not is_zeroed_judge_error(a)
    )


def pair(compared: Sequence[ModelResults]) -> Pairing:
    sides = [comparable_cases(results) for results in compared]
    edited = edited_suites(compared)
    common = [key for key in sides[0] if all(key in side for side in sides)]
    shared = [
        key
        for key in common
        if (key.suite not in edited or len({asked(side[key][0]) for side in sides}) == 1)
        and not task_changed(attempt for side in sides for attempt in side[key])
    ]
    warnings = list(setup_warnings(compared))
    if reworded := len(common) - len(shared):
        warnings.append(f"cases left out because the question or its expected answer differs: {reworded}")
    if len(every := set().union(*sides)) > len(common):
        warnings.append(
            f"the cases differ: only the {len(common)} of {len(every)} that every side scored are compared"
            if common
            else "the cases differ: no case was scored on every side, so none is compared"
        )
    paired = tuple({key: side[key] for key in shared} for side in sides)
    if len(rules := ideal_rules(attempt for side in paired for attempt in flatten(side))) > 1:
        warnings.append(
            f"solve rate is not compared, because the ideals were measured by different rules ({', '.join(rules)})"
        )
    return Pairing(paired, tuple(warnings), ideals_differ=len(rules) > 1)


def setup_warnings(compared: Sequence[ModelResults]) -> Iterator[str]:
    """What the manifests alone show to be unlike."""
    for name in edited_suites(compared):
        yield f"the content of suite {name} differs: a question, the corpus or the rubric"
    if len(judges := dict.fromkeys(results.conditions.judge for results in compared)) > 1:
        yield f"the judges differ ({', '.join(judges)}); `contextbench regrade` can grade both with one judge"
    elif any(each.conditions.judge_variant != compared[0].conditions.judge_variant for each in compared):
        yield "the judges differ in model or arguments; `contextbench regrade` can grade both with one judge"


def task_changed(attempts: Iterable[Attempt]) -> bool:
    """Whether these imported attempts at one case were at different versions of it."""
    return len({attempt.task_digest for attempt in attempts if attempt.task_digest}) > 1


def difference(base: Cases, new: Cases) -> Difference:
    return paired_difference([(outcomes(base[key]), outcomes(new[key])) for key in base])


def flatten(cases: Cases) -> list[Attempt]:
    return [attempt for trials in cases.values() for attempt in trials]


def left_out(results: ModelResults) -> str:
    """Counts, in words, the planned attempts that have no score to compare."""
    attempts = capability_attempts(results.attempts)
    counts = {
        "errors": sum(attempt.status == "error" for attempt in attempts),
        "judge errors scored as zero": sum(map(is_zeroed_judge_error, attempts)),
        "unfinished": results.unfinished,
    }
    return ", ".join(f"{name}: {count}" for name, count in counts.items() if count)


def asked(attempt: Attempt) -> tuple[str | None, ...]:
    return attempt.question, attempt.expected, attempt.rubric


def edited_suites(compared: Sequence[ModelResults]) -> list[str]:
    digests: dict[str, set[str]] = {}
    for run in (run for results in compared for run in results.runs):
        for name, suite in run.manifest.suites.items():
            digests.setdefault(name, set()).add(suite.digest)
    return sorted(name for name, seen in digests.items() if len(seen) > 1)
