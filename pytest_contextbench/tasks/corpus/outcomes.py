"""The solver's result: an answer, the hops that led to it, and the reading of the question behind it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, TypeAlias

from pytest_contextbench.tasks.corpus.plans import Operation
from pytest_contextbench.tasks.corpus.tables import People, Reduction

Ambiguity = Literal["anchor", "values", "several", "tie"]


@dataclass(frozen=True, slots=True)
class Assumption:
    """A point where the question can be read in more than one way, and the way taken."""

    cause: Ambiguity
    text: str
    default: bool = False


@dataclass(frozen=True, slots=True)
class Hop:
    """The result of one operation."""

    op: Operation
    people: People
    candidates: People
    """The people that `people` were selected from. For `compare`, the finalists."""
    values: tuple[str, ...] = ()
    """For `same`, the values that were followed."""
    inner: tuple[Trace, ...] = ()
    """The traces of the operation's inner chains."""
    assumptions: tuple[Assumption, ...] = ()


Trace: TypeAlias = tuple[Hop, ...]


def all_hops(trace: Trace) -> Iterator[Hop]:
    """Every hop, in the same order as `plans.walk`."""
    for hop in trace:
        for inner in hop.inner:
            yield from all_hops(inner)
        yield hop


@dataclass(frozen=True, slots=True)
class Outcome:
    trace: Trace
    reduction: Reduction
    names: tuple[str, ...]
    """Sorted. Empty if the answer is a total, or if nobody fits."""
    total: Decimal | None

    @property
    def people(self) -> People:
        return self.trace[-1].people

    @property
    def answer(self) -> str:
        """Names, or a number with the decimals of the corpus. Empty if nobody fits."""
        if self.total is None:
            return ", ".join(self.names)
        return f"{self.total:f}"

    @property
    def assumptions(self) -> tuple[Assumption, ...]:
        made = [assumption for hop in all_hops(self.trace) for assumption in hop.assumptions]
        if self.reduction != "highest":
            how = "sum" if self.reduction == "summed" else self.reduction
            made.append(Assumption("several", f"the {how} of each person's records"))
        return tuple(dict.fromkeys(made))
