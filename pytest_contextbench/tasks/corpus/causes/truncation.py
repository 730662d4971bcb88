"""Finds a cut-off tool result that mattered: it hid a line that the answer rests on, for good."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pytest_contextbench.records.trajectory import ToolCall
from pytest_contextbench.tasks.corpus.causes.looks import Look, Looks, path_of
from pytest_contextbench.tasks.corpus.outcomes import Outcome, all_hops
from pytest_contextbench.tasks.corpus.plans import PEOPLE, Find, Has, Plan, Same, columns_of
from pytest_contextbench.tasks.corpus.tables import Record, Tables

# deepagents' notices, each of which starts a line.
_CUT = re.compile(
    r"^(?:\.\.\. \[results truncated|Note: the search stopped early|\[Output was truncated"
    r"|Tool result too large|@@ lines .*truncated)",
    re.MULTILINE,
)
_PUT_ASIDE = re.compile(r"Tool result too large.*? at this path: (\S+)")
_WINDOW = re.compile(r"^@@ lines (\d+)-(\d+) of (\d+)\b", re.MULTILINE)
_MATCH = re.compile(r"^  (\d+): ", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Needed:
    file: str
    number: int
    text: str
    mark: str
    """Shows that the line was seen, in output that has no line numbers."""
    is_sure: bool = True
    """False if nothing is known but that its file is needed."""


def needed_by_plan(plan: Plan, outcome: Outcome, tables: Tables) -> Iterator[Needed]:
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
                yield Needed(
                    tables[table].file, number, lines[table][number - 1], lines[table][record.line - 1]
                )


def needed_by_key(key: str, files: Mapping[str, bytes], looks: Looks, *, required: bool) -> Iterator[Needed]:
    """With no plan: the lines that hold the key or, if it is worked out, any line of a required file."""
    cut = [file for file in files if any(_is_partial(look.call) for look in looks.at[file])]
    stated = len(key) > 3 and any(key.encode(errors="replace") in content for content in files.values())
    if looks.saw(key) if stated else not required:
        return
    for file in cut:
        for number, text in enumerate(files[file].decode(errors="replace").split("\n"), 1):
            if key in text if stated else text.strip():
                yield Needed(file, number, text, text, is_sure=stated)


def cut_off(needed: Iterator[Needed], looks: Looks) -> str | None:
    """The account of the first such result, if there is one."""
    cuts = {file: _final_cuts(file, looks) for file in looks.at}
    if not any(cuts.values()):
        return None
    shown = {file: _lines_shown(file, looks) for file in cuts if cuts[file]}
    printed = {
        line.strip()
        for call in looks.calls
        if call.name not in ("grep", "read_file")
        for whole in (call.result or "").split("\n")
        # As it is, or after the file name and line number that a tool puts first.
        for line in (whole, re.sub(r"^\s*(?:[\w./-]+\.\w+[:-])?(?:\d+[:\s-])?", "", whole))
    }
    for line in needed:
        if not cuts[line.file] or line.number in shown[line.file] or line.mark.strip() in printed:
            continue
        if look := next((look for look in cuts[line.file] if _hid(look.call, line)), None):
            lost = f"{line.file}:{line.number}, which the answer rests on" if line.is_sure else None
            return (
                f"The result of {look.call.name} in step {look.step} was cut off, "
                f"and the agent never saw {lost or f'the rest of {line.file}'}."
            )
    return None


def _final_cuts(file: str, looks: Looks) -> list[Look]:
    """The cut-off looks at the file that nothing made up for, latest first."""
    whole = [look for look in looks.at[file] if not _is_partial(look.call) or _was_fetched(look.call, looks)]
    # A program can use every line and print none.
    if any(look.call.name not in ("grep", "read_file") for look in whole):
        return []
    last = max((look.order for look in whole), default=0)
    return [look for look in reversed(looks.at[file]) if look.order >= last and look not in whole]


def _is_partial(call: ToolCall) -> bool:
    window = _WINDOW.search(call.result or "") if call.name == "read_file" else None
    return bool(_CUT.search(call.result or "") or (window and int(window[2]) < int(window[3])))


def _was_fetched(call: ToolCall, looks: Looks) -> bool:
    put_aside = _PUT_ASIDE.match(call.result or "")
    return put_aside is not None and looks.wrote(put_aside[1].rpartition("/")[0])


def _lines_shown(file: str, looks: Looks) -> set[int]:
    shown: set[int] = set()
    for look in looks.at[file]:
        result = look.call.result or ""
        if look.call.name == "read_file" and (window := _WINDOW.search(result)):
            shown.update(range(int(window[1]), int(window[2]) + 1))
        elif look.call.name == "grep":
            matches = result.partition(f"{path_of(file)}:\n")[2].partition("\n/")[0]
            shown.update(map(int, _MATCH.findall(matches)))
    return shown


def _hid(call: ToolCall, line: Needed) -> bool:
    """Whether the call would have shown the line, had it not been cut."""
    result = call.result or ""
    if call.name == "grep":
        return str(call.args.get("pattern")) in line.text
    if call.name == "read_file" and (window := _WINDOW.search(result)):
        # A page that ends where the agent chose is no cut. One that ends at the tool's default is.
        unasked = _CUT.search(result) or (line.is_sure and "limit" not in call.args)
        return bool(unasked) and line.number > int(window[2])
    return True
