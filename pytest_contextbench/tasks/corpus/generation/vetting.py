"""Decides, with the solver alone, whether a drafted plan makes a fair question."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import pairwise

from pytest_contextbench.tasks.corpus.outcomes import Outcome, all_hops
from pytest_contextbench.tasks.corpus.plans import (
    Chain,
    Compare,
    Find,
    Has,
    Keep,
    Lacks,
    Plan,
    Rank,
    Same,
    Within,
    chains_of,
)
from pytest_contextbench.tasks.corpus.solver import solve_all
from pytest_contextbench.tasks.corpus.tables import People, Tables


def sole_outcome(plan: Plan, tables: Tables) -> Outcome | None:
    """None unless the plan gives one name or a total above 0, with no choice of reading on the way."""
    outcome, *others = solve_all(plan, tables)
    if others or outcome.choices or not (outcome.total or len(outcome.names) == 1):
        return None
    return outcome


def every_part_matters(plan: Plan, key: str, tables: Tables) -> bool:
    """Whoever skips a filter misses the key. Whoever skips an order can do no better than guess."""
    for chain, may_guess in _with_a_part_left_out(plan.chain):
        answers = {outcome.answer for outcome in solve_all(replace(plan, chain=chain), tables)}
        if answers == {key} or (key in answers and not may_guess):
            return False
    return all(_every_hop_matters(chain, tables) for chain in chains_of(plan.chain[0]) or [plan.chain])


def _every_hop_matters(chain: Chain, tables: Tables) -> bool:
    """Chains tend to merge. One that ends in the same place without a hop is not as deep as it looks."""

    def ends(ops: Chain) -> set[People]:
        return {outcome.people for outcome in solve_all(Plan(ops), tables)}

    hops = [index for index, op in enumerate(chain) if isinstance(op, Same)]
    whole = ends(chain)
    return all(ends(chain[:hop] + chain[onward:]) != whole for hop, onward in pairwise(hops))


def _with_a_part_left_out(chain: Chain) -> Iterator[tuple[Chain, bool]]:
    for index, op in enumerate(chain):
        before, after = chain[:index], chain[index + 1 :]
        if isinstance(op, Has | Lacks | Keep | Within):
            yield (*before, *after), False
        elif isinstance(op, Rank):
            for n in range(len(op.by)):
                if others := op.by[:n] + op.by[n + 1 :]:
                    yield (*before, replace(op, by=others), *after), True
        elif isinstance(op, Compare):
            for n, side in enumerate(op.chains):
                for shorter, may_guess in _with_a_part_left_out(side):
                    sides = (*op.chains[:n], shorter, *op.chains[n + 1 :])
                    yield (*before, replace(op, chains=sides), *after), may_guess


def substance(plan: Plan, outcome: Outcome) -> Hashable:
    """Equal for two plans that ask the same of the same groups, from whichever anchors."""
    parts: set[Hashable] = set(plan.total)
    for hop in all_hops(outcome.trace):
        if isinstance(hop.op, Same):
            parts.add((hop.op, hop.values))
        elif isinstance(hop.op, Compare):
            parts.add(hop.op.by)
        elif not isinstance(hop.op, Find | Within):
            parts.add(hop.op)
    return frozenset(parts)


def difficulty(plan: Plan) -> str:
    depth = _depth(plan.chain) + bool(plan.total)
    return "easy" if depth <= 3 else "medium" if depth <= 5 else "hard"


def _depth(chain: Chain) -> int:
    """The longest run of steps in which each needs the one before."""
    depth = 0
    for op in chain:
        depth = 1 + max([depth, *map(_depth, chains_of(op))])
    return depth
