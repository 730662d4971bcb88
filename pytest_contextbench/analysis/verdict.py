"""Weighs one variant against another case by case, and gives the verdict against a baseline."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from statistics import fmean

from pytest_contextbench.analysis.comparison import MIN_PAIRED_SHARE
from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.metrics import CaseKey, by_case, capability_attempts, is_zeroed_judge_error
from pytest_contextbench.analysis.pairing import (
    asked,
    comparable_cases,
    edited_suites,
    left_out,
    setup_warnings,
)
from pytest_contextbench.analysis.sequential import SequentialTest
from pytest_contextbench.analysis.statistics import ALPHA, Outcomes, paired_difference
from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.verdict import VerdictName


def place_in_order(key: Key | CaseKey) -> bytes:
    """Sorts cases into a random order that every process, every resume and every selection agrees on."""
    return sha256(f"{key.suite}\n{key.case_id}".encode(errors="replace")).digest()


def shuffled_cases(keys: Iterable[Key]) -> list[CaseKey]:
    return sorted({CaseKey(key.suite, key.case_id) for key in keys}, key=place_in_order)


class Evidence:
    """What the cases so far show of a new side against a base."""

    def __init__(self, margin: float, *, worse_alpha: float) -> None:
        self.test = SequentialTest(margin, worse_alpha=worse_alpha)
        self.at_best: list[tuple[Outcomes, Outcomes]] = []
        """Base and new for each case, with every error counted in favour of the new side."""
        self.base_errors = self.errors = 0

    def add(self, base: Sequence[Attempt], new: Sequence[Attempt]) -> bool:
        """One case's trials. Returns whether they could be paired."""
        before, after = ([a for a in side if a.status != "skipped"] for side in (base, new))
        if not (before and after):
            return False
        (base_low, base_high), (new_low, new_high) = _bounds(before), _bounds(after)
        self.test.add(new_low.share - base_high.share, new_high.share - base_low.share)
        self.at_best.append((base_low, new_high))
        self.base_errors += base_high.passes - base_low.passes
        self.errors += new_high.passes - new_low.passes
        return True

    @property
    def shares(self) -> tuple[float, float]:
        """The correctness of base and of new, at best."""
        return fmean(base.share for base, _ in self.at_best), fmean(new.share for _, new in self.at_best)


def _bounds(trials: Sequence[Attempt]) -> tuple[Outcomes, Outcomes]:
    """Errors tend to fall on hard cases, so leaving them out would flatter an agent."""
    passes = sum(attempt.status == "passed" for attempt in trials)
    unknown = sum(not attempt.scored or is_zeroed_judge_error(attempt) for attempt in trials)
    return Outcomes(passes, len(trials)), Outcomes(passes + unknown, len(trials))


def _reworded(before: Sequence[Attempt], after: Sequence[Attempt]) -> bool:
    old, new = ({asked(attempt) for attempt in side if attempt.scored} for side in (before, after))
    return bool(old and new) and old.isdisjoint(new)


class BaselineComparison:
    """Takes the new run's cases one at a time, in an order that does not depend on their results."""

    def __init__(self, base: ModelResults, new: ModelResults, margin: float) -> None:
        """`new` has the plan and the settings, and needs no attempts."""
        self._base, self._new, self._margin = base, new, margin
        self._scored, self._recorded = comparable_cases(base), by_case(base.attempts)
        self._tried = by_case(a for a in capability_attempts(base.attempts) if a.status != "skipped")
        manifest = new.runs[0].manifest
        self._edited = edited_suites([base, new])
        self.order = shuffled_cases(manifest.planned)
        self.shared = sum(case in self._scored for case in self.order)
        # Half of the chance of a false `worse` goes to the looks along the way, and half to the last one.
        # Any one shard can call the run worse, so the shards divide it again.
        self._shards = manifest.shard.of if manifest.shard else 1
        self.evidence = Evidence(margin, worse_alpha=ALPHA / 2 / self._shards)
        self.seen = 0
        self._unpaired = 0

    def warnings(self) -> Iterator[str]:
        """Those that are known before anything is paid for."""
        base, new = self._base, self._new
        yield from setup_warnings([base, new])
        if base.conditions.toolset != new.conditions.toolset:
            yield f"the toolsets differ ({base.conditions.toolset}, {new.conditions.toolset})"
        if base.model != new.model:
            yield f"{new.model} is compared with the baseline's only model, {base.model}"
        if base.self_check:
            yield "the baseline is a self-check, not a model's score"
        if lacking := sum(case not in self._recorded for case in self.order):
            yield f"the baseline lacks {lacking} of these {len(self.order)} cases"
        if self.shared < len(self._scored) and self._shards == 1:
            yield f"only {self.shared} of the baseline's {len(self._scored)} cases are selected"
        if missing := left_out(base):
            yield f"the baseline has attempts with no result ({missing})"
        yield from (f"the baseline: {warning}" for warning in base.warnings)

    def add(self, trials: Sequence[Attempt]) -> None:
        """All the trials of the next case in `order`."""
        case = self.order[self.seen]
        self.seen += 1
        if not (before := self._tried.get(case)):
            self._unpaired += not (case in self._recorded or self._base.complete)
        elif case.suite in self._edited and _reworded(before, trials):
            self._unpaired += 1
        else:
            self._unpaired += not self.evidence.add(before, trials)

    @property
    def verdict(self) -> VerdictName:
        test, pairs = self.evidence.test, self.evidence.at_best
        if test.worse.won:
            return "worse"
        if pairs and self.seen == len(self.order):
            last = paired_difference(pairs)
            if last.value < 0 and last.p_value < ALPHA / self._shards:
                return "worse"
        return "not_worse" if test.not_worse.won and self._enough_paired else "undecided"

    @property
    def reason(self) -> str:
        """With the warnings, as a report or a job summary is read without pytest's header."""
        return ". Note: ".join(filter(None, (self._finding, "; ".join(self.warnings()))))

    @property
    def _finding(self) -> str:
        if not (count := len(self.evidence.at_best)):
            return "no case has a result in both runs"
        base, new = self.evidence.shares
        most, least = "at most " * bool(self.evidence.errors), "at least " * bool(self.evidence.base_errors)
        found = f"{most}{new:.1%} correct against {least}{base:.1%} on {count} paired case"
        found += "s" * (count != 1)
        margin = f"{self._margin * 100:g} points"
        if (verdict := self.verdict) != "undecided":
            return f"{found}, " + (
                "a drop too large to be chance"
                if verdict == "worse"
                else f"which rules out a drop of {margin}"
            )
        return f"{found}, which neither shows a drop nor rules out one of {margin}; {self._what_would_settle}"

    @property
    def _enough_paired(self) -> bool:
        count = len(self.evidence.at_best)
        return count >= MIN_PAIRED_SHARE * (count + self._unpaired)

    @property
    def _what_would_settle(self) -> str:
        test = self.evidence.test
        if self.evidence.errors or self.seen < len(self.order):
            return "rerun the errored or missing attempts first"
        if self.evidence.base_errors:
            return "rerun the baseline's errored attempts first"
        if not self._enough_paired:
            return (
                f"{self._unpaired} more are skipped, reworded or unfinished in the baseline, "
                f"and {MIN_PAIRED_SHARE:.0%} must be paired"
            )
        if not (needed := [n for bet in (test.worse, test.not_worse) if (n := bet.values_needed())]):
            return "more trials in both runs, or a wider margin, may settle it"
        return f"about {min(needed)} more cases like these, in both runs, would settle it"
