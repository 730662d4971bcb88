"""What the solver gives: an answer, the hops that led to it, and the reading that it took."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, TypeAlias

from pytest_contextbench.tasks.corpus.plans import Step, columns_of, file_of
from pytest_contextbench.tasks.corpus.tables import People, Several

Cause = Literal["anchor", "values", "several", "tie"]


@dataclass(frozen=True, slots=True)
class Choice:
    """A point where the question can be read in more than one way, and the way taken."""

    cause: Cause
    text: str
    default: bool = False


@dataclass(frozen=True, slots=True)
class Hop:
    step: Step
    people: People
    """Who is left after the step."""
    candidates: People
    """Who went into it: for `compare`, the finalists."""
    values: tuple[str, ...] = ()
    """For `same`, the values that were followed."""
    inner: tuple[Trace, ...] = ()
    """The traces of the chains that the step holds."""
    choices: tuple[Choice, ...] = ()

    @property
    def files(self) -> tuple[str, ...]:
        """What the step itself reads."""
        return tuple(dict.fromkeys(file_of(table) for table, _ in columns_of(self.step)))


Trace: TypeAlias = tuple[Hop, ...]


def all_hops(trace: Trace) -> Iterator[Hop]:
    """Every hop, those of inner chains before the hop that holds them."""
    for hop in trace:
        for inner in hop.inner:
            yield from all_hops(inner)
        yield hop


@dataclass(frozen=True, slots=True)
class Outcome:
    trace: Trace
    several: Several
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
    def choices(self) -> tuple[Choice, ...]:
        made = [choice for hop in all_hops(self.trace) for choice in hop.choices]
        if self.several != "highest":
            how = "added up" if self.several == "summed" else f"as the {self.several}"
            made.append(Choice("several", f"a person's several records taken {how}"))
        return tuple(dict.fromkeys(made))
