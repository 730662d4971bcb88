"""Intervals and tests on plain numbers. docs/metrics.md gives the methods."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, erfc, exp, fsum, gcd, lcm, sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

ALPHA = 0.05
MIN_PAIRS = 6
"""With fewer cases, even losing every one has a p-value above ALPHA."""

_Z = NormalDist().inv_cdf(1 - ALPHA / 2)
_Z_POWER = NormalDist().inv_cdf(0.8)
_MAX_EXACT_WORK = 2_000_000


class Interval(NamedTuple):
    """A 95% confidence interval."""

    low: float
    high: float


class Outcomes(NamedTuple):
    """The scored trials of one case."""

    passes: int
    trials: int

    @property
    def share(self) -> float:
        return self.passes / self.trials


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval
    cases: int


@dataclass(frozen=True, kw_only=True)
class Difference:
    """New less base, as a mean over paired cases."""

    value: float
    interval: Interval
    p_value: float
    won: int
    lost: int
    tied: int
    smallest_detectable: float | None
    """The true difference that this much data would detect four times in five. None if it can detect none."""

    @property
    def significant(self) -> bool:
        return self.p_value < ALPHA


def proportion(cases: Sequence[Outcomes]) -> Estimate:
    """Passes over trials, with the trials of one case as a cluster."""
    return _mean_share([case.share for case in cases], [case.trials for case in cases])


def macro_average(groups: Sequence[Sequence[Outcomes]]) -> Estimate:
    """The mean of the groups' proportions, so that a large group weighs no more than a small one."""
    weights: list[float] = []
    for group in groups:
        trials = sum(case.trials for case in group)
        weights += [case.trials / trials for case in group]
    return _mean_share([case.share for group in groups for case in group], weights)


def pass_at_k(cases: Sequence[Outcomes], k: int) -> Estimate:
    """The chance that at least one of k trials passes. Unbiased, over the cases with k trials or more."""
    shares = [1 - comb(n - passes, k) / comb(n, k) for passes, n in cases if n >= k]
    return _mean_share(shares, [1] * len(shares))


def pass_all_k(cases: Sequence[Outcomes], k: int) -> Estimate:
    """pass^k, the chance that all of k trials pass. Unbiased, over the cases with k trials or more."""
    shares = [comb(passes, k) / comb(n, k) for passes, n in cases if n >= k]
    return _mean_share(shares, [1] * len(shares))


def paired_difference(pairs: Sequence[tuple[Outcomes, Outcomes]]) -> Difference:
    """Each pair is one case: base, then new. The interval leaves out 0 exactly when p is below ALPHA."""
    # Scaled to integers, so that ties are exact.
    parts = lcm(*{side.trials for pair in pairs for side in pair})
    changes = [new.passes * parts // new.trials - base.passes * parts // base.trials for base, new in pairs]
    total, squares = sum(changes) / parts, sum(change**2 for change in changes) / parts**2
    # Bonett and Price's adjustment: an added win and loss keep the coverage up when few cases differ.
    padded = len(changes) + 2
    centre, error = total / padded, sqrt(squares + 2 - total**2 / padded) / padded
    low, high = max(centre - _Z * error, -1.0), min(centre + _Z * error, 1.0)
    p_value = _sign_flip_p([change for change in changes if change])
    if low <= 0 <= high and p_value < ALPHA:
        # Flipping signs assumes a symmetry that unequal numbers of trials break.
        p_value = _two_sided(centre / error)
    if p_value >= ALPHA:
        low, high = min(low, 0.0), max(high, 0.0)
    value = total / len(changes)
    return Difference(
        value=value,
        interval=Interval(min(low, value), max(high, value)),
        p_value=p_value,
        won=sum(change > 0 for change in changes),
        lost=sum(change < 0 for change in changes),
        tied=changes.count(0),
        smallest_detectable=_smallest_detectable(len(changes), noise=max(squares - abs(total), 0.0)),
    )


def paired_ratio(pairs: Sequence[tuple[float, float]]) -> Estimate | None:
    """Total new over total base, by the delta method on its logarithm. None on few cases or a total of 0."""
    count = len(pairs)
    if count < MIN_PAIRS:
        return None
    base, new = (fmean(side) for side in zip(*pairs, strict=True))
    if not (base and new):
        return None
    variance = fsum((after / new - before / base) ** 2 for before, after in pairs) / (count - 1)
    spread = exp(student_t(count - 1) * sqrt(variance / count))
    # Rounded, or the noise of floating point would pass for a change where every case cost the same.
    low, value, high = (round(new / base * factor, 9) for factor in (1 / spread, 1, spread))
    return Estimate(value, Interval(low, high), count)


def _mean_share(shares: Sequence[float], weights: Sequence[float]) -> Estimate:
    """Wilson's interval at the effective sample size, since the trials of a case are correlated."""
    total, count = fsum(weights), len(shares)
    mean = fsum(w * share for w, share in zip(weights, shares, strict=True)) / total
    variance = fsum(w * (share - mean) ** 2 for w, share in zip(weights, shares, strict=True)) / total
    # 1 when the trials of a case always agree, so that more of them add nothing.
    agreement = min(variance / (mean * (1 - mean)), 1.0) if 0 < mean < 1 else 1.0
    # A few cases estimate that poorly, so it is shrunk towards 1 with a prior worth three cases.
    # Near 100%, only the cases with a failure show whether failures repeat, and the reverse near 0%.
    informative = min(sum(share > 0 for share in shares), sum(share < 1 for share in shares))
    agreement = (informative * agreement + 3) / (informative + 3)
    size = total**2 / fsum(w**2 for w in weights) / agreement
    centre = (mean * size + _Z**2 / 2) / (size + _Z**2)
    half = _Z * sqrt(mean * (1 - mean) * size + _Z**2 / 4) / (size + _Z**2)
    interval = Interval(centre - half if mean > 0 else 0.0, centre + half if mean < 1 else 1.0)
    return Estimate(mean, interval, count)


def _sign_flip_p(changes: Sequence[int]) -> float:
    """The p-value of an exact sign-flip test. With one trial a case, this is McNemar's test."""
    if not sum(changes):
        return 1.0
    unit = gcd(*changes)
    steps = [change // unit for change in changes]
    lesser = min(sum(step for step in steps if step > 0), -sum(step for step in steps if step < 0))
    if lesser * len(steps) > _MAX_EXACT_WORK:
        return _two_sided((abs(sum(steps)) - 1) / sqrt(sum(step**2 for step in steps)))
    chances = [1.0] + [0.0] * lesser
    for step in map(abs, steps):
        chances = [(p + (chances[i - step] if i >= step else 0.0)) / 2 for i, p in enumerate(chances)]
    return min(2 * fsum(chances), 1.0)


def _smallest_detectable(cases: int, *, noise: float) -> float | None:
    """The share of cases that must change for 80% power. `noise` is the squared change that cancelled."""
    if cases < MIN_PAIRS:
        return None
    for moved in range(MIN_PAIRS, cases):
        needed = _Z * sqrt(noise + moved) + 1 + _Z_POWER * sqrt(noise + moved * (1 - moved / cases))
        if moved >= needed:
            return moved / cases
    return 1.0


def student_t(freedom: int) -> float:
    """Its 97.5% point, by the Cornish-Fisher series: within 0.002 from five degrees of freedom up."""
    z = _Z
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + fsum(term / freedom**power for power, term in enumerate(terms, 1))


def _two_sided(z: float) -> float:
    return erfc(abs(z) / sqrt(2))
