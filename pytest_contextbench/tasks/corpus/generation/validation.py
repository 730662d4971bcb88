"""Decides, with the solver alone, whether a sampled plan makes a fair question."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import pairwise

from pytest_contextbench.tasks.corpus import plans
from pytest_contextbench.tasks.corpus.mutations import mutations, spliced
from pytest_contextbench.tasks.corpus.outcomes import Outcome, all_hops
from pytest_contextbench.tasks.corpus.plans import Chain, Plan
from pytest_contextbench.tasks.corpus.solver import solve_all
from pytest_contextbench.tasks.corpus.tables import People, Tables


def unique_outcome(plan: Plan, tables: Tables) -> Outcome | None:
    """None unless the plan gives one name or a total above 0, with no choice of reading on the way."""
    outcome, *others = solve_all(plan, tables)
    if others or outcome.assumptions or not (outcome.total or len(outcome.names) == 1):
        return None
    return outcome


def every_part_matters(plan: Plan, key: str, tables: Tables) -> bool:
    """Whether dropping any filter loses the key, and dropping any order leaves it to a guess at best."""
    for chain, may_guess in mutations(plan.chain, _ablations):
        answers = {outcome.answer for outcome in solve_all(replace(plan, chain=chain), tables)}
        if answers == {key} or (key in answers and not may_guess):
            return False
    return all(_every_hop_matters(chain, tables) for chain in plans.chains_of(plan.chain[0]) or [plan.chain])


def _every_hop_matters(chain: Chain, tables: Tables) -> bool:
    """False if the chain reaches the same people with a hop left out, which is common in long chains."""

    def ends(ops: Chain) -> set[People]:
        return {outcome.people for outcome in solve_all(Plan(ops), tables)}

    hops = [index for index, op in enumerate(chain) if isinstance(op, plans.Same)]
    whole = ends(chain)
    return all(ends(chain[:hop] + chain[onward:]) != whole for hop, onward in pairwise(hops))


def _ablations(chain: Chain, index: int) -> Iterator[tuple[Chain, bool]]:
    """The chain without this filter or without one order of this ranking, and whether it was an order."""
    op = chain[index]
    if isinstance(op, plans.Filter):
        yield spliced(chain, index), False
    elif isinstance(op, plans.Rank) and len(op.by) > 1:
        for n in range(len(op.by)):
            yield spliced(chain, index, replace(op, by=spliced(op.by, n))), True


def duplicate_key(plan: Plan, outcome: Outcome) -> Hashable:
    """Equal for two plans that ask the same of the same groups, from whichever anchors."""
    parts: set[Hashable] = set(plan.total)
    for hop in all_hops(outcome.trace):
        if isinstance(hop.op, plans.Same):
            parts.add((hop.op, hop.values))
        elif isinstance(hop.op, plans.Compare):
            parts.add(hop.op.by)
        elif not isinstance(hop.op, plans.Find | plans.Within):
            parts.add(hop.op)
    return frozenset(parts)


def difficulty(plan: Plan) -> str:
    depth = _depth(plan.chain) + bool(plan.total)
    return "easy" if depth <= 3 else "medium" if depth <= 5 else "hard"


def _depth(chain: Chain) -> int:
    """The longest run of operations in which each needs the one before."""
    depth = 0
    for op in chain:
        depth = 1 + max([depth, *map(_depth, plans.chains_of(op))])
    return depth
