"""Rewrites a plan with one mistake in it, and finds the answers that the mistake leads to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Literal, TypeAlias, get_args

from pytest_contextbench.tasks.corpus.causes.telling import told
from pytest_contextbench.tasks.corpus.outcomes import Outcome
from pytest_contextbench.tasks.corpus.plans import (
    Chain,
    Compare,
    Find,
    Has,
    Keep,
    Lacks,
    Operation,
    Plan,
    PlanError,
    Rank,
    Same,
    Union,
    Within,
)
from pytest_contextbench.tasks.corpus.solver import solve_all
from pytest_contextbench.tasks.corpus.tables import People, Tables

Name = Literal["other_reading", "other_finalist", "lookalike_anchor", "skipped_tie_break", "skipped_filter"]
"""In order of precedence."""
Touched: TypeAlias = Callable[[str, People], bool]
"""Whether the agent came across a value, given those who own it."""

MAX_ANSWERS = 8
"""A slip that could lead to more answers than this would fit too many guesses to explain one."""
_LIKENESS = 0.75


@dataclass(frozen=True, slots=True)
class Slip:
    name: Name
    text: str
    """Completes "This is the answer ..."."""
    op: Operation | None
    """The step of the right plan at which it happens."""
    plan: Plan
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class _Rewrite:
    name: Name
    text: str
    op: Operation
    chain: Chain


def slips(plan: Plan, tables: Tables, touched: Touched) -> list[Slip]:
    """Every slip with each answer that it can give, in order of precedence. Some may give the key."""
    found = [
        Slip("other_reading", _reading(outcome), None, plan, outcome) for outcome in solve_all(plan, tables)
    ]
    for rewrite in _rewrites(plan.chain, tables, touched):
        slipped = replace(plan, chain=rewrite.chain)
        try:
            outcomes = solve_all(slipped, tables)
        except PlanError:
            continue
        if len({outcome.answer for outcome in outcomes}) > MAX_ANSWERS:
            # The default reading still means something, unless all that it does is pick one of a tie.
            outcomes = [] if rewrite.name == "skipped_tie_break" else outcomes[:1]
        found += [Slip(rewrite.name, rewrite.text, rewrite.op, slipped, each) for each in outcomes]
    answered = (slip for slip in found if slip.outcome.answer)
    return sorted(answered, key=lambda slip: get_args(Name).index(slip.name))


def looks_like(value: str, anchor: str) -> bool:
    """Joseph looks like Jose, and so do Josy and jose."""
    one, other = value.casefold(), anchor.casefold()
    if min(len(one), len(other)) >= 3 and (one in other or other in one):
        return value != anchor
    # The cheap test spares the dear one for most of a large table.
    shares_an_end = one[:2] == other[:2] or one[-2:] == other[-2:]
    return value != anchor and shares_an_end and SequenceMatcher(None, one, other).ratio() >= _LIKENESS


def _reading(outcome: Outcome) -> str:
    choices = [choice for choice in outcome.choices if not choice.default] or outcome.choices
    if not choices:
        return "that the corpus gives, so check the key"
    return f"under another reading: {'; '.join(choice.text for choice in choices[:3])}"


def _rewrites(chain: Chain, tables: Tables, touched: Touched) -> Iterator[_Rewrite]:
    for index, op in enumerate(chain):
        before, after = chain[:index], chain[index + 1 :]
        for rewrite in (*_of_step(op, tables, touched), *_of_inner_chains(op, tables, touched)):
            if ops := (*before, *rewrite.chain, *after):
                yield replace(rewrite, chain=ops)
        # "Of those in the same state as ..." is a filter too, and without it the rest runs on everyone.
        if index == 1 and isinstance(chain[0], Find) and isinstance(op, Same) and after:
            yield _Rewrite("skipped_filter", f'without the filter "{told(op)}"', op, after)


def _of_step(op: Operation, tables: Tables, touched: Touched) -> Iterator[_Rewrite]:
    if isinstance(op, Has | Lacks | Keep | Within):
        yield _Rewrite("skipped_filter", f'without the filter "{told(op)}"', op, ())
    if isinstance(op, Compare):
        for side in op.chains:
            yield _Rewrite("other_finalist", f"for the finalist who loses on {op.by[0]}", op, side)
    if isinstance(op, Rank | Compare):
        for n in range(1, len(op.by)):
            for by in dict.fromkeys([op.by[:n], op.by[:n] + op.by[n + 1 :]]):
                text = f'without the tie-break "{op.by[n]}"'
                yield _Rewrite("skipped_tie_break", text, op, (replace(op, by=by),))
    if isinstance(op, Find):
        for n, (field, anchor) in enumerate(op.where):
            for value, owners in tables[op.table].index(field).items():
                if looks_like(value, anchor) and touched(value, owners):
                    where = (*op.where[:n], (field, value), *op.where[n + 1 :])
                    text = f"for {value!r} in place of {anchor!r}"
                    yield _Rewrite("lookalike_anchor", text, op, (replace(op, where=where),))


def _of_inner_chains(op: Operation, tables: Tables, touched: Touched) -> Iterator[_Rewrite]:
    if isinstance(op, Within):
        for rewrite in _rewrites(op.chain, tables, touched):
            yield replace(rewrite, chain=(Within(rewrite.chain),))
    elif isinstance(op, Union | Compare):
        for n, side in enumerate(op.chains):
            for rewrite in _rewrites(side, tables, touched):
                sides = (*op.chains[:n], rewrite.chain, *op.chains[n + 1 :])
                yield replace(rewrite, chain=(replace(op, chains=sides),))
