"""Random walks from person to person, each recorded as the chain of operations that reproduces it.

The order of a set differs between processes, so sort any set of people before choosing from it.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from random import Random
from typing import TypeVar

from pytest_contextbench.tasks.corpus import plans
from pytest_contextbench.tasks.corpus.generation.vocabulary import ANCHORS, FILTERS, LINKS, ORDERS
from pytest_contextbench.tasks.corpus.plans import Chain, Operation, Order, Plan, columns_of
from pytest_contextbench.tasks.corpus.solver import solve
from pytest_contextbench.tasks.corpus.tables import People, Tables

T = TypeVar("T")

# A smaller group is trivial to search. A larger one makes the question longer to answer, but no harder.
GROUP_SIZES = range(4, 61)
MAX_TIE_BREAKS = 2


class DeadEndError(Exception):
    """This walk cannot be continued. The caller can try another."""


@dataclass(frozen=True, slots=True)
class Walk:
    chain: Chain
    people: People
    """The people that the operations leave."""
    visited: People
    """Everyone that a hop started from. A walk never ends on one of them, so the answer is the same
    whether or not "those who share a city with X" includes X."""
    tables: frozenset[str] = frozenset()
    """The tables used since the last hop. None is used twice: after "the same employer", "the best-paid job"
    could mean a job with that employer or with any."""
    origin: People = frozenset()
    """The person that the last hop started from. If the next hop reached them, the last would be redundant."""

    def then(self, op: Operation, people: People) -> Walk:
        used = self.tables | {table for table, _ in columns_of(op)}
        return Walk((*self.chain, op), people, self.visited, used, self.origin)


class RandomWalker:
    """Each method raises DeadEndError if its random choice leads nowhere."""

    def __init__(self, tables: Tables, rng: Random) -> None:
        self._tables = tables
        self._rng = rng
        self._passing = {op: solve(Plan((op,)), tables).people for op in FILTERS}

    def any(self, options: Iterable[T]) -> T:
        if not (listed := list(options)):
            raise DeadEndError
        return self._rng.choice(listed)

    def anchor(self, person: str | None = None) -> Walk:
        """Starts from a record that only one person has."""
        name, fields = self.any(ANCHORS)
        table = self._tables[name]
        record = self.any(table.by_owner.get(person, ())) if person else self._rng.choice(table.records)
        where = tuple((field, record.fields[field]) for field in fields)
        if len(owners := table.owners(where)) > 1:
            raise DeadEndError
        return Walk((plans.Find(name, where),), owners, frozenset())

    def hop(self, walk: Walk, avoiding: frozenset[str] = frozenset()) -> Walk:
        """From one person to all who share a value with them, in a column where they have only one."""
        last = [op.column.table for op in walk.chain if isinstance(op, plans.Same)][-1:]
        groups = []
        for column in LINKS:
            if column.table not in avoiding and column.table not in last:
                table = self._tables[column.table]
                values = table.values(walk.people, column.field)
                if len(values) == 1 and len(group := table.index(column.field)[values[0]]) in GROUP_SIZES:
                    groups.append((column, group))
        column, group = self.any((column, group) for column, group in groups if not group & walk.origin)
        onward = Walk(walk.chain, group, walk.visited | walk.people, origin=walk.people)
        return onward.then(plans.Same(column), group)

    def filter(self, walk: Walk, filters: Iterable[plans.Filter], leaving: range) -> Walk:
        options = [
            (op, kept)
            for op in filters
            if len(kept := walk.people & self._passing[op]) in leaving
            and kept != walk.people
            and columns_of(op)[0][0] not in walk.tables
        ]
        return walk.then(*self.any(options))

    def overlap(self, walk: Walk) -> Walk:
        """Keeps those who are also in a second group, which has an anchor of its own."""
        member = frozenset({self.any(sorted(walk.people - walk.visited))})
        other = self.hop(Walk((), member, frozenset()), walk.tables)
        anchor = self.anchor(self.any(sorted(other.people - walk.people - walk.visited)))
        narrowed = walk.then(plans.Within((*anchor.chain, *other.chain)), walk.people & other.people)
        return replace(narrowed, tables=walk.tables | other.tables)

    def rank(self, walk: Walk, orders: Iterable[Order] = ORDERS) -> Walk:
        """Picks one person, with as many tie-breaks as that takes."""
        by: list[Order] = []
        used, leaders = set(walk.tables), walk.people
        while len(leaders) > 1 and len(by) <= MAX_TIE_BREAKS:
            order = self.any(o for o in (ORDERS if by else orders) if o.measure.table not in used)
            ahead = self.leaders(leaders, order, all_scored=bool(by))
            if ahead == leaders:
                raise DeadEndError
            by.append(order)
            used.add(order.measure.table)
            leaders = ahead
        if not by or len(leaders) != 1 or leaders & walk.visited:
            raise DeadEndError
        return walk.then(plans.Rank(tuple(by)), leaders)

    def leaders(self, people: People, order: Order, *, all_scored: bool, top: int = 1) -> People:
        """The first `top` by the order. Tie-breaks set `all_scored`, as their wording ignores missing values."""
        measured = ((person, self._tables.measure(order.measure, person)) for person in people)
        scores = {person: score for person, score in measured if score is not None}
        if len(scores) <= top or (all_scored and len(scores) < len(people)):
            raise DeadEndError
        best = sorted(scores.values(), reverse=order.direction == "highest")[:top]
        return frozenset(person for person, score in scores.items() if score in best)
