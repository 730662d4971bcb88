"""Finds a truncated tool result that hid a line which the answer needs and the agent never saw."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pytest_contextbench.records.trajectory import ToolCall
from pytest_contextbench.tasks.corpus.causes.accesses import Access, AccessLog, path_of
from pytest_contextbench.tasks.corpus.outcomes import Outcome, all_hops
from pytest_contextbench.tasks.corpus.plans import PEOPLE, Find, Has, Plan, Same, columns_of
from pytest_contextbench.tasks.corpus.tables import Record, Tables

# deepagents' notices, each of which starts a line.
_TRUNCATED = re.compile(
    r"^(?:\.\.\. \[results truncated|Note: the search stopped early|\[Output was truncated"
    r"|Tool result too large|@@ lines .*truncated)",
    re.MULTILINE,
)
_OFFLOADED = re.compile(r"Tool result too large.*? at this path: (\S+)")
_WINDOW = re.compile(r"^@@ lines (\d+)-(\d+) of (\d+)\b", re.MULTILINE)
_MATCH = re.compile(r"^  (\d+): ", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class RequiredLine:
    file: str
    number: int
    text: str
    marker: str
    """In output without line numbers, this text is taken as proof that the line was seen."""
    is_sure: bool = True
    """False if only the file is known to be required, and not this line."""


def required_by_plan(plan: Plan, outcome: Outcome, tables: Tables) -> Iterator[RequiredLine]:
    """The records of the anchors and of each hop's winners."""
    hops = list(all_hops(outcome.trace))
    winners = outcome.people.union(*(hop.people for hop in hops if len(hop.people) == 1))
    wanted: list[tuple[str, str | None, list[Record]]] = []
    for hop in hops:
        op = hop.op
        for table, field in columns_of(op):
            people = hop.people if isinstance(op, Find) else hop.people & winners
            records = tables[table].owned(people, op.where if isinstance(op, Find | Has) else ())
            if isinstance(op, Same):
                records = [each for each in records if each.fields.get(op.column.field) in hop.values]
            wanted.append((table, field, records))
    for table, field in [(m.table, m.field) for m in plan.total] or [(PEOPLE, None)]:
        wanted.append((table, field, tables[table].owned(outcome.people)))
    lines = {table: tables.lines(table) for table in {table for table, _, _ in wanted}}
    for table, field, records in wanted:
        for record in records:
            for number in dict.fromkeys([record.line, record.lines.get(field or "", record.line)]):
                yield RequiredLine(
                    tables[table].file, number, lines[table][number - 1], lines[table][record.line - 1]
                )


def required_by_key(
    key: str, files: Mapping[str, bytes], log: AccessLog, *, required: bool
) -> Iterator[RequiredLine]:
    """For a case with no plan: the lines that hold the key or, if none does, all of a required file."""
    cut = [file for file in files if any(_is_partial(access.call) for access in log.by_file[file])]
    stated = len(key) > 3 and any(key.encode(errors="replace") in content for content in files.values())
    if log.saw(key) if stated else not required:
        return
    for file in cut:
        for number, text in enumerate(files[file].decode(errors="replace").split("\n"), 1):
            if key in text if stated else text.strip():
                yield RequiredLine(file, number, text, text, is_sure=stated)


def describe(needed: Iterator[RequiredLine], log: AccessLog) -> str | None:
    """Describes the first truncated result that hid a required line, if there is one."""
    truncated = {file: _unrecovered_truncations(file, log) for file in log.by_file}
    if not any(truncated.values()):
        return None
    shown = {file: _lines_shown(file, log) for file in truncated if truncated[file]}
    printed = {
        line.strip()
        for call in log.calls
        if call.name not in ("grep", "read_file")
        for whole in (call.result or "").split("\n")
        # Each line, with and without a prefix such as grep's file name and line number.
        for line in (whole, re.sub(r"^\s*(?:[\w./-]+\.\w+[:-])?(?:\d+[:\s-])?", "", whole))
    }
    for line in needed:
        if not truncated[line.file] or line.number in shown[line.file] or line.marker.strip() in printed:
            continue
        if access := next((access for access in truncated[line.file] if _hid(access.call, line)), None):
            lost = f"{line.file}:{line.number}, which the answer depends on" if line.is_sure else None
            return (
                f"The result of {access.call.name} in step {access.step} was cut off, "
                f"and the agent never saw {lost or f'the rest of {line.file}'}."
            )
    return None


def _unrecovered_truncations(file: str, log: AccessLog) -> list[Access]:
    """The truncated accesses to the file that no complete access followed, latest first."""
    accesses = log.by_file[file]
    whole = [each for each in accesses if not _is_partial(each.call) or _read_offloaded(each.call, log)]
    # A command that was not truncated may have processed the whole file without printing it.
    if any(access.call.name not in ("grep", "read_file") for access in whole):
        return []
    last = max((access.order for access in whole), default=0)
    return [access for access in reversed(accesses) if access.order >= last and access not in whole]


def _is_partial(call: ToolCall) -> bool:
    window = _WINDOW.search(call.result or "") if call.name == "read_file" else None
    return bool(_TRUNCATED.search(call.result or "") or (window and int(window[2]) < int(window[3])))


def _read_offloaded(call: ToolCall, log: AccessLog) -> bool:
    offloaded = _OFFLOADED.match(call.result or "")
    return offloaded is not None and log.wrote(offloaded[1].rpartition("/")[0])


def _lines_shown(file: str, log: AccessLog) -> set[int]:
    shown: set[int] = set()
    for access in log.by_file[file]:
        result = access.call.result or ""
        if access.call.name == "read_file" and (window := _WINDOW.search(result)):
            shown.update(range(int(window[1]), int(window[2]) + 1))
        elif access.call.name == "grep":
            matches = result.partition(f"{path_of(file)}:\n")[2].partition("\n/")[0]
            shown.update(map(int, _MATCH.findall(matches)))
    return shown


def _hid(call: ToolCall, line: RequiredLine) -> bool:
    """Whether the call would have shown the line, had it not been cut."""
    result = call.result or ""
    if call.name == "grep":
        return str(call.args.get("pattern")) in line.text
    if call.name == "read_file" and (window := _WINDOW.search(result)):
        # Stopping at the tool's default limit counts as truncation. Stopping at the agent's own does not.
        unasked = _TRUNCATED.search(result) or (line.is_sure and "limit" not in call.args)
        return bool(unasked) and line.number > int(window[2])
    return True
