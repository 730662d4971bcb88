"""Samples random plans from a template for each type of question. `validation` rejects the unfair ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from random import Random

from pytest_contextbench.tasks.corpus.generation import vocabulary
from pytest_contextbench.tasks.corpus.generation.vocabulary import FILTERS, ORDERS
from pytest_contextbench.tasks.corpus.generation.walks import GROUP_SIZES, DeadEndError, RandomWalker, Walk
from pytest_contextbench.tasks.corpus.plans import Compare, Filter, Measure, Order, Plan, Rank
from pytest_contextbench.tasks.corpus.tables import Tables

_ONE = range(1, 2)
_A_FEW = range(2, 7)
_ENOUGH_TO_RANK = range(3, GROUP_SIZES.stop)
# A long chain would seldom be finished if one dead end meant starting again.
_TRIES_PER_HOP = 8


class PlanSampler:
    def __init__(self, tables: Tables, rng: Random, hops: int) -> None:
        self._walker = RandomWalker(tables, rng)
        self._rng = rng
        self._max_hops = hops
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
        """Each samples one plan, or raises DeadEndError."""

    def _aggregation(self) -> Plan:
        walk = self._people_to_total()
        return Plan(walk.chain, (self._walker.any(m for m in vocabulary.SUMS if m.table not in walk.tables),))

    def _cross_file_counting(self) -> Plan:
        walk = self._people_to_total()
        tables = [table for table in vocabulary.COUNTED if table not in walk.tables]
        counted = self._rng.sample(tables, min(len(tables), self._rng.randint(2, 4)))
        if len(counted) < 2:
            raise DeadEndError
        return Plan(walk.chain, tuple(Measure("count", table) for table in counted))

    def _comparison_tiebreak(self) -> Plan:
        walk = self._best(self._group(), orders=vocabulary.COUNT_ORDERS, filtered=self._chance(0.4))
        if not _tie_breaks(walk):
            raise DeadEndError
        return Plan(walk.chain)

    def _multi_entity_comparison(self) -> Plan:
        hops, filtered = self._hops(), self._chance(0.5)
        one, other = (self._best(self._group(hops, plain=True), filtered=filtered) for _ in range(2))
        # Extra tie-breaks pass validation more often on the winning side, which would give the answer away.
        if one.people == other.people or _tie_breaks(one) != _tie_breaks(other):
            raise DeadEndError
        used = one.tables | other.tables
        order = self._walker.any(order for order in vocabulary.COMPARISONS if order.measure.table not in used)
        return Plan((Compare((one.chain, other.chain), (order,)),))

    def _multi_hop_chain(self) -> Plan:
        return Plan(self._best(self._group(self._max_hops), filtered=self._chance(0.7)).chain)

    def _negation(self) -> Plan:
        walk = self._group()
        if self._chance(0.4):
            return Plan(self._best(walk, filters=vocabulary.NEGATIONS, filtered=True).chain)
        if self._chance(0.4):
            walk = self._walker.filter(walk, FILTERS, _ENOUGH_TO_RANK)
        return Plan(_unvisited(self._walker.filter(walk, vocabulary.NEGATIONS, _ONE)).chain)

    def _set_intersection(self) -> Plan:
        walk = self._group()
        if self._chance(0.3):
            walk = self._walker.filter(walk, FILTERS, _ENOUGH_TO_RANK)
        walk = self._walker.overlap(walk)
        return Plan(_unvisited(walk if len(walk.people) == 1 else self._walker.rank(walk)).chain)

    def _temporal_reasoning(self) -> Plan:
        orders, filters = vocabulary.DATE_ORDERS, vocabulary.DATE_FILTERS
        return Plan(self._best(self._group(), orders, filters, filtered=self._chance(0.7)).chain)

    def _people_to_total(self) -> Walk:
        """Whose records to add up: one person's, or those of the top few, or of the few who pass a filter."""
        walk = self._group()
        if self._chance(0.4):
            return self._best(walk, filtered=self._chance(0.4))
        if self._chance(0.6):
            return _unvisited(self._walker.filter(walk, FILTERS, _A_FEW))
        order = self._walker.any(
            order for order in vocabulary.TOP_FEW if order.measure.table not in walk.tables
        )
        top = self._rng.randint(2, 4)
        leaders = self._walker.leaders(walk.people, order, all_scored=True, top=top)
        return _unvisited(walk.then(Rank((order,), top), leaders))

    def _group(self, hops: int | None = None, *, plain: bool = False) -> Walk:
        """The people whom the last hop reaches. `plain` leaves filters and tie-breaks out of the earlier ones."""
        hops = hops or self._hops()
        walk = self._walker.hop(self._walker.anchor())
        for left in reversed(range(1, hops)):
            # Walks tend to converge, so a filter or a tie-break far from the end seldom changes the answer.
            walk = self._next_hop(walk, plain=plain or left > 2)
        return walk

    def _next_hop(self, group: Walk, *, plain: bool) -> Walk:
        for _ in range(_TRIES_PER_HOP):
            with suppress(DeadEndError):
                walk = self._best(group, filtered=not plain and self._chance(0.3))
                if not (plain and _tie_breaks(walk)):
                    return self._walker.hop(walk)
        raise DeadEndError

    def _best(
        self,
        group: Walk,
        orders: Iterable[Order] = ORDERS,
        filters: Iterable[Filter] = FILTERS,
        *,
        filtered: bool,
    ) -> Walk:
        if not filtered:
            return self._walker.rank(group, orders)
        for _ in range(_TRIES_PER_HOP):
            with suppress(DeadEndError):
                walk = self._walker.rank(self._walker.filter(group, filters, _ENOUGH_TO_RANK), orders)
                if not walk.people & self._walker.leaders(group.people, _orders(walk)[0], all_scored=False):
                    return walk
        raise DeadEndError

    def _hops(self) -> int:
        return 1 if self._chance(0.6) else self._rng.randint(2, self._max_hops)

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability


def _orders(walk: Walk) -> tuple[Order, ...]:
    last = walk.chain[-1]
    assert isinstance(last, Rank)
    return last.by


def _tie_breaks(walk: Walk) -> int:
    return len(_orders(walk)) - 1


def _unvisited(walk: Walk) -> Walk:
    if walk.people & walk.visited:
        raise DeadEndError
    return walk
