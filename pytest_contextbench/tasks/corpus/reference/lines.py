"""The numbered lines of a file, all of them or those seen so far, and the calls that they lead to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from pytest_contextbench.suites.case import CORPUS_DIR
from pytest_contextbench.tasks.corpus.plans import Where, file_of
from pytest_contextbench.tasks.corpus.reference.needs import Group
from pytest_contextbench.tasks.corpus.tables import parse_fields, parse_records

HEADER = "### "
SAMPLE_LINES = 30
"""The first lines of a file, which are read to learn its layout."""
# One person's lines that are no farther apart than this are read in one call.
_NEAR = 20
_OWNER = re.compile(r": [^\s)]+\)")

Request: TypeAlias = str | tuple[int, int]
"""The text to search a file for, or the first and last lines to read."""


class Fetch(NamedTuple):
    """Parallel calls on one file, whose arguments come from a group and from earlier results."""

    kind: Literal["headers of people", "fields of people", "lines of values", "headers of values"]
    table: str
    group: int
    fields: tuple[str, ...] = ()


def path_of(table: str) -> str:
    return f"{CORPUS_DIR}/{file_of(table)}"


def is_for_a_person(request: Request) -> bool:
    return isinstance(request, str) and _OWNER.fullmatch(request) is not None


class Lines:
    def __init__(self, text: Mapping[int, str]) -> None:
        """`text` is by line number, from 1 and in order."""
        self.text = text
        self._found: dict[str, list[int]] = {}

    @cached_property
    def offsets(self) -> dict[str, int]:
        """How far below its header each field is, as the start of the file shows."""
        sample = parse_records((n, self.text[n]) for n in range(1, SAMPLE_LINES + 1) if n in self.text)
        return {field: n - record.line for record in reversed(sample) for field, n in record.lines.items()}

    def containing(self, pattern: str) -> list[int]:
        if is_for_a_person(pattern):
            return self._by_owner.get(pattern, [])
        if pattern not in self._found:
            self._found[pattern] = [number for number, line in self.text.items() if pattern in line]
        return self._found[pattern]

    def requests(self, fetch: Fetch, group: Group) -> frozenset[Request]:
        match fetch.kind:
            case "headers of people":
                return frozenset(map(_owned_by, group.people))
            case "fields of people":
                offsets = sorted(self.offsets[field] for field in fetch.fields)
                return frozenset(span for person in group.people for span in self._spans(person, offsets))
            case "lines of values":
                return frozenset(value for where in group.values for _, value in where)
            case "headers of values":
                return frozenset((n, n) for where in group.values for n in self._unseen_headers(where))

    @cached_property
    def _by_owner(self) -> dict[str, list[int]]:
        """An index, because scanning the file once for each person is slow."""
        found: dict[str, list[int]] = {}
        for number in self.containing(")"):
            for pattern in set(_OWNER.findall(self.text[number])):
                found.setdefault(pattern, []).append(number)
        return found

    def _spans(self, person: str, offsets: list[int]) -> list[tuple[int, int]]:
        spans: list[tuple[int, int]] = []
        for header in self.containing(_owned_by(person)):
            if self.text[header].startswith(HEADER):
                first, last = header + offsets[0], header + offsets[-1]
                if spans and first - spans[-1][1] <= _NEAR:
                    first = spans.pop()[0]
                spans.append((first, last))
        return spans

    def _unseen_headers(self, where: Where) -> set[int]:
        """Of the records that match. A search for a person's name has shown the header itself."""
        if not all(self.offsets[field] for field, _ in where):
            return set()
        return set.intersection(*(set(self._headers_above(field, value)) for field, value in where))

    def _headers_above(self, field: str, value: str) -> Iterator[int]:
        for number in self.containing(value):
            if number > self.offsets[field] and (field, value) in parse_fields(self.text[number]):
                yield number - self.offsets[field]


def _owned_by(person: str) -> str:
    return f": {person})"
