"""Turns runs and shards into one set of results for each model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pytest_contextbench.records.attempt import SELF_CHECKS, Attempt, Key
from pytest_contextbench.records.manifest import Conditions
from pytest_contextbench.records.saved_run import SavedRun
from pytest_contextbench.records.trajectory import Trajectory


@dataclass(frozen=True, kw_only=True)
class ModelResults:
    """One model under one set of conditions. Every report is a function of a list of these."""

    model: str
    label: str
    """The model's name, with its run's where one model appears under several conditions."""
    conditions: Conditions
    runs: tuple[SavedRun, ...]
    attempts: tuple[Attempt, ...]
    """Passed, failed, errored and skipped attempts, in the order of their keys."""
    unfinished: int
    """Attempts that were planned and have no result yet."""
    warnings: tuple[str, ...]
    """Why the numbers may mislead. Every report shows them."""
    complete: bool
    """False if an attempt is unfinished, or the shards do not add up to one run."""
    origins: Mapping[Key, SavedRun]

    @property
    def self_check(self) -> bool:
        return self.model in SELF_CHECKS

    @property
    def sdk_version(self) -> str:
        return self.runs[0].manifest.sdk_version

    def trajectory(self, attempt: Attempt) -> Trajectory | None:
        return self.origins[attempt.key].trajectory(attempt)


def merge(runs: Sequence[SavedRun]) -> list[ModelResults]:
    """Runs that differ in conditions or suite content are never pooled: each gets results of its own."""
    merged = []
    for model in dict.fromkeys(model for run in runs for model in run.manifest.models):
        groups: list[list[SavedRun]] = []
        for run in (run for run in runs if model in run.manifest.models):
            alike = (g for g in groups if not any(_differences(model, member, run) for member in g))
            if (group := next(alike, None)) is None:
                groups.append([run])
            else:
                group.append(run)
        merged += [_pool(model, group, [g for g in groups if g is not group]) for group in groups]
    return merged


def _differences(model: str, ours: SavedRun, theirs: SavedRun) -> list[str]:
    one, other = ours.manifest, theirs.manifest
    found = one.models[model].differences(other.models[model]) + one.changed_suites(other)
    if one.sdk_version != other.sdk_version:
        found.append(f"deepagents: {one.sdk_version} against {other.sdk_version}")
    return found


def _pool(model: str, runs: list[SavedRun], others: list[list[SavedRun]]) -> ModelResults:
    origins: dict[Key, SavedRun] = {}
    doubled = 0
    for run in runs:
        for key, attempt in run.attempts.items():
            if key.model != model:
                continue
            if key in origins and origins[key].attempts[key].scored:
                doubled += attempt.scored
            elif key not in origins or _progress(attempt) > _progress(origins[key].attempts[key]):
                origins[key] = run
    saved = (origins[key].attempts[key] for key in sorted(origins))
    attempts = tuple(attempt for attempt in saved if attempt.status != "ungraded")
    planned = {key for run in runs for key in run.manifest.planned if key.model == model}
    unfinished = len(planned - {attempt.key for attempt in attempts})

    gaps = _shard_gaps(runs)
    if unfinished:
        gaps.append(
            f"{unfinished} of {len(planned)} planned attempts are unfinished; --eval-resume runs them"
        )
    warnings = [*gaps, *(warning for run in runs for warning in run.warnings)]
    warnings += _uneven_conditions(attempts)
    shards = Counter(run.manifest.shard for run in runs)
    warnings += [f"shard {s.number}/{s.of} is doubled" for s, seen in shards.items() if s and seen > 1]
    if doubled:
        warnings.append(f"{doubled} attempts are doubled across the runs; only the first of each counts")
    for group in others:
        causes = dict.fromkeys(
            d for ours in runs for theirs in group for d in _differences(model, ours, theirs)
        )
        warnings.append(f"{group[0].path} is from other settings and is reported apart ({'; '.join(causes)})")
    return ModelResults(
        model=model,
        label=f"{model} ({runs[0].path})" if others else model,
        conditions=runs[0].manifest.models[model],
        runs=tuple(runs),
        attempts=attempts,
        unfinished=unfinished,
        warnings=tuple(warnings),
        complete=not gaps,
        origins=origins,
    )


def _uneven_conditions(attempts: Sequence[Attempt]) -> list[str]:
    """What a resume or a shard may change without being refused, where it did change and matters."""
    found = []
    longest = max((attempt.time_limit_s or 0.0 for attempt in attempts), default=0.0)
    if cut := sum(a.reason == "time_limit" and (a.time_limit_s or longest) < longest for a in attempts):
        found.append(f"{cut} attempts failed on a shorter time limit than the {longest:g} s that others had")
    prompts = {(a.suite, a.prompt_digest) for a in attempts if a.prompt_digest and not a.custom_agent}
    for suite, count in sorted(Counter(suite for suite, _ in prompts).items()):
        if count > 1:
            found.append(
                f"the agent sent {count} different system prompts in {suite}; was it changed midway?"
            )
    return found


def _progress(attempt: Attempt) -> int:
    """Ranks two records of one attempt, so that the order of the runs does not decide which is kept."""
    return 3 if attempt.scored else ("skipped", "ungraded", "error").index(attempt.status)


def _shard_gaps(runs: list[SavedRun]) -> list[str]:
    shards = [run.manifest.shard for run in runs if run.manifest.shard]
    splits = {(shard.of, shard.selection) for shard in shards}
    gaps = ["the shards are from other settings: they split different selections"] if len(splits) > 1 else []
    for of, selection in sorted(splits):
        present = {shard.number for shard in shards if (shard.of, shard.selection) == (of, selection)}
        gaps += [f"shard {number}/{of} is missing" for number in range(1, of + 1) if number not in present]
    return gaps
