"""A corpus in Context-Bench's layout, as indexed tables. A file is parsed when it is first needed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Literal, TypeAlias

from pytest_contextbench.tasks.corpus.plans import PEOPLE, Measure, PlanError, Where, file_of

People: TypeAlias = frozenset[str]
"""Ids, such as `pers-0001`."""
Reduction = Literal["highest", "summed", "latest", "lowest"]
"""How a measure with no aggregate turns a person's several records into one value."""

_START_DATE = "start_date"

_OWNED = re.compile(r"### (?P<id>\S+) \(owner: (?P<owner>\S+)\)")
_PERSON = re.compile(r"### (?P<name>.+) \(ID: (?P<owner>\S+)\)")
_NUMBER = re.compile(r"-?\d{1,20}(\.\d{1,6})?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MONTH = re.compile(r"(\d\d)/(\d\d)")


@dataclass(frozen=True, slots=True, eq=False)
class Record:
    owner: str
    line: int
    """The number of its header line, from 1."""
    fields: dict[str, str]
    """By lower-case name. A person also has `name`."""
    lines: dict[str, int]
    """The number of the line that holds each field."""


def comparable(text: str) -> Decimal | None:
    """A number as itself, and a date (2025-01-31, or a card's 01/25) as its day number."""
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    try:
        if _DAY.fullmatch(text):
            return Decimal(date.fromisoformat(text).toordinal())
        if month := _MONTH.fullmatch(text):
            return Decimal(date(2000 + int(month[2]), int(month[1]), 1).toordinal())
    except ValueError:
        pass
    return None


def parse_header(text: str, line: int) -> Record | None:
    if found := _OWNED.fullmatch(text):
        return Record(found["owner"], line, {}, {})
    if found := _PERSON.fullmatch(text):
        return Record(found["owner"], line, {"name": found["name"]}, {"name": line})
    return None


def parse_fields(text: str) -> list[tuple[str, str]]:
    parts = (part.partition(": ") for part in text.split(" | "))
    return [(name.strip().lower(), value.strip()) for name, colon, value in parts if colon]


def parse_records(lines: Iterable[tuple[int, str]]) -> list[Record]:
    """The records in numbered lines, which are in order."""
    records: list[Record] = []
    record = None
    for number, text in lines:
        if text.startswith("### "):
            if record := parse_header(text.rstrip(), number):
                records.append(record)
        elif record and text:
            for name, value in parse_fields(text):
                record.fields[name] = value
                record.lines[name] = number
    return records


class Table:
    def __init__(self, name: str, records: Sequence[Record]) -> None:
        self.name = name
        self.file = file_of(name)
        self.records = records
        self._indexes: dict[str, dict[str, People]] = {}
        self._measured: dict[tuple[Measure, Reduction | None], dict[str, Decimal]] = {}

    @cached_property
    def fields(self) -> frozenset[str]:
        return frozenset(field for record in self.records for field in record.fields)

    @cached_property
    def by_owner(self) -> Mapping[str, Sequence[Record]]:
        owned: dict[str, list[Record]] = {}
        for record in self.records:
            owned.setdefault(record.owner, []).append(record)
        return owned

    @cached_property
    def _all_owners(self) -> People:
        return frozenset(self.by_owner)

    def index(self, field: str) -> Mapping[str, People]:
        """Maps each value of the field to its owners, in order of first appearance."""
        if field not in self._indexes:
            owners: dict[str, list[str]] = {}
            for record in self.records:
                if field in record.fields:
                    owners.setdefault(record.fields[field], []).append(record.owner)
            self._indexes[field] = {value: frozenset(ids) for value, ids in owners.items()}
        return self._indexes[field]

    def owners(self, where: Where = ()) -> People:
        """The people who have a record that matches `where`."""
        if not where:
            return self._all_owners
        candidates = self.index(where[0][0]).get(where[0][1], frozenset())
        return candidates if len(where) == 1 else frozenset(r.owner for r in self.owned(candidates, where))

    def owned(self, people: Iterable[str], where: Where = ()) -> list[Record]:
        """These people's records that match `where`, in the file's order."""
        records = (record for person in people for record in self.by_owner.get(person, ()))
        found = (r for r in records if all(r.fields.get(field) == value for field, value in where))
        return sorted(found, key=lambda record: record.line)

    def values(self, people: Iterable[str], field: str) -> tuple[str, ...]:
        """These people's values of the field, each once, in the file's order."""
        return tuple(dict.fromkeys(r.fields[field] for r in self.owned(people) if field in r.fields))

    def measured(self, measure: Measure, reduction: Reduction = "highest") -> Mapping[str, Decimal]:
        """The measure's value by person, for those who have a record with its field."""
        key = (measure, None if measure.aggregate else reduction)
        if key not in self._measured:
            values = ((owner, self._measure(owned, *key)) for owner, owned in self.by_owner.items())
            self._measured[key] = {owner: value for owner, value in values if value is not None}
        return self._measured[key]

    def bound(self, measure: Measure, text: str) -> Decimal:
        """Parses a bound of `keep`. Its type must match the field's, or 1985 would be read as a day number."""
        sample = next(iter(self.index(measure.field)), text) if measure.field else "0"
        wants_number = bool(_NUMBER.fullmatch(sample))
        value = comparable(text)
        if value is None or wants_number != bool(_NUMBER.fullmatch(text)):
            raise PlanError(f"the bounds of {measure} must be {'numbers' if wants_number else 'whole dates'}")
        return value

    def _measure(
        self, owned: Sequence[Record], measure: Measure, reduction: Reduction | None
    ) -> Decimal | None:
        if measure.field is None:
            return Decimal(len(owned))
        owned = [record for record in owned if measure.field in record.fields]
        if reduction == "latest" and owned and all(_START_DATE in record.fields for record in owned):
            last = max(self._value(record, _START_DATE) for record in owned)
            owned = [record for record in owned if self._value(record, _START_DATE) == last]
        values = [self._value(record, measure.field) for record in owned]
        if not values:
            return None
        is_number = _NUMBER.fullmatch(owned[0].fields[measure.field])
        if measure.aggregate == "sum" and not is_number:
            raise PlanError(f"{measure}: dates cannot be added up")
        if measure.aggregate == "sum" or (reduction == "summed" and is_number):
            return sum(values, Decimal(0))
        return min(values) if measure.aggregate == "min" or reduction == "lowest" else max(values)

    def _value(self, record: Record, field: str) -> Decimal:
        value = comparable(record.fields[field])
        if value is None:
            raise PlanError(f"{self.file}:{record.lines[field]}: `{field}` is neither a number nor a date")
        return value


class Tables:
    """`tables["pets"]` is pets.txt."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files
        self._tables: dict[str, Table] = {}
        self._checked: set[tuple[str, str | None]] = set()

    def __getitem__(self, name: str) -> Table:
        if name not in self._tables:
            if file_of(name) not in self.files:
                raise PlanError(f"the corpus has no {file_of(name)}")
            lines = self.lines(name)
            records = parse_records(enumerate(lines, 1))
            # Skipping a record with a malformed header could make a correct key look wrong.
            headers = {number for number, line in enumerate(lines, 1) if line.lstrip().startswith("#")}
            if records and (unread := headers - {record.line for record in records}):
                raise PlanError(f"{file_of(name)}:{min(unread)}: not a header such as ### ID (owner: PERSON)")
            self._tables[name] = Table(name, records)
        return self._tables[name]

    def check(self, name: str, field: str | None) -> None:
        """Raises PlanError if the column is missing. Parses the whole file only if its start lacks it."""
        if (name, field) in self._checked:
            return
        head = self.files.get(file_of(name), b"")[:2000].decode(errors="replace").split("\n")[:-1]
        if not any(field is None or field in record.fields for record in parse_records(enumerate(head))):
            table = self[name]
            if not table.records and self.files[table.file].strip():
                raise PlanError(f"{table.file} is not in the layout of Context-Bench")
            if table.records and field is not None and field not in table.fields:
                raise PlanError(
                    f"{table.file} has no field {field!r}, only {', '.join(sorted(table.fields))}"
                )
        self._checked.add((name, field))

    def lines(self, name: str) -> list[str]:
        return self.files[file_of(name)].decode(errors="replace").split("\n")

    @cached_property
    def everyone(self) -> People:
        return self[PEOPLE].owners()

    def name(self, person: str) -> str:
        """The person's name or, for someone who is not in people.txt, their id."""
        records = self[PEOPLE].by_owner.get(person)
        return records[0].fields.get("name", person) if records else person

    def names(self, people: People, *, most: int) -> str:
        """Their names as one text, or only how many they are if more than `most`."""
        if len(people) > most:
            return f"{len(people)} people"
        return ", ".join(sorted(map(self.name, people))) or "nobody"

    def measure(self, measure: Measure, person: str, reduction: Reduction = "highest") -> Decimal | None:
        return self[measure.table].measured(measure, reduction).get(person, empty_value(measure))


def empty_value(measure: Measure) -> Decimal | None:
    """The measure's value for someone who has no records."""
    return Decimal(0) if measure.aggregate in ("count", "sum") else None
