"""The expected chain, hop by hop, beside what the agent did."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from pytest_contextbench.tasks.corpus.causes.looks import Looks
from pytest_contextbench.tasks.corpus.causes.slips import Slip
from pytest_contextbench.tasks.corpus.causes.telling import left_by, told
from pytest_contextbench.tasks.corpus.outcomes import Hop, Outcome, all_hops
from pytest_contextbench.tasks.corpus.plans import Plan, columns_of, file_of
from pytest_contextbench.tasks.corpus.tables import Tables

_WIDTH = 48
_MOST_HOPS = 12
_MOST_STEPS = 3


def chain_lines(plan: Plan, outcome: Outcome, tables: Tables, looks: Looks, slip: Slip | None) -> list[str]:
    hops = list(all_hops(outcome.trace))
    rows = [
        (f"{number}. {told(hop.op)}: {left_by(hop, tables)}", _did(hop, twin, tables, looks, slip))
        for number, (hop, twin) in enumerate(zip(hops, _twins(hops, slip), strict=True), 1)
    ]
    if plan.total:
        total = f"{len(rows) + 1}. total {' + '.join(map(str, plan.total))}: {outcome.answer}"
        rows.append((total, _dealings((measure.table for measure in plan.total), looks)))
    if len(rows) > _MOST_HOPS:
        at = next((n for n, hop in enumerate(hops) if slip and hop.op is slip.op), 0)
        kept = {*range(4), at, *range(len(rows) - 4, len(rows))}
        rows = [row if n in kept else ("...", "") for n, row in enumerate(rows) if {n, n - 1} & kept]
    return _columns([("Expected chain", "The agent"), *rows])


def file_lines(files: Sequence[str], looks: Looks) -> list[str]:
    """What stands for the chain where there is no plan."""
    rows = [(file, _dealt(file, looks)) for file in files[:_MOST_HOPS]]
    more = [f"and {len(files) - _MOST_HOPS} more files"] if len(files) > _MOST_HOPS else []
    return _columns([("Required file", "The agent"), *rows]) + more if rows else []


def _twins(hops: Sequence[Hop], slip: Slip | None) -> Sequence[Hop | None]:
    """For each hop, the one that stands for it on the slip's route."""
    taken = list(all_hops(slip.outcome.trace)) if slip else []
    if len(taken) == len(hops):
        return taken
    return [next((each for each in taken if each.op is hop.op), None) for hop in hops]


def _did(hop: Hop, twin: Hop | None, tables: Tables, looks: Looks, slip: Slip | None) -> str:
    parts = [
        "WENT WRONG HERE" if slip and hop.op is slip.op else "",
        _dealings((table for table, _ in columns_of(hop.op)), looks),
    ]
    if twin and twin.people != hop.people:
        parts.append(f"its answer implies {left_by(twin, tables)}")
    elif 0 < len(hop.values) <= 2 and all(map(looks.wrote, hop.values)):
        parts.append(f"named {', '.join(hop.values)}")
    elif len(hop.people) == 1:
        (person,) = hop.people
        if looks.wrote(person) or looks.wrote(tables.name(person)):
            parts.append(f"named {tables.name(person)}")
    return "; ".join(filter(None, parts))


def _dealings(tables: Iterable[str], looks: Looks) -> str:
    return "; ".join(f"{file} {_dealt(file, looks)}" for file in dict.fromkeys(map(file_of, tables)))


def _dealt(file: str, looks: Looks) -> str:
    certain = [look for look in looks.at[file] if look.certain]
    steps = list(dict.fromkeys(str(look.step) for look in certain or looks.at[file]))
    if not steps:
        return "never read"
    listed = ", ".join(steps[:_MOST_STEPS]) + (", ..." if len(steps) > _MOST_STEPS else "")
    return f"{'read' if certain else 'within reach'} in step{'s' * (len(steps) > 1)} {listed}"


def _columns(rows: Sequence[tuple[str, str]]) -> list[str]:
    width = min(_WIDTH, max(len(left) for left, _ in rows))
    lines = []
    for left, right in rows:
        lefts = textwrap.wrap(left, width, subsequent_indent="   ", max_lines=3, placeholder=" ...")
        rights = textwrap.wrap(right, _WIDTH, max_lines=3, placeholder=" ...")
        lines += [f"{a:<{width}} | {b}".rstrip() for a, b in zip_longest(lefts, rights, fillvalue="")]
    return lines
