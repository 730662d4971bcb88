"""A test of paired differences that may be looked at after every case. docs/figures.md has its error rates.

Each claim is a bet against its opposite, placed again on every case. If the claim is false the bet is at best
fair, so by Ville's inequality the chance that it ever multiplies its stake by 1/alpha is at most alpha.
"""

from __future__ import annotations

from math import ceil, exp, fsum, log

from pytest_contextbench.analysis.statistics import ALPHA

# How much of its purse each bettor risks on a case, and its share of the stake.
# Bold bets settle a steady agent soonest, and only cautious ones survive a noisy agent.
_BETTORS = ((0.95, 0.75), (0.55, 0.14), (0.2, 0.08), (0.08, 0.03))
_FURTHEST = 100


class Bet:
    """That the mean of some values, none of them below -1, is above 0."""

    def __init__(self, alpha: float) -> None:
        self._goal = -log(alpha)
        self._log_gains = [0.0] * len(_BETTORS)
        self._count = 0

    def add(self, value: float) -> None:
        self._count += 1
        for index, (risk, _) in enumerate(_BETTORS):
            self._log_gains[index] += log(1 + risk * value)

    @property
    def won(self) -> bool:
        return self._log_wealth(1) >= self._goal

    def values_needed(self) -> int | None:
        """About how many more would win it, if they were like those so far. None if that is out of reach."""
        more = 1
        while more <= _FURTHEST * self._count:
            if self._log_wealth(1 + more / self._count) >= self._goal:
                return more
            more = ceil(more * 1.05)
        return None

    def _log_wealth(self, repeats: float) -> float:
        logs = [
            gain * repeats + log(share) for gain, (_, share) in zip(self._log_gains, _BETTORS, strict=True)
        ]
        top = max(logs)
        return top + log(fsum(exp(each - top) for each in logs))


class SequentialTest:
    """Whether a new agent is worse than a base, or is not worse by the margin."""

    def __init__(self, margin: float, *, worse_alpha: float) -> None:
        self._margin = margin
        self.worse = Bet(worse_alpha)
        self.not_worse = Bet(ALPHA)

    def add(self, low: float, high: float) -> None:
        """One case's change in pass rate. Errors leave it between two bounds, and neither bet gains by that."""
        self.worse.add(-high)
        self.not_worse.add((low + self._margin) / (1 - self._margin))
