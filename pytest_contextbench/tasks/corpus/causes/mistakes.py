"""Rewrites a plan with one mistake in it, and finds the answers that the mistake leads to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial
from typing import Literal, TypeAlias, get_args

from pytest_contextbench.tasks.corpus import plans
from pytest_contextbench.tasks.corpus.mutations import mutations, spliced
from pytest_contextbench.tasks.corpus.outcomes import Outcome
from pytest_contextbench.tasks.corpus.plans import Chain, Operation, Plan, PlanError
from pytest_contextbench.tasks.corpus.solver import solve_all
from pytest_contextbench.tasks.corpus.tables import People, Tables

Name = Literal["other_reading", "other_finalist", "lookalike_anchor", "skipped_tie_break", "skipped_filter"]
"""In order of precedence."""
Noticed: TypeAlias = Callable[[str, People], bool]
"""Given a value and its owners, whether the agent noticed that value."""

MAX_ANSWERS = 8
"""A mistake with more possible answers than this would match guesses by chance, so it is no evidence."""
_MIN_SIMILARITY = 0.75


@dataclass(frozen=True, slots=True)
class Mistake:
    name: Name
    text: str
    """Completes "This is the answer ..."."""
    op: Operation | None
    """The operation of the correct plan at which it happens."""
    plan: Plan
    outcome: Outcome


def possible_mistakes(plan: Plan, tables: Tables, noticed: Noticed) -> list[Mistake]:
    """Every mistake with each answer that it can give, in order of precedence. Some may give the key."""
    found = [Mistake("other_reading", _reading(each), None, plan, each) for each in solve_all(plan, tables)]
    for chain, (name, text, op) in mutations(plan.chain, partial(_mistakes_at, tables, noticed)):
        mistaken = replace(plan, chain=chain)
        try:
            outcomes = solve_all(mistaken, tables)
        except PlanError:
            continue
        if len({outcome.answer for outcome in outcomes}) > MAX_ANSWERS:
            # Keep only the default reading. For a skipped tie-break, even that is an arbitrary pick.
            outcomes = [] if name == "skipped_tie_break" else outcomes[:1]
        found += [Mistake(name, text, op, mistaken, each) for each in outcomes]
    answered = (mistake for mistake in found if mistake.outcome.answer)
    return sorted(answered, key=lambda mistake: get_args(Name).index(mistake.name))


def looks_like(value: str, anchor: str) -> bool:
    """Joseph looks like Jose, and so do Josy and jose."""
    one, other = value.casefold(), anchor.casefold()
    if min(len(one), len(other)) >= 3 and (one in other or other in one):
        return value != anchor
    # SequenceMatcher is slow, and this test rules out most of a large table first.
    shares_an_end = one[:2] == other[:2] or one[-2:] == other[-2:]
    return value != anchor and shares_an_end and SequenceMatcher(None, one, other).ratio() >= _MIN_SIMILARITY


def _reading(outcome: Outcome) -> str:
    made = [assumption for assumption in outcome.assumptions if not assumption.default] or outcome.assumptions
    if not made:
        return "that the corpus gives, so check the key"
    return f"under another reading: {'; '.join(assumption.text for assumption in made[:3])}"


def _mistakes_at(
    tables: Tables, noticed: Noticed, chain: Chain, index: int
) -> Iterator[tuple[Chain, tuple[Name, str, Operation]]]:
    op = chain[index]
    if isinstance(op, plans.Filter):
        yield spliced(chain, index), ("skipped_filter", f'without the filter "{op}"', op)
    # "Of those in the same state as ..." is a filter too, and without it the rest runs on everyone.
    if isinstance(op, plans.Same) and index == 1 and isinstance(chain[0], plans.Find):
        yield chain[2:], ("skipped_filter", f'without the filter "{op}"', op)
    if isinstance(op, plans.Compare):
        text = f"for the finalist who loses on {op.by[0]}"
        for side in op.chains:
            yield spliced(chain, index, *side), ("other_finalist", text, op)
    if isinstance(op, plans.Rank | plans.Compare):
        for n in range(1, len(op.by)):
            text = f'without the tie-break "{op.by[n]}"'
            for by in dict.fromkeys([op.by[:n], spliced(op.by, n)]):
                yield spliced(chain, index, replace(op, by=by)), ("skipped_tie_break", text, op)
    if isinstance(op, plans.Find):
        for n, (field, anchor) in enumerate(op.where):
            for value, owners in tables[op.table].index(field).items():
                if looks_like(value, anchor) and noticed(value, owners):
                    other = plans.Find(op.table, spliced(op.where, n, (field, value)))
                    text = f"for {value!r} in place of {anchor!r}"
                    yield spliced(chain, index, other), ("lookalike_anchor", text, op)
