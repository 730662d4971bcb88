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

from pytest_contextbench.tasks.corpus import plans
from pytest_contextbench.tasks.corpus.outcomes import Assumption, Hop, Outcome, Trace, all_hops
from pytest_contextbench.tasks.corpus.plans import PEOPLE, Chain, Measure, Operation, Order, Plan, PlanError
from pytest_contextbench.tasks.corpus.tables import People, Reduction, Tables, empty_value

MAX_BRANCHES = 20_000
_TOO_MANY = f"the plan can be read in more than {MAX_BRANCHES:,} ways"
_WORST = Decimal("-Infinity")


def solve(plan: Plan, tables: Tables) -> Outcome:
    """The outcome under the default reading. Raises PlanError if the plan does not fit the corpus."""
    check_columns(plan, tables)
    solver = _Solver(tables, "highest", branching=False)
    return solver.outcome(plan, solver.run(plan.chain)[0])


def solve_all(plan: Plan, tables: Tables) -> list[Outcome]:
    """The outcomes under every reading, the default first.

    Of readings that leave the same people and the same answer, only the one closest to the default
    is returned. Raises PlanError as `solve` does, and if there are too many readings.
    """
    check_columns(plan, tables)
    outcomes: dict[tuple[People, str], Outcome] = {}
    for reduction in _reductions(plan):
        solver = _Solver(tables, reduction, branching=True)
        for trace in solver.run(plan.chain):
            outcome = solver.outcome(plan, trace)
            outcomes.setdefault((outcome.people, outcome.answer), outcome)
    return list(outcomes.values())


def still_tied(hop: Hop, tables: Tables) -> list[People]:
    """For each order of a `rank` or `compare` but the first, the people whose tie it has to break."""
    op = hop.op
    assert isinstance(op, plans.Rank | plans.Compare)
    solver, top = _Solver(tables, "highest", branching=False), op.top if isinstance(op, plans.Rank) else 1
    groups = solver.rivals(op, hop.candidates, hop.inner)
    return [
        frozenset(person for group in groups for person in solver.cutoff(group, op.by[:number], top)[1])
        for number in range(1, len(op.by))
    ]


def check_columns(plan: Plan, tables: Tables) -> None:
    """A misspelt field would otherwise match nobody, and look like a wrong key."""
    for name, field in plans.columns_needed(plan):
        tables.check(name, field)


def _reductions(plan: Plan) -> Iterator[Reduction]:
    yield "highest"
    ops = list(plans.walk(plan.chain))
    if any(_lacks_aggregate(measure) for op in ops for measure in plans.measures_of(op)):
        yield from ("summed", "latest")
    # A person's lowest value is a fair reading only if low values are sought: "whose card expires first".
    sought_low = [op.measure for op in ops if isinstance(op, plans.Keep) and op.high is not None]
    orders = (order for op in ops if isinstance(op, plans.Rank | plans.Compare) for order in op.by)
    sought_low += [order.measure for order in orders if order.direction == "lowest"]
    if any(map(_lacks_aggregate, sought_low)):
        yield "lowest"


def _lacks_aggregate(measure: Measure) -> bool:
    return measure.aggregate is None and measure.table != PEOPLE


@dataclass(frozen=True)
class _Solver:
    tables: Tables
    reduction: Reduction
    branching: bool

    def outcome(self, plan: Plan, trace: Trace) -> Outcome:
        people = trace[-1].people
        if not plan.total:
            return Outcome(trace, self.reduction, tuple(sorted(map(self.tables.name, people))), None)
        # "How many people" can be 0; "how many pets does that person have" needs a person.
        if not people and plan.total != (Measure("count", PEOPLE),):
            return Outcome(trace, self.reduction, (), None)
        parts = (self.tables.measure(m, person, self.reduction) for m in plan.total for person in people)
        return Outcome(trace, self.reduction, (), sum(filter(None, parts), Decimal(0)))

    def run(self, chain: Chain) -> list[Trace]:
        traces: list[Trace] = [()]
        for op in chain:
            inner = [self.run(each) for each in plans.chains_of(op)]
            longer = (
                (*trace, hop)
                for trace in traces
                for inner_traces in product(*inner)
                for hop in self._hops(op, trace[-1].people if trace else self.tables.everyone, inner_traces)
            )
            traces = _distinct(longer) if self.branching else [next(longer)]
        return traces

    def _hops(self, op: Operation, people: People, inner: tuple[Trace, ...]) -> Iterator[Hop]:
        """The operation's result under each reading, the default first."""
        match op:
            case plans.Find():
                yield from self._find(op, people)
            case plans.Same():
                yield from self._same(op, people)
            case plans.Has(table, where):
                yield Hop(op, people & self.tables[table].owners(where), people)
            case plans.Lacks(table, where):
                yield Hop(op, people - self.tables[table].owners(where), people)
            case plans.Keep():
                yield Hop(op, self._kept(op, people), people)
            case plans.Within():
                yield Hop(op, people & inner[0][-1].people, people, inner=inner)
            case plans.Rank(by, top):
                for winners, assumptions in self._ranked(self.rivals(op, people, inner), by, top):
                    yield Hop(op, winners, people, assumptions=assumptions)
            case plans.Union() | plans.Compare():
                finalists = frozenset[str]().union(*(trace[-1].people for trace in inner))
                if isinstance(op, plans.Union):
                    yield Hop(op, finalists, finalists, inner=inner)
                    return
                for winners, assumptions in self._ranked(self.rivals(op, finalists, inner), op.by, 1):
                    yield Hop(op, winners, finalists, inner=inner, assumptions=assumptions)

    def rivals(
        self, op: plans.Rank | plans.Compare, people: People, inner: tuple[Trace, ...]
    ) -> list[People]:
        """The groups within which the people are ranked."""
        if isinstance(op, plans.Rank) and op.per:
            return [people & group for group in self.tables[op.per.table].index(op.per.field).values()]
        # With nobody on one side there is nothing to compare.
        return [people] if all(trace[-1].people for trace in inner) else []

    def _find(self, op: plans.Find, people: People) -> Iterator[Hop]:
        owners = self.tables[op.table].owners(op.where)
        if len(owners) < 2:
            yield Hop(op, owners, people)
            return
        anchor = repr(op.where[0][1])
        everyone = Assumption("anchor", f"all {len(owners)} owners of {anchor}", default=True)
        yield Hop(op, owners, people, assumptions=(everyone,))
        for owner in sorted(owners):
            assumption = Assumption("anchor", f"{self.tables.name(owner)} as the owner of {anchor}")
            yield Hop(op, frozenset({owner}), people, assumptions=(assumption,))

    def _same(self, op: plans.Same, people: People) -> Iterator[Hop]:
        table, field = self.tables[op.column.table], op.column.field
        values, index = table.values(people, field), table.index(field)
        if len(values) == 1:
            yield Hop(op, index[values[0]], people, values)
            return
        every = (
            (Assumption("values", f"every {field} ({abbreviated(values)})", default=True),) if values else ()
        )
        yield Hop(op, frozenset[str]().union(*map(index.__getitem__, values)), people, values, (), every)
        for value in values:
            yield Hop(
                op, index[value], people, (value,), (), (Assumption("values", f"only the {field} {value}"),)
            )

    def _kept(self, op: plans.Keep, people: People) -> People:
        table = self.tables[op.measure.table]
        least = _WORST if op.low is None else table.bound(op.measure, op.low)
        most = -_WORST if op.high is None else table.bound(op.measure, op.high)
        values, none = table.measured(op.measure, self.reduction), empty_value(op.measure)
        return frozenset(
            p for p in people if (value := values.get(p, none)) is not None and least <= value <= most
        )

    def _ranked(
        self, groups: Sequence[People], by: tuple[Order, ...], top: int
    ) -> Iterator[tuple[People, tuple[Assumption, ...]]]:
        cutoffs = [self.cutoff(group, by, top) for group in groups]
        certain = frozenset(person for winners, _, _ in cutoffs for person in winners)
        ties = [(tied, places) for _, tied, places in cutoffs if tied]
        if self.branching and math.prod(math.comb(len(tied), places) for tied, places in ties) > MAX_BRANCHES:
            raise PlanError(_TOO_MANY)
        ways = (islice(combinations(*tie), None if self.branching else 1) for tie in ties)
        for picks in product(*ways):
            assumptions = tuple(
                Assumption(
                    "tie",
                    f"a tie of {len(tied)} won by {abbreviated([self.tables.name(p) for p in pick])}",
                    default=list(pick) == tied[:places],
                )
                for pick, (tied, places) in zip(picks, ties, strict=True)
            )
            yield certain.union(*picks), assumptions

    def cutoff(self, group: People, by: tuple[Order, ...], places: int) -> tuple[list[str], list[str], int]:
        """Returns who is certainly in the top, who is tied for its remaining places, and how many remain."""
        certain: list[str] = []
        tied: Iterable[str] = group
        for number, order in enumerate(by):
            values = self.tables[order.measure.table].measured(order.measure, self.reduction)
            none, highest = empty_value(order.measure), order.direction == "highest"
            scores = {}
            for person in tied:
                if (value := values.get(person, none)) is not None:
                    scores[person] = value if highest else -value
                elif number:
                    # Someone with no job loses a tie on salary, but is no candidate for "highest salary".
                    scores[person] = _WORST
            if len(scores) <= places:
                return [*certain, *scores], [], 0
            threshold = max(scores.values()) if places == 1 else sorted(scores.values())[-places]
            above = [person for person, score in scores.items() if score > threshold] if places > 1 else []
            certain, places = [*certain, *above], places - len(above)
            tied = [person for person, score in scores.items() if score == threshold]
            if len(tied) == places:
                return [*certain, *tied], [], 0
        return certain, sorted(tied), places


def _distinct(traces: Iterator[Trace]) -> list[Trace]:
    """One trace for each set of people, since what follows depends on nothing else."""
    best: dict[People, Trace] = {}
    for trace in islice(traces, MAX_BRANCHES):
        known = best.setdefault(trace[-1].people, trace)
        if known is not trace and _distance_from_default(trace) < _distance_from_default(known):
            best[trace[-1].people] = trace
    if next(traces, None):
        raise PlanError(_TOO_MANY)
    return list(best.values())


def _distance_from_default(trace: Trace) -> tuple[int, int]:
    """Counts the non-default assumptions. At equal counts, a choice of anchor is the clearer explanation."""
    causes = [
        assumption.cause
        for hop in all_hops(trace)
        for assumption in hop.assumptions
        if not assumption.default
    ]
    return len(causes), -causes.count("anchor")


def abbreviated(items: Sequence[str], most: int = 5) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
