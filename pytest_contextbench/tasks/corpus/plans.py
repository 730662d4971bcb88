"""The plan language. A plan is a chain of steps, each of which turns one set of people into the next.

A chain starts with everyone. Steps are frozen data: build them in code, and rewrite them with
`dataclasses.replace` and tuple slices. `notation` reads and writes them as JSON.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

PEOPLE = "people"

Aggregate = Literal["count", "sum", "min", "max"]
Where: TypeAlias = tuple[tuple[str, str], ...]
"""Pairs of a field and its exact text, all of which hold on one record."""


class PlanError(Exception):
    """A plan is malformed, or cannot be run on this corpus."""


@dataclass(frozen=True, slots=True)
class Column:
    table: str
    field: str

    def __str__(self) -> str:
        return f"{self.table}.{self.field}"


@dataclass(frozen=True, slots=True)
class Measure:
    """A number or a date for each person.

    With no aggregate it says no more than "salary" does, and the reading decides what that means for
    someone with several records.
    """

    aggregate: Aggregate | None
    table: str
    field: str | None = None

    def __str__(self) -> str:
        subject = f"{self.table}.{self.field}" if self.field else self.table
        return f"{self.aggregate}({subject})" if self.aggregate else subject


@dataclass(frozen=True, slots=True)
class Order:
    direction: Literal["highest", "lowest"]
    measure: Measure

    def __str__(self) -> str:
        return f"{self.direction} {self.measure}"


@dataclass(frozen=True, slots=True)
class Find:
    """The anchor: "the owner of" a record. Starts a chain."""

    table: str
    where: Where


@dataclass(frozen=True, slots=True)
class Same:
    """Everyone who shares a value with the people so far, those people included."""

    column: Column


@dataclass(frozen=True, slots=True)
class Has:
    """Keeps those who have such a record."""

    table: str
    where: Where = ()


@dataclass(frozen=True, slots=True)
class Lacks:
    """Keeps those who have no such record."""

    table: str
    where: Where = ()


@dataclass(frozen=True, slots=True)
class Keep:
    """Keeps those whose measure is within the bounds, which are inclusive and written as in the corpus."""

    measure: Measure
    low: str | None = None
    high: str | None = None


@dataclass(frozen=True, slots=True)
class Rank:
    """Keeps the first `top`, of all or of each group. Each later order breaks the ties of those before."""

    by: tuple[Order, ...]
    top: int = 1
    per: Column | None = None


@dataclass(frozen=True, slots=True)
class Within:
    """Keeps those whom another chain also gives."""

    chain: Chain


@dataclass(frozen=True, slots=True)
class Union:
    """The people of several chains, each once. Starts a chain."""

    chains: tuple[Chain, ...]


@dataclass(frozen=True, slots=True)
class Compare:
    """The winner among the people of several chains. Starts a chain."""

    chains: tuple[Chain, ...]
    by: tuple[Order, ...]


Step: TypeAlias = Find | Same | Has | Lacks | Keep | Rank | Within | Union | Compare
Chain: TypeAlias = tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Plan:
    steps: Chain
    total: tuple[Measure, ...] = ()
    """The answer is the sum of these over the people left or, with none, their names."""


def chains_of(step: Step) -> tuple[Chain, ...]:
    if isinstance(step, Within):
        return (step.chain,)
    return step.chains if isinstance(step, Union | Compare) else ()


def walk(chain: Chain) -> Iterator[Step]:
    """Every step, those of inner chains before the step that holds them."""
    for step in chain:
        for inner in chains_of(step):
            yield from walk(inner)
        yield step


def measures_of(step: Step) -> tuple[Measure, ...]:
    if isinstance(step, Keep):
        return (step.measure,)
    return tuple(order.measure for order in step.by) if isinstance(step, Rank | Compare) else ()


def columns_of(step: Step) -> list[tuple[str, str | None]]:
    """The tables that the step itself reads, each with a field or, if it only counts records, None."""
    if isinstance(step, Find | Has | Lacks):
        return [(step.table, field) for field, _ in step.where] or [(step.table, None)]
    if isinstance(step, Same):
        return [(step.column.table, step.column.field)]
    columns = [(measure.table, measure.field) for measure in measures_of(step)]
    if isinstance(step, Rank) and step.per:
        columns.insert(0, (step.per.table, step.per.field))
    return columns


def file_of(table: str) -> str:
    return f"{table}.txt"


def columns_needed(plan: Plan) -> list[tuple[str, str | None]]:
    """As `columns_of`, for a whole plan and its answer, each once and in order of first use."""
    columns = [column for step in walk(plan.steps) for column in columns_of(step)]
    columns += [(measure.table, measure.field) for measure in plan.total] or [(PEOPLE, "name")]
    # Such a chain starts from everyone, and only people.txt lists those who have no other record.
    chains = [plan.steps, *(chain for step in walk(plan.steps) for chain in chains_of(step))]
    if any(not isinstance(chain[0], Find | Union | Compare) for chain in chains):
        columns.append((PEOPLE, None))
    return list(dict.fromkeys(columns))


def files_of(plan: Plan) -> tuple[str, ...]:
    """The files that it takes to answer, in order of first use."""
    return tuple(dict.fromkeys(file_of(table) for table, _ in columns_needed(plan)))
