"""Random walks from person to person, each recorded as the chain of steps that retraces it.

Sets of people are only ever measured or sorted here. Their order differs between processes.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from random import Random
from typing import TypeVar

from pytest_contextbench.tasks.corpus.generation.vocabulary import ANCHORS, FILTERS, LINKS, ORDERS, Filter
from pytest_contextbench.tasks.corpus.plans import (
    Chain,
    Find,
    Operation,
    Order,
    Plan,
    Rank,
    Same,
    Within,
    columns_of,
)
from pytest_contextbench.tasks.corpus.solver import solve
from pytest_contextbench.tasks.corpus.tables import People, Tables

T = TypeVar("T")

# A smaller group is no search, and a larger one (a state, among thousands of people) is mere drudgery.
GROUP_SIZES = range(4, 61)
MAX_TIE_BREAKS = 2


class DeadEndError(Exception):
    """The walk cannot go on as asked. Another may."""


@dataclass(frozen=True, slots=True)
class Trail:
    ops: Chain
    people: People
    """Who is left."""
    visited: People
    """Those whom a hop started from. A walk never ends on one, so it makes no difference whether a reader
    counts a person among "those who share a city with" that person."""
    tables: frozenset[str] = frozenset()
    """Those that this hop has used. It uses none twice: after "the same employer", "the best-paid job"
    could mean a job with that employer or with any."""
    origin: People = frozenset()
    """Whom this hop started from. The next never reaches them, or this one could be skipped."""

    def then(self, op: Operation, people: People) -> Trail:
        used = self.tables | {table for table, _ in columns_of(op)}
        return Trail((*self.ops, op), people, self.visited, used, self.origin)


class Walker:
    """Each method raises DeadEndError if its random choice leads nowhere."""

    def __init__(self, tables: Tables, rng: Random) -> None:
        self._tables = tables
        self._rng = rng
        self._passing = {op: solve(Plan((op,)), tables).people for op in FILTERS}

    def any(self, options: Iterable[T]) -> T:
        if not (listed := list(options)):
            raise DeadEndError
        return self._rng.choice(listed)

    def anchor(self, person: str | None = None) -> Trail:
        """Starts from a record that only one person has."""
        name, fields = self.any(ANCHORS)
        table = self._tables[name]
        record = self.any(table.by_owner.get(person, ())) if person else self._rng.choice(table.records)
        where = tuple((field, record.fields[field]) for field in fields)
        if len(owners := table.owners(where)) > 1:
            raise DeadEndError
        return Trail((Find(name, where),), owners, frozenset())

    def hop(self, trail: Trail, avoiding: frozenset[str] = frozenset()) -> Trail:
        """From one person to all who share something of which that person has only one."""
        last = [op.column.table for op in trail.ops if isinstance(op, Same)][-1:]
        groups = []
        for column in LINKS:
            if column.table not in avoiding and column.table not in last:
                table = self._tables[column.table]
                values = table.values(trail.people, column.field)
                if len(values) == 1 and len(group := table.index(column.field)[values[0]]) in GROUP_SIZES:
                    groups.append((column, group))
        column, group = self.any((column, group) for column, group in groups if not group & trail.origin)
        onward = Trail(trail.ops, group, trail.visited | trail.people, origin=trail.people)
        return onward.then(Same(column), group)

    def filter(self, trail: Trail, filters: Iterable[Filter], leaving: range) -> Trail:
        options = [
            (op, kept)
            for op in filters
            if len(kept := trail.people & self._passing[op]) in leaving
            and kept != trail.people
            and columns_of(op)[0][0] not in trail.tables
        ]
        return trail.then(*self.any(options))

    def overlap(self, trail: Trail) -> Trail:
        """Keeps those who are also in a second group, which has an anchor of its own."""
        member = frozenset({self.any(sorted(trail.people - trail.visited))})
        other = self.hop(Trail((), member, frozenset()), trail.tables)
        anchor = self.anchor(self.any(sorted(other.people - trail.people - trail.visited)))
        chain = (*anchor.ops, *other.ops)
        narrowed = trail.then(Within(chain), trail.people & other.people)
        return replace(narrowed, tables=trail.tables | other.tables)

    def rank(self, trail: Trail, orders: Iterable[Order] = ORDERS) -> Trail:
        """Picks one person, with as many tie-breaks as that takes."""
        by: list[Order] = []
        used, leaders = set(trail.tables), trail.people
        while len(leaders) > 1 and len(by) <= MAX_TIE_BREAKS:
            order = self.any(o for o in (ORDERS if by else orders) if o.measure.table not in used)
            ahead = self.leaders(leaders, order, all_scored=bool(by))
            if ahead == leaders:
                raise DeadEndError
            by.append(order)
            used.add(order.measure.table)
            leaders = ahead
        if not by or len(leaders) != 1 or leaders & trail.visited:
            raise DeadEndError
        return trail.then(Rank(tuple(by)), leaders)

    def leaders(self, people: People, order: Order, *, all_scored: bool, top: int = 1) -> People:
        """`all_scored` is for tie-breaks, whose words do not say how someone with no such record fares."""
        measured = ((person, self._tables.measure(order.measure, person)) for person in people)
        scores = {person: score for person, score in measured if score is not None}
        if len(scores) <= top or (all_scored and len(scores) < len(people)):
            raise DeadEndError
        best = sorted(scores.values(), reverse=order.direction == "highest")[:top]
        return frozenset(person for person, score in scores.items() if score in best)
