"""The shape of each type of question. A draft is only likely to be fair; `vetting` has the last word."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from random import Random

from pytest_contextbench.tasks.corpus.generation import vocabulary
from pytest_contextbench.tasks.corpus.generation.trails import GROUP_SIZES, DeadEndError, Trail, Walker
from pytest_contextbench.tasks.corpus.generation.vocabulary import FILTERS, ORDERS, Filter
from pytest_contextbench.tasks.corpus.plans import Compare, Measure, Order, Plan, Rank
from pytest_contextbench.tasks.corpus.tables import Tables

_ONE = range(1, 2)
_A_FEW = range(2, 7)
_ENOUGH_TO_RANK = range(3, GROUP_SIZES.stop)
# A long chain would seldom be finished if one dead end meant starting again.
_TRIES_OF_A_HOP = 8


class Drafter:
    def __init__(self, tables: Tables, rng: Random, hops: int) -> None:
        self._walk = Walker(tables, rng)
        self._rng = rng
        self._most_hops = hops
        self.types: Mapping[str, Callable[[], Plan]] = {
            "aggregation": self._aggregation,
            "comparison_tiebreak": self._comparison_tiebreak,
            "cross_file_counting": self._cross_file_counting,
            "multi_entity_comparison": self._multi_entity_comparison,
            "multi_hop_chain": self._multi_hop_chain,
            "negation": self._negation,
            "set_intersection": self._set_intersection,
            "temporal_reasoning": self._temporal_reasoning,
        }
        """Each drafts one plan, or raises DeadEndError."""

    def _aggregation(self) -> Plan:
        trail = self._people_to_total()
        return Plan(trail.ops, (self._walk.any(m for m in vocabulary.SUMS if m.table not in trail.tables),))

    def _cross_file_counting(self) -> Plan:
        trail = self._people_to_total()
        tables = [table for table in vocabulary.COUNTED if table not in trail.tables]
        counted = self._rng.sample(tables, min(len(tables), self._rng.randint(2, 4)))
        if len(counted) < 2:
            raise DeadEndError
        return Plan(trail.ops, tuple(Measure("count", table) for table in counted))

    def _comparison_tiebreak(self) -> Plan:
        trail = self._best(self._group(), orders=vocabulary.COUNT_ORDERS, filtered=self._chance(0.4))
        if not _tie_breaks(trail):
            raise DeadEndError
        return Plan(trail.ops)

    def _multi_entity_comparison(self) -> Plan:
        hops, filtered = self._hops(), self._chance(0.5)
        one, other = (self._best(self._group(hops, plain=True), filtered=filtered) for _ in range(2))
        # A part matters more easily on the winning side, so the longer side would give the answer away.
        if one.people == other.people or _tie_breaks(one) != _tie_breaks(other):
            raise DeadEndError
        used = one.tables | other.tables
        order = self._walk.any(order for order in vocabulary.COMPARISONS if order.measure.table not in used)
        return Plan((Compare((one.ops, other.ops), (order,)),))

    def _multi_hop_chain(self) -> Plan:
        return Plan(self._best(self._group(self._most_hops), filtered=self._chance(0.7)).ops)

    def _negation(self) -> Plan:
        trail = self._group()
        if self._chance(0.4):
            return Plan(self._best(trail, filters=vocabulary.NEGATIONS, filtered=True).ops)
        if self._chance(0.4):
            trail = self._walk.filter(trail, FILTERS, _ENOUGH_TO_RANK)
        return Plan(_unvisited(self._walk.filter(trail, vocabulary.NEGATIONS, _ONE)).ops)

    def _set_intersection(self) -> Plan:
        trail = self._group()
        if self._chance(0.3):
            trail = self._walk.filter(trail, FILTERS, _ENOUGH_TO_RANK)
        trail = self._walk.overlap(trail)
        return Plan(_unvisited(trail if len(trail.people) == 1 else self._walk.rank(trail)).ops)

    def _temporal_reasoning(self) -> Plan:
        orders, filters = vocabulary.DATE_ORDERS, vocabulary.DATE_FILTERS
        return Plan(self._best(self._group(), orders, filters, filtered=self._chance(0.7)).ops)

    def _people_to_total(self) -> Trail:
        """Whose records to add up: one person's, or those of the top few, or of the few who pass a filter."""
        trail = self._group()
        if self._chance(0.4):
            return self._best(trail, filtered=self._chance(0.4))
        if self._chance(0.6):
            return _unvisited(self._walk.filter(trail, FILTERS, _A_FEW))
        order = self._walk.any(
            order for order in vocabulary.TOP_FEW if order.measure.table not in trail.tables
        )
        top = self._rng.randint(2, 4)
        leaders = self._walk.leaders(trail.people, order, all_scored=True, top=top)
        return _unvisited(trail.then(Rank((order,), top), leaders))

    def _group(self, hops: int | None = None, *, plain: bool = False) -> Trail:
        """The people whom the last hop reaches. `plain` leaves filters and tie-breaks out of the earlier ones."""
        hops = hops or self._hops()
        trail = self._walk.hop(self._walk.anchor())
        for left in reversed(range(1, hops)):
            # Chains tend to merge, so a filter or a tie-break far from the end seldom matters.
            trail = self._onwards(trail, plain=plain or left > 2)
        return trail

    def _onwards(self, group: Trail, *, plain: bool) -> Trail:
        for _ in range(_TRIES_OF_A_HOP):
            with suppress(DeadEndError):
                trail = self._best(group, filtered=not plain and self._chance(0.3))
                if not (plain and _tie_breaks(trail)):
                    return self._walk.hop(trail)
        raise DeadEndError

    def _best(
        self,
        group: Trail,
        orders: Iterable[Order] = ORDERS,
        filters: Iterable[Filter] = FILTERS,
        *,
        filtered: bool,
    ) -> Trail:
        if not filtered:
            return self._walk.rank(group, orders)
        for _ in range(_TRIES_OF_A_HOP):
            with suppress(DeadEndError):
                trail = self._walk.rank(self._walk.filter(group, filters, _ENOUGH_TO_RANK), orders)
                if not trail.people & self._walk.leaders(group.people, _orders(trail)[0], all_scored=False):
                    return trail
        raise DeadEndError

    def _hops(self) -> int:
        return 1 if self._chance(0.6) else self._rng.randint(2, self._most_hops)

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability


def _orders(trail: Trail) -> tuple[Order, ...]:
    last = trail.ops[-1]
    assert isinstance(last, Rank)
    return last.by


def _tie_breaks(trail: Trail) -> int:
    return len(_orders(trail)) - 1


def _unvisited(trail: Trail) -> Trail:
    if trail.people & trail.visited:
        raise DeadEndError
    return trail
