"""What a run has spent, against what it may."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.spend import Charge

# A subagent's first calls may be far dearer than any so far.
_MARGIN = 10


@dataclass
class Budget:
    limit_usd: float | None
    spent_usd: float = 0.0
    unpriced_calls: int = 0
    _dearest_call_usd: float | None = None
    _unfinished: defaultdict[Key, float] = field(default_factory=lambda: defaultdict(float))
    _finished: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """What each scored attempt cost, by variant."""

    def add(self, charge: Charge, key: Key | None = None) -> str | None:
        """Returns why the run must make no more calls, if it must not."""
        usd = charge.usage.cost_usd
        self.spent_usd += usd or 0.0
        self.unpriced_calls += usd is None
        if (
            charge.usage.input_tokens
        ):  # Not a call that timed out, nor the sum of those whose charges were lost.
            self._dearest_call_usd = max(self._dearest_call_usd or 0.0, usd or 0.0)
        if key:
            self._unfinished[key] += usd or 0.0
        if self.limit_usd is None:
            return None
        if usd is None:
            return (
                f"a call to {charge.called} had no price or no token count, so the budget cannot be enforced"
            )
        return f"the budget of ${self.limit_usd:g} is spent" if self.spent_usd >= self.limit_usd else None

    def observe(self, result: Attempt) -> None:
        self._unfinished.pop(result.key, None)
        if result.scored:
            self._finished[result.model].append(result.paid_usd or 0.0)

    def allows(self, key: Key, older: Sequence[Key], out: Sequence[Key]) -> bool:
        """Whether an attempt may make a call now. `out` has an attempt for each call that is out."""
        if self.limit_usd is None:
            return True
        if (dearest := self._dearest_call_usd) is None:
            # The first call goes alone, to show what one costs.
            return key not in out and not (out and older)
        left = self.limit_usd - self.spent_usd
        # Each attempt may overshoot by one call, so any beyond that must fit in what is left.
        extra = len(out) + 1 - len({*out, key})
        if extra and extra * _MARGIN * dearest >= left:
            return False
        # Half-finished attempts give no verdict, so what is left goes to the oldest.
        left -= dearest * sum(each not in (*older, key) for each in out)
        usual = {model: self._usual_usd(model) for model in {each.model for each in (*older, key)}}
        needs = (usual[each.model] - self._unfinished.get(each, 0.0) for each in (*older, key))
        return not older or sum(max(need, dearest) for need in needs) <= left

    def _usual_usd(self, model: str) -> float:
        """Until one has finished, the attempt that is furthest along is taken to be a third done."""
        if self._finished[model]:
            return fmean(self._finished[model])
        return 3 * max((usd for key, usd in self._unfinished.items() if key.model == model), default=0.0)
