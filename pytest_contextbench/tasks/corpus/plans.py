"""Query plans. A plan is a chain of operations, each of which turns one set of people into the next.

A chain starts with everyone. `notation` reads and writes plans as JSON, and `str` describes an operation
in a failure's report.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

PEOPLE = "people"

Aggregate = Literal["count", "sum", "min", "max"]
Where: TypeAlias = tuple[tuple[str, str], ...]
"""(field, exact text) pairs that must all match the same record."""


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

    With no aggregate it is ambiguous for someone with several records; see `tables.Reduction`.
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
class Lookup:
    """An operation on the records of `table` that match `where`."""

    table: str
    where: Where = ()

    def __str__(self) -> str:
        return " ".join([type(self).__name__.lower(), self.table, *(f"{k} {v!r}" for k, v in self.where)])


class Find(Lookup):
    """The owners of such records. The value looked for is called the anchor. Starts a chain."""


class Has(Lookup):
    """Keeps those who have such a record."""


class Lacks(Lookup):
    """Keeps those who have no such record."""


@dataclass(frozen=True, slots=True)
class Same:
    """Everyone who shares a value with the people so far, those people included."""

    column: Column

    def __str__(self) -> str:
        return f"same {self.column}"


@dataclass(frozen=True, slots=True)
class Keep:
    """Keeps those whose measure is within the bounds, which are inclusive and written as in the corpus."""

    measure: Measure
    low: str | None = None
    high: str | None = None

    def __str__(self) -> str:
        low, high = f" from {self.low}" if self.low else "", f" up to {self.high}" if self.high else ""
        return f"{self.measure}{low}{high}"


@dataclass(frozen=True, slots=True)
class Rank:
    """Keeps the first `top`, of all or of each group. Each later order breaks the ties of those before."""

    by: tuple[Order, ...]
    top: int = 1
    per: Column | None = None

    def __str__(self) -> str:
        top, per = f"top {self.top} by " if self.top > 1 else "", f" per {self.per}" if self.per else ""
        return top + ", then ".join(map(str, self.by)) + per


@dataclass(frozen=True, slots=True)
class Within:
    """Keeps those whom another chain also gives."""

    chain: Chain

    def __str__(self) -> str:
        return f"within {self.chain[-1]}"


@dataclass(frozen=True, slots=True)
class Union:
    """The people of several chains, each once. Starts a chain."""

    chains: tuple[Chain, ...]

    def __str__(self) -> str:
        return "all of those"


@dataclass(frozen=True, slots=True)
class Compare:
    """The winner among the people of several chains. Starts a chain."""

    chains: tuple[Chain, ...]
    by: tuple[Order, ...]

    def __str__(self) -> str:
        return f"compare by {', then '.join(map(str, self.by))}"


Filter: TypeAlias = Has | Lacks | Keep | Within
Operation: TypeAlias = Find | Same | Filter | Rank | Union | Compare
Chain: TypeAlias = tuple[Operation, ...]


@dataclass(frozen=True, slots=True)
class Plan:
    chain: Chain
    total: tuple[Measure, ...] = ()
    """The answer is the sum of these over the people left. If empty, the answer is their names."""


def chains_of(op: Operation) -> tuple[Chain, ...]:
    if isinstance(op, Within):
        return (op.chain,)
    return op.chains if isinstance(op, Union | Compare) else ()


def walk(chain: Chain) -> Iterator[Operation]:
    """Every operation in post-order: inner chains come before the operation that holds them."""
    for op in chain:
        for inner in chains_of(op):
            yield from walk(inner)
        yield op


def measures_of(op: Operation) -> tuple[Measure, ...]:
    if isinstance(op, Keep):
        return (op.measure,)
    return tuple(order.measure for order in op.by) if isinstance(op, Rank | Compare) else ()


def columns_of(op: Operation) -> list[tuple[str, str | None]]:
    """The (table, field) pairs that it reads, inner chains aside. The field is None if any record will do."""
    if isinstance(op, Lookup):
        return [(op.table, field) for field, _ in op.where] or [(op.table, None)]
    if isinstance(op, Same):
        return [(op.column.table, op.column.field)]
    columns = [(measure.table, measure.field) for measure in measures_of(op)]
    if isinstance(op, Rank) and op.per:
        columns.insert(0, (op.per.table, op.per.field))
    return columns


def file_of(table: str) -> str:
    return f"{table}.txt"


def columns_needed(plan: Plan) -> list[tuple[str, str | None]]:
    """As `columns_of`, for a whole plan and its answer, each once and in order of first use."""
    columns = [column for op in walk(plan.chain) for column in columns_of(op)]
    columns += [(measure.table, measure.field) for measure in plan.total] or [(PEOPLE, "name")]
    # A chain that starts from everyone needs people.txt, the only file that lists them all.
    chains = [plan.chain, *(chain for op in walk(plan.chain) for chain in chains_of(op))]
    if any(not isinstance(chain[0], Find | Union | Compare) for chain in chains):
        columns.append((PEOPLE, None))
    return list(dict.fromkeys(columns))


def files_of(plan: Plan) -> tuple[str, ...]:
    """The files that the plan reads, in order of first use."""
    return tuple(dict.fromkeys(file_of(table) for table, _ in columns_needed(plan)))
