"""The lines of the corpus behind an answer, hop by hop, so that a reader can check a finding."""

from __future__ import annotations

import json
from collections.abc import Iterator

from pytest_contextbench.tasks.corpus.notation import step_json
from pytest_contextbench.tasks.corpus.outcomes import Hop, Outcome, all_hops
from pytest_contextbench.tasks.corpus.plans import Find, Has, Lacks, Plan, Same, columns_of
from pytest_contextbench.tasks.corpus.tables import People, Record, Tables

_LINES_EACH = 8
_NAMES_EACH = 3


def evidence(plan: Plan, outcome: Outcome, tables: Tables, keyed: People) -> list[str]:
    """`keyed` is whom the key names. Their lines stand beside the winner's, to show where they lost."""
    text = []
    for hop in all_hops(outcome.trace):
        written = {key: "..." if _is_chain(value) else value for key, value in step_json(hop.step).items()}
        text.append(f"{json.dumps(written, ensure_ascii=False)} leaves {_who(hop.people, tables)}")
        text += _shown(_hop_lines(hop, tables, (keyed | outcome.people) & (hop.people | hop.candidates)))
    for measure in plan.total:
        text.append(f"{measure} is taken from")
        records = tables[measure.table].owned(outcome.people)
        text += _shown(_line(tables, measure.table, record, measure.field) for record in records)
    return text


def _hop_lines(hop: Hop, tables: Tables, watched: People) -> Iterator[str]:
    step = hop.step
    for table, field in dict.fromkeys(columns_of(step)):
        if isinstance(step, Find | Has | Lacks):
            records = tables[table].owned(hop.people if isinstance(step, Find) else watched, step.where)
        elif isinstance(step, Same):
            owned = tables[table].owned(hop.candidates | watched)
            records = [record for record in owned if record.fields.get(step.column.field) in hop.values]
        else:
            records = tables[table].owned(watched | hop.people)
        yield from (_line(tables, table, record, field) for record in records)


def _line(tables: Tables, table: str, record: Record, field: str | None) -> str:
    """Only the field that the plan uses, since a record may also hold a password."""
    if field is None or field not in record.fields:
        return f"{tables[table].file}:{record.line}: a record of {tables.name(record.owner)}"
    place = f"{tables[table].file}:{record.lines[field]}"
    return f"{place}: {field}: {record.fields[field]} ({tables.name(record.owner)})"


def _shown(lines: Iterator[str]) -> list[str]:
    listed = list(lines)
    more = [f"and {len(listed) - _LINES_EACH} more lines"] if len(listed) > _LINES_EACH else []
    return [f"  {line}" for line in listed[:_LINES_EACH] + more]


def _who(people: People, tables: Tables) -> str:
    if len(people) > _NAMES_EACH:
        return f"{len(people)} people"
    return ", ".join(sorted(map(tables.name, people))) or "nobody"


def _is_chain(value: object) -> bool:
    return isinstance(value, list) and not isinstance(value[0], str)
