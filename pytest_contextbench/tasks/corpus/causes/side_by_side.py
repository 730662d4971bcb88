"""Formats the two-column table in a failure: the expected chain beside what the agent did."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from pytest_contextbench.tasks.corpus.causes.accesses import AccessLog
from pytest_contextbench.tasks.corpus.causes.mistakes import Mistake
from pytest_contextbench.tasks.corpus.outcomes import Hop, Outcome, all_hops
from pytest_contextbench.tasks.corpus.plans import Plan, columns_of, file_of, files_of
from pytest_contextbench.tasks.corpus.tables import Tables

_WIDTH = 48
_MAX_HOPS = 12
_MAX_STEPS = 3
_MAX_NAMED = 2


def chain_lines(
    plan: Plan, outcome: Outcome, tables: Tables, log: AccessLog, mistake: Mistake | None
) -> list[str]:
    hops = list(all_hops(outcome.trace))
    rows = []
    for number, (hop, taken) in enumerate(zip(hops, _counterparts(hops, mistake), strict=True), 1):
        flag = "WENT WRONG HERE" if mistake and hop.op is mistake.op else ""
        reads = _reads([table for table, _ in columns_of(hop.op)], log)
        notes = [flag, reads, _reached(hop, taken, tables, log)]
        rows.append((f"{number}. {hop.op}: {_result(hop, tables)}", "; ".join(filter(None, notes))))
    if plan.total:
        total = f"{len(rows) + 1}. total {' + '.join(map(str, plan.total))}: {outcome.answer}"
        rows.append((total, _reads([measure.table for measure in plan.total], log)))
    if len(rows) > _MAX_HOPS:
        at = next((n for n, hop in enumerate(hops) if mistake and hop.op is mistake.op), 0)
        kept = {*range(4), at, *range(len(rows) - 4, len(rows))}
        rows = [row if n in kept else ("...", "") for n, row in enumerate(rows) if {n, n - 1} & kept]
    # No hop reads the file of names, and a long chain has lost some of its hops.
    shown = " ".join(right for _, right in rows).split()
    rows += [(f"also needs {file}", "never read") for file in log.unread(files_of(plan)) if file not in shown]
    return _columns([("Expected chain", "The agent"), *rows])


def file_lines(files: Sequence[str], log: AccessLog) -> list[str]:
    """The table for a case with no plan, which lists its required files instead."""
    if len(files) > _MAX_HOPS:
        files = list(dict.fromkeys([*log.unread(files), *files]))
    rows = [(file, _when_read(file, log)) for file in files[:_MAX_HOPS]]
    more = [f"and {len(files) - _MAX_HOPS} more files"] if len(files) > _MAX_HOPS else []
    return _columns([("Required file", "The agent"), *rows]) + more if rows else []


def _counterparts(hops: Sequence[Hop], mistake: Mistake | None) -> Sequence[Hop | None]:
    """For each hop of the correct plan, the corresponding hop of the mistaken one."""
    taken = list(all_hops(mistake.outcome.trace)) if mistake else []
    if len(taken) == len(hops):
        return taken
    return [next((each for each in taken if each.op is hop.op), None) for hop in hops]


def _result(hop: Hop, tables: Tables) -> str:
    who = tables.names(hop.people, most=_MAX_NAMED)
    return f"{', '.join(hop.values)}, {who}" if 0 < len(hop.values) <= _MAX_NAMED else who


def _reached(hop: Hop, taken: Hop | None, tables: Tables, log: AccessLog) -> str:
    """Where the agent got to at this hop, as far as its answer or its own text shows."""
    if taken and taken.people != hop.people:
        return f"its answer implies {_result(taken, tables)}"
    if 0 < len(hop.values) <= _MAX_NAMED and all(map(log.wrote, hop.values)):
        return f"named {', '.join(hop.values)}"
    if len(hop.people) == 1:
        (person,) = hop.people
        if log.wrote(person) or log.wrote(tables.name(person)):
            return f"named {tables.name(person)}"
    return ""


def _reads(tables: Iterable[str], log: AccessLog) -> str:
    return "; ".join(f"{file} {_when_read(file, log)}" for file in dict.fromkeys(map(file_of, tables)))


def _when_read(file: str, log: AccessLog) -> str:
    certain = [access for access in log.by_file[file] if access.certain]
    steps = list(dict.fromkeys(str(access.step) for access in certain or log.by_file[file]))
    if not steps:
        return "never read"
    listed = ", ".join(steps[:_MAX_STEPS]) + (", ..." if len(steps) > _MAX_STEPS else "")
    return f"{'read' if certain else 'possibly read'} in step{'s' * (len(steps) > 1)} {listed}"


def _columns(rows: Sequence[tuple[str, str]]) -> list[str]:
    width = min(_WIDTH, max(len(left) for left, _ in rows))
    lines = []
    for left, right in rows:
        lefts = textwrap.wrap(left, width, subsequent_indent="   ", max_lines=3, placeholder=" ...")
        rights = textwrap.wrap(right, _WIDTH)
        lines += [f"{a:<{width}} | {b}".rstrip() for a, b in zip_longest(lefts, rights, fillvalue="")]
    return lines
