"""Turns runs and shards into one set of results for each variant."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pytest_contextbench.analysis.metrics import group_by, ideal_rules
from pytest_contextbench.analysis.prompts import PROMPT, TOOLS, Versions
from pytest_contextbench.records.attempt import SELF_CHECKS, Attempt, Key
from pytest_contextbench.records.manifest import Conditions
from pytest_contextbench.records.saved_run import SavedRun
from pytest_contextbench.records.trajectory import Trajectory
from pytest_contextbench.records.verdict import Verdict, VerdictName


@dataclass(frozen=True, kw_only=True)
class ModelResults:
    """One variant under one set of conditions. Every report is a function of a list of these."""

    model: str
    """The variant's name."""
    label: str
    """The name, with its run's path if the variant has several results."""
    conditions: Conditions
    runs: tuple[SavedRun, ...]
    attempts: tuple[Attempt, ...]
    """Passed, failed, errored and skipped attempts, in the order of their keys."""
    unfinished: int
    """Attempts that were planned and have no result yet."""
    stopped_early: str | None
    """Why --eval-stop-early left attempts unrun. Those are not unfinished."""
    dropped: bool
    """It was stopped for being clearly behind another variant."""
    warnings: tuple[str, ...]
    """Why the numbers may mislead. Every report shows them."""
    complete: bool
    """False if an attempt is unfinished, or the shards do not add up to one run."""
    origins: Mapping[Key, SavedRun]

    @property
    def model_spec(self) -> str:
        return self.conditions.model_spec or self.model

    @property
    def self_check(self) -> bool:
        return self.model_spec in SELF_CHECKS

    @property
    def sdk_version(self) -> str:
        return self.runs[0].manifest.sdk_version

    @property
    def verdicts(self) -> list[Verdict]:
        """Against --eval-baseline: one for each shard."""
        return [verdict for run in self.runs if (verdict := run.manifest.verdicts.get(self.model))]

    @property
    def verdict(self) -> VerdictName | None:
        """One shard can make the whole run worse, but it takes all of them to clear it."""
        if not (names := [verdict.name for verdict in self.verdicts]):
            return None
        due = max(len(names), sum(run.manifest.shard is not None for run in self.runs))
        cleared = names.count("not_worse") == due and not _shard_gaps(list(self.runs))
        return "worse" if "worse" in names else "not_worse" if cleared else "undecided"

    @property
    def verdict_text(self) -> str | None:
        verdicts = self.verdicts
        if not any(run.manifest.shard for run in self.runs):
            return "; ".join(map(str, verdicts)) or None
        return f"{self.verdict} over the shards ({'; '.join(map(str, verdicts))})" if verdicts else None

    def trajectory(self, attempt: Attempt) -> Trajectory | None:
        return self.origins[attempt.key].trajectory(attempt)


def merge(runs: Sequence[SavedRun], *, repeats_are_trials: bool = False) -> list[ModelResults]:
    """Runs that differ in conditions, suite content, prompt or tools get separate results.

    `repeats_are_trials` is for a caller that counts every run's attempts itself, so that none is doubled.
    """
    versions = [Versions(part, runs) for part in (PROMPT, TOOLS)]

    def differences(model: str, ours: SavedRun, theirs: SavedRun) -> list[str]:
        one, other = ours.manifest, theirs.manifest
        found = one.models[model].differences(other.models[model]) + one.changed_suites(other)
        if one.sdk_version != other.sdk_version:
            found.append(f"deepagents: {one.sdk_version} against {other.sdk_version}")
        # Between whole runs an edited date may be the change under test, and pooling would hide the later
        # run. A shard that was run again on another day is still part of its run.
        ignore_dates = repeats_are_trials or bool(one.shard and other.shard)
        return found or [
            f"the agent sent different {each.part.plural}"
            for each in versions
            if each.differ_between(ours, theirs, model, ignore_dates=ignore_dates)
        ]

    merged = []
    for model in dict.fromkeys(model for run in runs for model in run.manifest.models):
        groups: list[list[SavedRun]] = []
        for run in (run for run in runs if model in run.manifest.models):
            alike = (g for g in groups if not any(differences(model, member, run) for member in g))
            if (group := next(alike, None)) is None:
                groups.append([run])
            else:
                group.append(run)
        for group in groups:
            apart = []
            for other in (other for other in groups if other is not group):
                found = (d for ours in group for theirs in other for d in differences(model, ours, theirs))
                causes = "; ".join(dict.fromkeys(found))
                apart.append(f"{other[0].path} used different settings and is reported separately ({causes})")
            merged.append(_pool(model, group, apart, versions, warn_of_repeats=not repeats_are_trials))
    return [
        replace(each, warnings=(*each.warnings, *_unused_prompt(each, merged), *_unlike_ideals(each, merged)))
        for each in merged
    ]


def _unlike_ideals(results: ModelResults, merged: list[ModelResults]) -> Iterator[str]:
    """A saved attempt keeps its ideal, so a resumed run, shards or several runs can hold two rules."""
    rules = ideal_rules(results.attempts)
    if len(rules) > 1:
        counts = ", ".join(f"{count} by {rule}" for rule, count in rules.items())
        yield (
            f"its attempts have ideals measured by different rules ({counts}), so ratios and solve rate "
            "are left out wherever they would mix; start a new run to get them"
        )
    elif rules:
        peers = (each for each in merged if each.conditions.toolset == results.conditions.toolset)
        if unlike := [each.label for each in peers if ideal_rules(each.attempts).keys() - rules.keys()]:
            yield (
                f"its ratios and solve rate cannot be compared with those of {', '.join(unlike)}, "
                f"because their ideals were measured by a rule other than {next(iter(rules))}"
            )


def _unused_prompt(results: ModelResults, others: list[ModelResults]) -> Iterator[str]:
    """A factory may take `system_prompt` and drop it, which would look like a prompt that makes no difference."""

    def sent(each: ModelResults) -> set[str | None]:
        return {attempt.prompt_digest for attempt in each.attempts} - {None}

    if given := results.conditions.system_prompt_digest:
        for other in others:
            if other.conditions.system_prompt_digest != given and sent(other) == sent(results) != set():
                yield f"its system_prompt_file had no effect: it sent the same system prompt as {other.label}"


def _pool(
    model: str, runs: list[SavedRun], apart: list[str], versions: list[Versions], *, warn_of_repeats: bool
) -> ModelResults:
    """`apart` has a warning for each of the variant's other results."""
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
    unrun = planned - {attempt.key for attempt in attempts}
    stopped = [run.manifest for run in runs if model in run.manifest.stopped_early]
    unfinished = len(unrun.difference(*(manifest.planned for manifest in stopped)))
    stops = [manifest.stopped_early[model] for manifest in stopped if unfinished < len(unrun)]

    gaps = [*_shard_gaps(runs), *(gap for run in runs for gap in run.manifest.gaps)]
    if unfinished:
        gaps.append(
            f"{unfinished} of {len(planned)} planned attempts are unfinished; --eval-resume runs them"
        )
    warnings = [*gaps, *(warning for run in runs for warning in (*run.manifest.warnings, *run.warnings))]
    if stops:
        cases = len({(a.suite, a.case_id) for a in attempts if a.scored}), len({key[1:3] for key in planned})
        warnings.append(
            f"stopped early because {stops[0].reason}; its score is based on {cases[0]} of {cases[1]} cases"
        )
    warnings += _uneven_conditions(attempts, versions)
    if warn_of_repeats:
        shards = Counter(run.manifest.shard for run in runs)
        warnings += [
            f"shard {s.number}/{s.of} appears more than once" for s, seen in shards.items() if s and seen > 1
        ]
        if doubled:
            warnings.append(f"{doubled} attempts appear in more than one run; only the first of each counts")
    return ModelResults(
        model=model,
        label=f"{model} ({runs[0].path})" if apart else model,
        conditions=runs[0].manifest.models[model],
        runs=tuple(runs),
        attempts=attempts,
        unfinished=unfinished,
        stopped_early=stops[0].reason if stops else None,
        dropped=any(stop.dropped for stop in stops),
        warnings=(*warnings, *apart),
        complete=not gaps,
        origins=origins,
    )


def _uneven_conditions(attempts: Sequence[Attempt], versions: list[Versions]) -> Iterator[str]:
    """Warns of the changes that can happen within a run, since a resume cannot refuse them."""
    longest = max((attempt.time_limit_s or 0.0 for attempt in attempts), default=0.0)
    if cut := sum(a.reason == "time_limit" and (a.time_limit_s or longest) < longest for a in attempts):
        yield f"{cut} attempts failed on a shorter time limit than the {longest:g} s that others had"
    for each in versions:
        own = [attempt for attempt in attempts if not each.part.set_by_task(attempt)]
        counts = {
            f"in {suite}": each.count(group) for suite, group in group_by(own, lambda a: a.suite).items()
        }
        changed = {place: n for place, n in counts.items() if n > 1} or {"across the suites": each.count(own)}
        for place, count in changed.items():
            if count > 1:
                yield f"the agent sent {count} different {each.part.plural} {place}; was it changed midway?"


def _progress(attempt: Attempt) -> int:
    """Ranks two records of one attempt, so that the order of the runs does not decide which is kept."""
    return 3 if attempt.scored else ("skipped", "ungraded", "error").index(attempt.status)


def _shard_gaps(runs: list[SavedRun]) -> list[str]:
    shards = [run.manifest.shard for run in runs if run.manifest.shard]
    splits = {(shard.of, shard.selection) for shard in shards}
    gaps = (
        ["the shards do not belong to one run: they split different selections of evals"]
        if len(splits) > 1
        else []
    )
    for of, selection in sorted(splits):
        present = {shard.number for shard in shards if (shard.of, shard.selection) == (of, selection)}
        gaps += [f"shard {number}/{of} is missing" for number in range(1, of + 1) if number not in present]
    return gaps
