"""Makes copies of a chain that each have one change, at any depth."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias, TypeVar

from pytest_contextbench.tasks.corpus.plans import Chain, Compare, Union, Within

T = TypeVar("T")
Mutator: TypeAlias = Callable[[Chain, int], Iterable[tuple[Chain, T]]]
"""Given a chain and the index of an operation, yields changed chains, each with a label."""


def mutations(chain: Chain, mutate: Mutator[T]) -> Iterator[tuple[Chain, T]]:
    """Applies `mutate` to each operation in turn, inner ones too. A change that empties a chain is dropped."""
    for index, op in enumerate(chain):
        yield from ((changed, label) for changed, label in mutate(chain, index) if changed)
        if isinstance(op, Within):
            for inner, label in mutations(op.chain, mutate):
                yield spliced(chain, index, Within(inner)), label
        elif isinstance(op, Union | Compare):
            for n, side in enumerate(op.chains):
                for inner, label in mutations(side, mutate):
                    yield spliced(chain, index, replace(op, chains=spliced(op.chains, n, inner))), label


def spliced(items: tuple[T, ...], index: int, *new: T) -> tuple[T, ...]:
    """The items with the one at `index` replaced by `new`, or removed."""
    return (*items[:index], *new, *items[index + 1 :])
