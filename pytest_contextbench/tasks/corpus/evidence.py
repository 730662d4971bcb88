"""The lines of the corpus behind an answer, hop by hop, so that a reader can check a finding."""

from __future__ import annotations

import json
from collections.abc import Iterator

from pytest_contextbench.tasks.corpus.notation import operation_json
from pytest_contextbench.tasks.corpus.outcomes import Hop, Outcome, all_hops
from pytest_contextbench.tasks.corpus.plans import Find, Lookup, Plan, Same, columns_of
from pytest_contextbench.tasks.corpus.tables import People, Record, Tables

_MAX_LINES = 8
_MAX_NAMES = 3


def evidence(plan: Plan, outcome: Outcome, tables: Tables, keyed: People) -> list[str]:
    """`keyed` are the people that the key names. Their lines are included to show where they lost."""
    text = []
    for hop in all_hops(outcome.trace):
        written = {key: "..." if _is_chain(value) else value for key, value in operation_json(hop.op).items()}
        who = tables.names(hop.people, most=_MAX_NAMES)
        text.append(f"{json.dumps(written, ensure_ascii=False)} gives {who}")
        watched = (keyed | outcome.people) & (hop.people | hop.candidates)
        text += _first_lines(_hop_lines(hop, tables, watched))
    for measure in plan.total:
        text.append(f"{measure} comes from these lines:")
        records = tables[measure.table].owned(outcome.people)
        text += _first_lines(_line(tables, measure.table, record, measure.field) for record in records)
    return text


def _hop_lines(hop: Hop, tables: Tables, watched: People) -> Iterator[str]:
    op = hop.op
    for table, field in dict.fromkeys(columns_of(op)):
        if isinstance(op, Lookup):
            records = tables[table].owned(hop.people if isinstance(op, Find) else watched, op.where)
        elif isinstance(op, Same):
            owned = tables[table].owned(hop.candidates | watched)
            records = [record for record in owned if record.fields.get(op.column.field) in hop.values]
        else:
            records = tables[table].owned(watched | hop.people)
        yield from (_line(tables, table, record, field) for record in records)


def _line(tables: Tables, table: str, record: Record, field: str | None) -> str:
    """Only the field that the plan uses, since a record may also hold a password."""
    if field is None or field not in record.fields:
        return f"{tables[table].file}:{record.line}: a record of {tables.name(record.owner)}"
    place = f"{tables[table].file}:{record.lines[field]}"
    return f"{place}: {field}: {record.fields[field]} ({tables.name(record.owner)})"


def _first_lines(lines: Iterator[str]) -> list[str]:
    listed = list(lines)
    more = [f"and {len(listed) - _MAX_LINES} more lines"] if len(listed) > _MAX_LINES else []
    return [f"  {line}" for line in listed[:_MAX_LINES] + more]


def _is_chain(value: object) -> bool:
    return isinstance(value, list) and not isinstance(value[0], str)
