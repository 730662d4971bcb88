"""Runs a plan on a corpus, under the default reading or under every reasonable one.

The default reading takes every owner of an anchor, all of their values, the highest of a person's
several records, and the lowest id in a tie that the plan does not break.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations, islice, product

from pytest_contextbench.tasks.corpus.outcomes import Choice, Hop, Outcome, Trace, all_hops
from pytest_contextbench.tasks.corpus.plans import (
    PEOPLE,
    Chain,
    Compare,
    Find,
    Has,
    Keep,
    Lacks,
    Measure,
    Order,
    Plan,
    PlanError,
    Rank,
    Same,
    Step,
    Union,
    Within,
    chains_of,
    columns_needed,
    measures_of,
    walk,
)
from pytest_contextbench.tasks.corpus.tables import People, Several, Tables, absent

MAX_BRANCHES = 20_000
_LAST = Decimal("-Infinity")


def solve(plan: Plan, tables: Tables) -> Outcome:
    """The outcome under the default reading. Raises PlanError if the plan does not fit the corpus."""
    check_fit(plan, tables)
    solver = _Solver(tables, "highest", branching=False)
    return solver.outcome(plan, solver.chain(plan.steps)[0])


def solve_all(plan: Plan, tables: Tables) -> list[Outcome]:
    """The outcomes under every reading, the default first.

    Readings that leave the same people and the same answer are given once, by the one that departs
    least from the default. Raises PlanError as `solve` does, and if there are too many readings.
    """
    check_fit(plan, tables)
    outcomes: dict[tuple[People, str], Outcome] = {}
    for several in _ways_to_take_several(plan):
        solver = _Solver(tables, several, branching=True)
        for trace in solver.chain(plan.steps):
            outcome = solver.outcome(plan, trace)
            outcomes.setdefault((outcome.people, outcome.answer), outcome)
    return list(outcomes.values())


def check_fit(plan: Plan, tables: Tables) -> None:
    """A misspelt field would otherwise match nobody, and look like a wrong key."""
    for name, field in columns_needed(plan):
        tables.check(name, field)


def _ways_to_take_several(plan: Plan) -> Iterator[Several]:
    yield "highest"
    steps = list(walk(plan.steps))
    if any(_is_bare(measure) for step in steps for measure in measures_of(step)):
        yield from ("summed", "latest")
    # "Whose card expires first" is asked of each person's first card; "who earns most" is not.
    sought_low = [step.measure for step in steps if isinstance(step, Keep) and step.high is not None]
    orders = (order for step in steps if isinstance(step, Rank | Compare) for order in step.by)
    sought_low += [order.measure for order in orders if order.direction == "lowest"]
    if any(map(_is_bare, sought_low)):
        yield "lowest"


def _is_bare(measure: Measure) -> bool:
    return measure.aggregate is None and measure.table != PEOPLE


@dataclass(frozen=True)
class _Solver:
    tables: Tables
    several: Several
    branching: bool

    def outcome(self, plan: Plan, trace: Trace) -> Outcome:
        people = trace[-1].people
        if not plan.total:
            return Outcome(trace, self.several, tuple(sorted(map(self.tables.name, people))), None)
        # "How many people" can be 0; "how many pets does that person have" needs a person.
        if not people and plan.total != (Measure("count", PEOPLE),):
            return Outcome(trace, self.several, (), None)
        parts = (self.tables.measure(m, person, self.several) for m in plan.total for person in people)
        return Outcome(trace, self.several, (), sum(filter(None, parts), Decimal(0)))

    def chain(self, steps: Chain) -> list[Trace]:
        traces: list[Trace] = [()]
        for step in steps:
            inner = [self.chain(chain) for chain in chains_of(step)]
            longer = (
                (*trace, hop)
                for trace in traces
                for held in product(*inner)
                for hop in self._hops(step, trace[-1].people if trace else self.tables.everyone, held)
            )
            traces = _distinct(longer) if self.branching else [next(longer)]
        return traces

    def _hops(self, step: Step, people: People, inner: tuple[Trace, ...]) -> Iterator[Hop]:
        """The ways to take one step, the default first."""
        match step:
            case Find():
                yield from self._find(step, people)
            case Same():
                yield from self._same(step, people)
            case Has(table, where):
                yield Hop(step, people & self.tables[table].owners(where), people)
            case Lacks(table, where):
                yield Hop(step, people - self.tables[table].owners(where), people)
            case Keep():
                yield Hop(step, self._kept(step, people), people)
            case Within():
                yield Hop(step, people & inner[0][-1].people, people, inner=inner)
            case Rank(by, top, per):
                groups = self.tables[per.table].holders(per.field).values() if per else [people]
                for winners, choices in self._ranked([people & group for group in groups], by, top):
                    yield Hop(step, winners, people, choices=choices)
            case Union() | Compare():
                sides = [trace[-1].people for trace in inner]
                finalists = frozenset[str]().union(*sides)
                if isinstance(step, Union):
                    yield Hop(step, finalists, finalists, inner=inner)
                    return
                # With nobody on one side there is nothing to compare.
                for winners, choices in self._ranked([finalists] if all(sides) else [], step.by, 1):
                    yield Hop(step, winners, finalists, inner=inner, choices=choices)

    def _find(self, step: Find, people: People) -> Iterator[Hop]:
        owners = self.tables[step.table].owners(step.where)
        if len(owners) < 2:
            yield Hop(step, owners, people)
            return
        anchor = repr(step.where[0][1])
        everyone = Choice("anchor", f"all {len(owners)} owners of {anchor}", default=True)
        yield Hop(step, owners, people, choices=(everyone,))
        for owner in sorted(owners):
            choice = Choice("anchor", f"{self.tables.name(owner)} as the owner of {anchor}")
            yield Hop(step, frozenset({owner}), people, choices=(choice,))

    def _same(self, step: Same, people: People) -> Iterator[Hop]:
        table, field = self.tables[step.column.table], step.column.field
        values, holders = table.values(people, field), table.holders(field)
        if len(values) == 1:
            yield Hop(step, holders[values[0]], people, values)
            return
        every = (Choice("values", f"every {field} ({_some(values)})", default=True),) if values else ()
        yield Hop(step, frozenset[str]().union(*map(holders.__getitem__, values)), people, values, (), every)
        for value in values:
            yield Hop(
                step, holders[value], people, (value,), (), (Choice("values", f"{field} {value} alone"),)
            )

    def _kept(self, step: Keep, people: People) -> People:
        table = self.tables[step.measure.table]
        least = _LAST if step.low is None else table.bound(step.measure, step.low)
        most = -_LAST if step.high is None else table.bound(step.measure, step.high)
        values, none = table.measured(step.measure, self.several), absent(step.measure)
        return frozenset(
            p for p in people if (value := values.get(p, none)) is not None and least <= value <= most
        )

    def _ranked(
        self, groups: Sequence[People], by: tuple[Order, ...], top: int
    ) -> Iterator[tuple[People, tuple[Choice, ...]]]:
        cuts = [self._cut(group, by, top) for group in groups]
        sure = frozenset(person for winners, _, _ in cuts for person in winners)
        ties = [(tied, places) for _, tied, places in cuts if tied]
        if self.branching and math.prod(math.comb(len(tied), places) for tied, places in ties) > MAX_BRANCHES:
            raise _too_many()
        ways = (islice(combinations(*tie), None if self.branching else 1) for tie in ties)
        for picks in product(*ways):
            choices = tuple(
                Choice(
                    "tie",
                    f"a tie of {len(tied)} settled for {_some([self.tables.name(p) for p in pick])}",
                    default=list(pick) == tied[:places],
                )
                for pick, (tied, places) in zip(picks, ties, strict=True)
            )
            yield sure.union(*picks), choices

    def _cut(self, group: People, by: tuple[Order, ...], places: int) -> tuple[list[str], list[str], int]:
        """Those who are surely in the top, those tied for what is left of it, and how much is left."""
        sure: list[str] = []
        tied: Iterable[str] = group
        for number, order in enumerate(by):
            values = self.tables[order.measure.table].measured(order.measure, self.several)
            none, highest = absent(order.measure), order.direction == "highest"
            scores = {}
            for person in tied:
                if (value := values.get(person, none)) is not None:
                    scores[person] = value if highest else -value
                elif number:
                    # Someone with no job loses a tie on salary, but is no candidate for "highest salary".
                    scores[person] = _LAST
            if len(scores) <= places:
                return [*sure, *scores], [], 0
            bar = max(scores.values()) if places == 1 else sorted(scores.values())[-places]
            above = [person for person, score in scores.items() if score > bar] if places > 1 else []
            sure, places = [*sure, *above], places - len(above)
            tied = [person for person, score in scores.items() if score == bar]
            if len(tied) == places:
                return [*sure, *tied], [], 0
        return sure, sorted(tied), places


def _distinct(traces: Iterator[Trace]) -> list[Trace]:
    """One trace for each set of people, since what follows depends on nothing else."""
    best: dict[People, Trace] = {}
    for trace in islice(traces, MAX_BRANCHES):
        known = best.setdefault(trace[-1].people, trace)
        if known is not trace and _departures(trace) < _departures(known):
            best[trace[-1].people] = trace
    if next(traces, None):
        raise _too_many()
    return list(best.values())


def _departures(trace: Trace) -> tuple[int, int]:
    """Of two ways to the same people, "one of the owners" explains more than "one of all their states"."""
    causes = [choice.cause for hop in all_hops(trace) for choice in hop.choices if not choice.default]
    return len(causes), -causes.count("anchor")


def _some(items: Sequence[str]) -> str:
    return ", ".join(items[:5]) + (f" and {len(items) - 5} more" if len(items) > 5 else "")


def _too_many() -> PlanError:
    return PlanError(f"the plan can be read in more than {MAX_BRANCHES:,} ways")
