"""Gathers from runs the trials that a calibration may count."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pytest_contextbench.analysis.merging import ModelResults, merge
from pytest_contextbench.analysis.metrics import by_case
from pytest_contextbench.analysis.pairing import task_changed
from pytest_contextbench.errors import UserError
from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.saved_run import SavedRun


@dataclass(frozen=True, kw_only=True)
class TaskTrials:
    id: str
    question_type: str | None
    difficulty: str | None
    outcomes: Mapping[str, tuple[bool, ...]]
    """For every model, whether each of its scored trials passed. There is at least one."""
    key_note: str = ""
    imported: bool = False
    """From a Harbor job, so its verifier decides and pytest cannot run it."""


@dataclass(frozen=True, kw_only=True)
class SuiteTrials:
    suite: str
    toolset: str
    judges: Mapping[str, str]
    """By model, in the order of their names."""
    self_check: bool
    tasks: tuple[TaskTrials, ...]
    warnings: tuple[str, ...]


def gather(runs: Sequence[SavedRun], suite: str | None = None) -> SuiteTrials:
    """Unlike a report, this counts a second run of one model as further trials."""
    suite = _one_suite(runs, suite)
    # In a fixed order, so that the order of the arguments cannot change which subset is picked.
    runs = sorted(
        (_restricted_to(suite, run) for run in runs if suite in run.manifest.suites),
        key=lambda run: (run.manifest.created_at, run.manifest.id),
    )
    cases = by_case(attempt for run in runs for attempt in run.attempts.values())
    if len({run.manifest.suites[suite].digest for run in runs}) > 1 or any(map(task_changed, cases.values())):
        raise UserError(
            f"the suite {suite} changed between these runs; calibrate the runs of one version of it"
        )
    models, warnings = _models(runs)
    attempts, repeated = _distinct_attempts(models)
    models = [each for each in models if each.label in attempts]
    toolsets = {each.conditions.toolset: each.runs[0].path for each in models}
    if len(toolsets) > 1:
        listed = ", ".join(f"{toolset} in {path}" for toolset, path in toolsets.items())
        raise UserError(f"the runs differ in toolset ({listed}); calibrate each toolset by itself")
    judges = {each.label: each.conditions.judge for each in models}
    if len(set(judges.values())) > 1:
        warnings.append(f"the models had different judges: {', '.join(sorted(set(judges.values())))}")
    if repeated:
        warnings.append(f"{repeated} attempts are copies of others, and count once")
    tasks, gaps = _tasks(attempts)
    return SuiteTrials(
        suite=suite,
        toolset=next(iter(toolsets)),
        judges=judges,
        self_check=models[0].self_check,
        tasks=tasks,
        warnings=tuple(dict.fromkeys(warnings + gaps)),
    )


def _one_suite(runs: Sequence[SavedRun], chosen: str | None) -> str:
    every = (attempt for run in runs for attempt in run.attempts.values())
    names = sorted({a.suite for a in every if a.has_key or a.task_digest is not None})
    if not names:
        raise UserError("the runs hold no attempt at a suite's questions; Python evals are not calibrated")
    if chosen is None and len(names) == 1:
        return names[0]
    if chosen is None or chosen not in names:
        raise UserError(f"choose a suite of these runs with --suite: {', '.join(names)}")
    return chosen


def _restricted_to(suite: str, run: SavedRun) -> SavedRun:
    """Drops the other suites, so that an edit to one of them does not keep the runs from merging."""
    planned = [key for key in run.manifest.planned if key.suite == suite]
    manifest = run.manifest.model_copy(
        update={"suites": {suite: run.manifest.suites[suite]}, "planned": planned}
    )
    attempts = {key: attempt for key, attempt in run.attempts.items() if key.suite == suite}
    return replace(run, manifest=manifest, attempts=attempts)


def _models(runs: Sequence[SavedRun]) -> tuple[list[ModelResults], list[str]]:
    merged = sorted(merge(runs, repeats_are_trials=True), key=lambda results: results.model)
    kept = [results for results in merged if not results.self_check] or merged
    warnings = []
    if scripted := ", ".join(dict.fromkeys(results.model for results in merged if results.self_check)):
        fate = "these figures say nothing about any model" if kept[0].self_check else "left out"
        warnings.append(f"scripted self-checks, not models ({scripted}): {fate}")
    return kept, warnings + [text for each in kept for text in each.warnings]


def _distinct_attempts(models: Sequence[ModelResults]) -> tuple[dict[str, list[Attempt]], int]:
    """Each run of an agent once, by model, and the number of copies that were dropped."""
    # Keyed by start time, because a regrade gives its copy a new id.
    found: dict[tuple[Key, datetime], tuple[str, Attempt]] = {}
    copies = 0
    for results in models:
        for run in results.runs:
            for key, attempt in sorted(run.attempts.items()):
                if key.model != results.model or attempt.status == "skipped":
                    continue
                label, earlier = found.get((key, attempt.started_at), (results.label, None))
                if label != results.label:
                    raise UserError(
                        f"{label} and {results.label} are the same answers, graded twice; give only one of "
                        "those runs"
                    )
                copies += earlier is not None
                if earlier is None or not _is_countable(earlier):
                    found[key, attempt.started_at] = label, attempt
    by_model = defaultdict(list)
    for label, attempt in found.values():
        by_model[label].append(attempt)
    return dict(by_model), copies


def _is_countable(attempt: Attempt) -> bool:
    # A judge's outage says nothing about the task, even where the run scored it 0.
    return attempt.scored and attempt.reason != "judge"


def _tasks(attempts: Mapping[str, list[Attempt]]) -> tuple[tuple[TaskTrials, ...], list[str]]:
    outcomes: dict[str, dict[str, list[bool]]] = defaultdict(lambda: {model: [] for model in attempts})
    latest, unscored = {}, 0
    for model, listed in attempts.items():
        for attempt in listed:
            latest[attempt.case_id] = attempt
            if _is_countable(attempt):
                outcomes[attempt.case_id][model].append(attempt.status == "passed")
            else:
                unscored += 1
    # Shorter ids first, so that cb-cloud-9 precedes cb-cloud-10.
    ids = sorted(latest, key=lambda case_id: (len(case_id), case_id))
    tasks = tuple(
        TaskTrials(
            id=case_id,
            question_type=latest[case_id].question_type,
            difficulty=latest[case_id].difficulty,
            outcomes={model: tuple(passes) for model, passes in outcomes[case_id].items()},
            key_note=latest[case_id].key_note,
            imported=latest[case_id].task_digest is not None,
        )
        for case_id in ids
        if all(outcomes[case_id].values())
    )
    imported = any(attempt.task_digest is not None for attempt in latest.values())
    if not tasks:
        finish = "finish the jobs and import them again" if imported else "finish the runs with --eval-resume"
        raise UserError(f"no task has a scored trial from every model; {finish}, or give fewer of them")
    warnings = [f"{unscored} attempts are errors or ungraded, and are left out"] if unscored else []
    if gaps := [case_id for case_id in ids if not all(outcomes[case_id].values())]:
        warnings.append(
            f"{len(gaps)} of {len(ids)} tasks are left out, such as {gaps[0]}: "
            "some model has no scored trial of them"
        )
    if once := sum(min(map(len, task.outcomes.values())) == 1 for task in tasks):
        warnings.append(
            f"{once} of {len(tasks)} tasks have one trial of some model, so their tiers are rough; "
            f"run with {'Harbor at --n-attempts' if imported else '--eval-trials'} 4 or more"
        )
    return tasks, warnings
