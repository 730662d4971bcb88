"""Chooses the route that the reference model takes with file tools, by branch and bound.

The best has the fewest steps, then the fewest calls, within a budget of characters read. If none is within
the budget, the best is the one that reads least.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pytest_contextbench.tasks.corpus.reference.lines import Request
from pytest_contextbench.tasks.corpus.reference.needs import Group
from pytest_contextbench.tasks.corpus.reference.route import LISTED, SAMPLED, Opening, Route
from pytest_contextbench.tasks.corpus.reference.sizes import shared_chars
from pytest_contextbench.tasks.corpus.reference.ways import Source, Way

READ_BUDGET = 100_000
MAX_STEPS = 100
"""The default step limit. A route that reads less is no use if it cannot be run."""
# The needs of all the partial routes weighed. Past this the best route so far is taken, so that a plan
# with very many hops is still quick to measure.
_MAX_EFFORT = 200_000


class Cost(NamedTuple):
    steps: int
    calls: int
    chars: int

    def rank(self, budget: int) -> tuple[int, ...]:
        """Lower is better. It never falls as a cost rises, so it also ranks lower bounds."""
        if self.steps > MAX_STEPS:
            return (2, *self)
        return (0, *self) if self.chars <= budget else (1, self.chars, self.steps, self.calls)


class _Choice(NamedTuple):
    """An opening, with what follows from it whichever ways are taken."""

    opening: Opening
    ways: Mapping[int, Sequence[Way]]
    requests: frozenset[Request]
    looked_up: frozenset[int]
    calls: int
    chars: int


class Partial(NamedTuple):
    """A route that is still being chosen. First each file gets an opening, and then each need a way."""

    openings: Mapping[str, Opening]
    ways: Mapping[int, Sequence[Way]]
    """Those still open, by need."""
    requests: Mapping[str, frozenset[Request]]
    looked_up: frozenset[int]
    cost: Cost
    """No completion costs less in any respect."""


class Search:
    def __init__(
        self, groups: Sequence[Group], sources: Mapping[str, Source], fixed: Cost, budget: int
    ) -> None:
        """`fixed` is the cost of listing the corpus and of giving the answer."""
        self._groups, self._sources, self._fixed, self._budget = groups, sources, fixed, budget
        self._needs = [need for group in groups for need in group.needs]
        numbers: dict[str, list[int]] = {}
        for number, need in enumerate(self._needs):
            numbers.setdefault(need.table, []).append(number)
        choices = {table: list(self._openings(table, numbers[table])) for table in numbers}
        self._least_chars = {table: min((c.chars for c in choices[table]), default=0) for table in choices}
        # The file that is needed most often has the most effect on the steps, so it is decided first.
        self._choices = dict(sorted(choices.items(), key=lambda pair: -len(numbers[pair[0]])))

    def best(self) -> Partial | None:
        """None if the tools cannot show what the plan needs."""
        best, to_beat, effort = None, Cost(10**9, 0, 0).rank(self._budget), 0
        stack = [self.start()] if all(self._choices.values()) else []
        while stack and (best is None or effort < _MAX_EFFORT):
            partial = stack.pop()
            if (rank := partial.cost.rank(self._budget)) >= to_beat:
                continue
            if (branches := self.branches(partial)) is None:
                best, to_beat = partial, rank
                continue
            hopeful = [self.timed(each) for each in branches if each.cost.rank(self._budget) < to_beat]
            effort += len(hopeful) * len(self._needs)
            stack += sorted(hopeful, key=lambda each: each.cost.rank(self._budget))[::-1]
        return best

    def start(self) -> Partial:
        steps, calls, chars = self._fixed
        cost = Cost(steps, calls + len(self._choices), chars + sum(self._least_chars.values()))
        return Partial({}, {}, {}, frozenset(), cost)

    def branches(self, partial: Partial) -> list[Partial] | None:
        """One for each way to make the next choice, or None if none is left. Their steps are not updated."""
        openings, ways, requests, looked_up, (steps, calls, chars) = partial
        if table := next((table for table in self._choices if table not in openings), None):
            calls, chars = calls - 1, chars - self._least_chars[table]
            return [
                Partial(
                    {**openings, table: each.opening},
                    {**ways, **each.ways},
                    {**requests, table: each.requests},
                    looked_up | each.looked_up,
                    Cost(
                        steps,
                        calls + each.calls + self._people(each.looked_up - looked_up),
                        chars + each.chars,
                    ),
                )
                for each in self._choices[table]
            ]
        if (number := next((n for n in range(len(ways)) if len(ways[n]) > 1), None)) is None:
            return None
        table = self._needs[number].table
        made, sizes = requests[table], self._sources[table].sizes
        return [
            Partial(
                openings,
                {**ways, number: [way]},
                {**requests, table: made | way.requests},
                looked_up | way.looked_up,
                Cost(
                    steps,
                    calls + len(way.calls - made) + self._people(way.looked_up - looked_up),
                    chars + sizes.chars(way.requests - made),
                ),
            )
            for way in ways[number]
        ]

    def timed(self, partial: Partial) -> Partial:
        steps = self._known(partial)[-1] - LISTED + self._fixed.steps
        return Partial(*partial[:-1], Cost(steps, partial.cost.calls, partial.cost.chars))

    def route(self, chosen: Partial) -> tuple[Route, Cost]:
        """With its exact cost, which is lower than `chosen.cost` if someone is in two groups by chance."""
        known = self._known(chosen)
        fetches = {each for (way,) in chosen.ways.values() for each in way.schedule(self._groups, known)}
        route = Route(chosen.openings, sorted(fetches))
        sizes = {table: self._sources[table].sizes for table in chosen.openings}
        steps = list(route.steps(self._groups, {table: each.lines for table, each in sizes.items()}))
        calls = [each for step in steps for each in step]
        chars = sum(shared_chars([sizes[table] for table in tables], request) for tables, request in calls)
        fixed = self._fixed
        return route, Cost(fixed.steps + len(steps), fixed.calls + len(calls), fixed.chars + chars)

    def _openings(self, table: str, numbers: list[int]) -> Iterator[_Choice]:
        source = self._sources[table]
        for opening, ways in source.choices([self._needs[n] for n in numbers], self._groups):
            calls = requests = frozenset([opening.first, *opening.bulk])
            looked_up = frozenset[int]()
            for each in ways:
                calls |= frozenset.intersection(*(way.calls for way in each))
                requests |= frozenset.intersection(*(way.requests for way in each))
                looked_up |= frozenset.intersection(*(way.looked_up for way in each))
            by_need = dict(zip(numbers, ways, strict=True))
            yield _Choice(opening, by_need, requests, looked_up, len(calls), source.sizes.chars(requests))

    def _people(self, groups: frozenset[int]) -> int:
        """One search for a person covers all the files, so it is a single call."""
        return sum(len(self._groups[number].people) for number in groups) if groups else 0

    def _known(self, partial: Partial) -> list[int]:
        """The earliest step after which each group can be known. The search spends most of its time here."""
        known: list[int] = []
        number = 0
        for group in self._groups:
            step = LISTED
            for earlier in group.after:
                step = known[earlier] if known[earlier] > step else step
            for _ in group.needs:
                soonest = None
                for way in partial.ways.get(number, ()):
                    met = way.earliest
                    for source, delay in way.delays:
                        met = known[source] + delay if known[source] + delay > met else met
                    soonest = met if soonest is None or met < soonest else soonest
                step = max(step, soonest or SAMPLED)
                number += 1
            known.append(step)
        return known
