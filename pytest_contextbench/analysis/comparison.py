"""Two results, case by case: did correctness or efficiency change, and is there enough data to say?"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from types import MappingProxyType
from typing import Literal

from pytest_contextbench.analysis.agent_changes import AgentChange, agent_change
from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.metrics import (
    CaseKey,
    by_case,
    capability_attempts,
    model_cost,
    outcomes,
    solve_rate,
)
from pytest_contextbench.analysis.pairing import Cases, Pairing, difference, left_out, pair
from pytest_contextbench.analysis.prompts import PROMPT, TOOLS
from pytest_contextbench.analysis.provenance import provenance
from pytest_contextbench.analysis.statistics import MIN_PAIRS, Difference, Estimate, paired_ratio, pass_at_k
from pytest_contextbench.records.attempt import Attempt

MIN_PAIRED_SHARE = 0.9
"""Of the base's cases. Errors tend to fall on hard cases, so leaving out more could hide a regression."""

Conclusion = Literal["worse", "better", "no detectable difference", "too little to judge"]

_Measure = Callable[[Attempt], float | None]
_EFFICIENCY: Mapping[str, _Measure] = MappingProxyType(
    {
        "steps": lambda attempt: attempt.recorded("steps"),
        "tool calls": lambda attempt: attempt.recorded("tool_calls"),
        "characters read": lambda attempt: attempt.read_chars,
        "latency": lambda attempt: attempt.recorded("latency_s"),
        "cost": model_cost,
        "solve rate": solve_rate,
    }
)


@dataclass(frozen=True, kw_only=True)
class Change:
    """One measure of efficiency, as a mean over paired cases. None where an attempt lacks it."""

    base: float | None
    new: float | None
    ratio: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Paired:
    """What the cases that both scored show."""

    base: Estimate
    new: Estimate
    difference: Difference
    won: tuple[CaseKey, ...]
    lost: tuple[CaseKey, ...]
    efficiency: Mapping[str, Change]
    both_passed: int
    efficiency_when_passed: Mapping[str, Change]
    """Over the passed attempts of the cases that both passed, since giving up early looks efficient."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    base: ModelResults
    new: ModelResults
    paired: Paired | None
    shortfall: str | None
    """Why there is too little to rule out a regression."""
    missing: str | None
    """The shortfall, if it is that cases are missing and not just that there are few."""
    settings: tuple[str, ...]
    """How the settings differ, which is usually what is being tested."""
    prompt: AgentChange | None
    tools: AgentChange | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def conclusion(self) -> Conclusion:
        found = self.paired.difference if self.paired else None
        # A significant drop counts even with cases missing. Ruling one out needs enough cases.
        if found and found.significant and found.value < 0:
            return "worse"
        if found is None or self.shortfall:
            return "too little to judge"
        return "better" if found.significant else "no detectable difference"

    def dropped_over(self, most: float) -> bool:
        """Whether measured correctness fell by more than `most`, significantly or not."""
        # Rounded, so that a drop of exactly that much is not over it.
        return self.paired is not None and round(-self.paired.difference.value - most, 9) > 0


def compare(base: ModelResults, new: ModelResults) -> Comparison:
    pairing = pair([base, new])
    before, _ = pairing.sides
    prompt = agent_change(PROMPT, base, new)
    notes = list(_notes(base, new, shows_latency=bool(before)))
    if not prompt and (prompt := agent_change(PROMPT, base, new, dates_count=True)):
        notes.append("the system prompts differ only in dates or times")
    missing = _missing(base, new, len(before))
    too_few = f"detecting a difference needs at least {MIN_PAIRS} paired cases, and there are {len(before)}"
    return Comparison(
        base=base,
        new=new,
        paired=_paired(pairing) if before else None,
        shortfall=missing or (too_few if len(before) < MIN_PAIRS else None),
        missing=missing,
        settings=tuple(_settings(base, new, shows_prompt=prompt is not None)),
        prompt=prompt,
        tools=agent_change(TOOLS, base, new),
        notes=tuple(notes),
        warnings=(*pairing.warnings, *_warnings(base, new)),
    )


def _settings(base: ModelResults, new: ModelResults, *, shows_prompt: bool) -> Iterator[str]:
    if base.model == new.model and base.model_spec != new.model_spec:
        yield f"model: {base.model_spec} against {new.model_spec}"
    shown_elsewhere = base.conditions.model_dump(include={"model_spec", "judge", "toolset"})
    if shows_prompt:
        shown_elsewhere["system_prompt_digest"] = base.conditions.system_prompt_digest
    yield from base.conditions.differences(new.conditions.model_copy(update=shown_elsewhere))
    if base.sdk_version != new.sdk_version:
        yield f"deepagents: {base.sdk_version} against {new.sdk_version}"
    ours, theirs = (
        {n: s for run in side.runs for n, s in run.manifest.suites.items()} for side in (base, new)
    )
    changed = {
        path for name in ours.keys() & theirs.keys() for path in ours[name].changed_sources(theirs[name])
    }
    if changed:
        yield f"files that the Python evals depend on: {', '.join(sorted(changed))}"


def _notes(base: ModelResults, new: ModelResults, *, shows_latency: bool) -> Iterator[str]:
    before, after = (provenance(side.runs).concurrencies for side in (base, new))
    if shows_latency and before and after and before != after:
        values = " against ".join(" and ".join(map(str, side)) for side in (before, after))
        yield f"the concurrency differs ({values}), which can change latency and solve rate"
    in_base, in_new = (any(map(TOOLS.digest, side.attempts)) for side in (base, new))
    if in_base != in_new:
        yield f"tools are not compared because {'new' if in_base else 'base'} recorded no tool definitions"
    for side, results in (("base", base), ("new", new)):
        if reusing := sum(attempt.reused_steps > 0 for attempt in results.attempts):
            yield (
                f"{side}: {reusing} of {len(results.attempts)} attempts reused replies from an earlier run, "
                "which are not new samples and count at their original cost and time"
            )


def _paired(pairing: Pairing) -> Paired:
    base, new = pairing.sides
    measures = {n: of for n, of in _EFFICIENCY.items() if not (of is solve_rate and pairing.ideals_differ)}
    changes = {key: outcomes(new[key]).share - outcomes(base[key]).share for key in base}
    both = [key for key in base if outcomes(base[key]).passes and outcomes(new[key]).passes]
    base_passed, new_passed = (
        {key: [attempt for attempt in side[key] if attempt.status == "passed"] for key in both}
        for side in (base, new)
    )
    return Paired(
        base=pass_at_k([outcomes(trials) for trials in base.values()], 1),
        new=pass_at_k([outcomes(trials) for trials in new.values()], 1),
        difference=difference(base, new),
        won=tuple(key for key, change in changes.items() if change > 0),
        lost=tuple(key for key, change in changes.items() if change < 0),
        efficiency=_efficiency(base, new, measures),
        both_passed=len(both),
        efficiency_when_passed=_efficiency(base_passed, new_passed, measures),
    )


def _efficiency(base: Cases, new: Cases, measures: Mapping[str, _Measure]) -> dict[str, Change]:
    changes = {}
    for name, of in measures.items():
        before, after = _case_means(base, of), _case_means(new, of)
        if of is solve_rate:
            # An eval with no ideal has no solve rate, whereas one unknown cost makes the mean unknown.
            keys = [key for key in before if key in after]
            before, after = {key: before[key] for key in keys}, {key: after[key] for key in keys}
        else:
            before, after = (side if len(side) == len(base) else {} for side in (before, after))
        changes[name] = Change(
            base=fmean(before.values()) if before else None,
            new=fmean(after.values()) if after else None,
            ratio=paired_ratio([(before[key], after[key]) for key in before if key in after]),
        )
    return changes


def _case_means(cases: Cases, of: _Measure) -> dict[CaseKey, float]:
    means = {}
    for key, trials in cases.items():
        known = [value for value in map(of, trials) if value is not None]
        if len(known) == len(trials):
            means[key] = fmean(known)
    return means


def _missing(base: ModelResults, new: ModelResults, paired: int) -> str | None:
    # Cases that only the new run has count as missing only if the base is incomplete.
    due = len(_planned_cases(base) if base.complete else _planned_cases(base) | _planned_cases(new))
    if paired < MIN_PAIRED_SHARE * due:
        return f"only {paired} of {due} cases were scored in both runs, and {MIN_PAIRED_SHARE:.0%} are needed"
    if _lacks_a_shard(base) and _lacks_a_shard(new):
        return "both runs are missing a shard, so the number of cases that did not run is unknown"
    return None if paired else "no case was scored in both runs"


def _lacks_a_shard(results: ModelResults) -> bool:
    shards = [run.manifest.shard for run in results.runs]
    return all(shards) and len(set(shards)) < max(shard.of for shard in shards if shard)


def _planned_cases(results: ModelResults) -> set[CaseKey]:
    """Without skipped cases and unit tests."""
    planned = {
        CaseKey(key.suite, key.case_id)
        for run in results.runs
        for key in run.manifest.planned
        if key.model == results.model
    }
    counted = by_case(a for a in capability_attempts(results.attempts) if a.status != "skipped")
    return (planned - by_case(results.attempts).keys()) | counted.keys()


def _warnings(base: ModelResults, new: ModelResults) -> Iterator[str]:
    if base.conditions.toolset != new.conditions.toolset:
        yield (
            f"the toolsets differ ({base.conditions.toolset}, {new.conditions.toolset}), "
            "so this compares tools as well as models"
        )
    if {attempt.id for attempt in base.attempts} & {attempt.id for attempt in new.attempts}:
        yield "base and new hold the same runs of the agent, so only their grading can differ"
    for side, results in (("base", base), ("new", new)):
        if results.self_check:
            yield f"{side} is a self-check, not a model's score"
        if missing := left_out(results):
            yield f"{side} has attempts with no score, which are left out ({missing})"
        yield from (f"{side}: {warning}" for warning in results.warnings)
