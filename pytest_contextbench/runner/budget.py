"""What a run has spent, against what it may."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_contextbench.records.spend import Charge


@dataclass
class Budget:
    limit_usd: float | None
    spent_usd: float = 0.0
    unpriced_calls: int = 0
    _dearest_call_usd: float = 0.0

    def add(self, charge: Charge) -> str | None:
        """Returns why the run must make no more calls, if it must not."""
        usd = charge.usage.cost_usd
        self.spent_usd += usd or 0.0
        self.unpriced_calls += usd is None
        self._dearest_call_usd = max(self._dearest_call_usd, usd or 0.0)
        if self.limit_usd is None:
            return None
        if usd is None:
            return f"a call to {charge.called} had no price or no token count, so the budget cannot be kept"
        return f"the budget of ${self.limit_usd:g} is spent" if self.spent_usd >= self.limit_usd else None

    def has_room_for(self, calls: int) -> bool:
        """Whether it would bear this many more calls, each as dear as the dearest so far."""
        return self.limit_usd is None or self.spent_usd + calls * self._dearest_call_usd < self.limit_usd
