"""What an agent must learn to follow a plan, and in what order.

The groups are numbered by the plan alone. So a route that was chosen on the whole corpus can name a group,
and the reference model can find who is in it from the lines that it has seen.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from pytest_contextbench.tasks.corpus import plans
from pytest_contextbench.tasks.corpus.outcomes import Hop, Outcome, Trace
from pytest_contextbench.tasks.corpus.plans import PEOPLE, Measure, Plan, Where
from pytest_contextbench.tasks.corpus.solver import still_tied
from pytest_contextbench.tasks.corpus.tables import People, Tables

HEAD_COUNT = Measure("count", PEOPLE)
"""Needs no file, since the people are known by then."""

Lineage: TypeAlias = tuple[int, ...]
"""A group, last, and before it the wider groups that it was narrowed from."""


@dataclass(frozen=True, slots=True)
class Need:
    """Records to learn: those of some people, those that hold some values, or else all of the table's."""

    table: str
    fields: tuple[str, ...] = ()
    of: tuple[int, ...] = ()
    """Groups that each include the people. A wider one is known sooner, and costs more to look up."""
    holding: int | None = None
    """The group that has the values."""


@dataclass(frozen=True, slots=True)
class Group:
    """People or values, which are known once the groups in `after` and the `needs` are."""

    people: People = frozenset()
    values: tuple[Where, ...] = ()
    after: tuple[int, ...] = ()
    needs: tuple[Need, ...] = ()
    parts: tuple[int, ...] = ()
    """If it only unites other groups, those."""


def groups_of(plan: Plan, outcome: Outcome, tables: Tables) -> list[Group]:
    """Each comes after those that it depends on. The last stands for the answer."""
    builder = _Builder(tables)
    lineage = builder.chain(outcome.trace)
    columns = [(m.table, m.field) for m in plan.total if m != HEAD_COUNT]
    builder.add(
        after=lineage[-1:], needs=builder.needs(lineage, columns if plan.total else [(PEOPLE, "name")])
    )
    return builder.groups


class _Builder:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self.groups: list[Group] = []

    def add(
        self,
        people: People = frozenset(),
        values: Iterable[Where] = (),
        after: Iterable[int] = (),
        needs: Iterable[Need] = (),
    ) -> int:
        self.groups.append(Group(people, tuple(values), tuple(after), tuple(needs)))
        return len(self.groups) - 1

    def needs(
        self, lineage: Lineage, columns: Iterable[tuple[str, str | None]], holding: int | None = None
    ) -> list[Need]:
        """One for each table, or none if the group is empty."""
        if not self.groups[lineage[-1]].people:
            return []
        fields: dict[str, set[str]] = {}
        for table, field in columns:
            fields.setdefault(table, set()).update([field] if field else [])
        return [
            Need(table, tuple(sorted(fields[table])), self._distinct(lineage), holding) for table in fields
        ]

    def chain(self, trace: Trace) -> Lineage:
        lineage: Lineage = ()
        if not isinstance(trace[0].op, plans.Find | plans.Union | plans.Compare):
            lineage = (self.add(trace[0].candidates, needs=[Need(PEOPLE)]),)
        for hop in trace:
            lineage = self._hop(hop, lineage)
        return lineage

    def _hop(self, hop: Hop, lineage: Lineage) -> Lineage:
        op, last, columns = hop.op, lineage[-1:], plans.columns_of(hop.op)
        inner = [self.chain(trace) for trace in hop.inner]
        sought = self.add(values=[op.where]) if isinstance(op, plans.Lookup) and op.where else None
        match op:
            case plans.Find(table, where):
                return (self.add(hop.people, needs=[Need(table, tuple(dict(where)), holding=sought)]),)
            case plans.Same(column):
                values = [((column.field, value),) for value in hop.values]
                shared = self.add(values=values, after=last, needs=self.needs(lineage, columns))
                needs = [Need(column.table, (column.field,), holding=shared)] if values else []
                return (self.add(hop.people, after=[shared], needs=needs),)
            case plans.Within():
                return (*lineage, *inner[0], self.add(hop.people, after=[*last, inner[0][-1]]))
            case plans.Union():
                return self._united(inner)
            case plans.Compare():
                return self._ranked(hop, self._united(inner), inner)
            case plans.Rank():
                return self._ranked(hop, lineage, [lineage])
        return (*lineage, self.add(hop.people, after=last, needs=self.needs(lineage, columns, sought)))

    def _distinct(self, lineage: Lineage) -> Lineage:
        """Of the groups that have the same people, only the one that is known first."""
        found: dict[People, int] = {}
        for number in lineage:
            found.setdefault(self.groups[number].people, number)
        narrowest = found.pop(self.groups[lineage[-1]].people)
        return (*found.values(), narrowest)

    def _united(self, sides: list[Lineage]) -> Lineage:
        """The sides' last groups together, the groups before those together, and so on."""
        wider, united = [self._distinct(side) for side in sides], []
        for back in range(max(map(len, sides)), 0, -1):
            chosen = [side[max(-back, -len(side))] for side in wider]
            parts = tuple(part for number in chosen for part in self.groups[number].parts or [number])
            people = frozenset(person for part in parts for person in self.groups[part].people)
            self.groups.append(Group(people, after=parts, parts=parts))
            united.append(len(self.groups) - 1)
        return (*united, self.add(people, after=[side[-1] for side in sides]))

    def _ranked(self, hop: Hop, lineage: Lineage, sides: list[Lineage]) -> Lineage:
        """A later order is needed only for those who are still tied."""
        columns, ties = plans.columns_of(hop.op), still_tied(hop, self._tables)
        first = len(columns) - len(ties)
        needs = [need for side in sides for need in self.needs(side, columns[:first])]
        before = lineage
        for tied, column in zip(ties, columns[first:], strict=True):
            lineage = (*lineage, self.add(tied, after=lineage[-1:], needs=needs))
            needs = self.needs(lineage, [column])
        wider = (n if hop.people <= self.groups[n].people else before[-1] for n in lineage)
        return (*wider, self.add(hop.people, after=lineage[-1:], needs=needs))
