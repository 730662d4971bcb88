"""What the reference model knows: the lines that the tools have returned, as tables."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from pytest_contextbench.models.script import Call
from pytest_contextbench.suites.case import CORPUS_DIR
from pytest_contextbench.tasks.corpus.plans import Measure
from pytest_contextbench.tasks.corpus.reference.lines import HEADER, Lines, path_of
from pytest_contextbench.tasks.corpus.reference.needs import HEAD_COUNT
from pytest_contextbench.tasks.corpus.reference.route import Opening
from pytest_contextbench.tasks.corpus.reference.sizes import EMPTY_FILE, NO_MATCH
from pytest_contextbench.tasks.corpus.tables import Reduction, Table, Tables, parse_fields, parse_records

_WINDOW = re.compile(r"@@ lines (\d+)-\d+ of \d+( \| next offset \d+)? @@\n")
_FILE = re.compile(rf"^({CORPUS_DIR}/.*):$", re.MULTILINE)
_MATCH = re.compile(r"^  (\d+): (.*)$", re.MULTILINE)
_TRUNCATED = ("... [results truncated", "Note: the search stopped early")


class ToolOutputError(Exception):
    """The tools did not give the reference model what it needs."""


class SeenTables(Tables):
    """A plan run on these gives the right people as far as the hops whose needs have been met."""

    def __init__(self, openings: Mapping[str, Opening], results: Iterable[tuple[Call, str]]) -> None:
        super().__init__({})
        text: dict[str, dict[int, str]] = {path_of(table): {} for table in openings}
        for made, result in results:
            for path, numbered in _numbered(made, result):
                text.get(path, {}).update(numbered)
        self.seen = {table: Lines(dict(sorted(text[path_of(table)].items()))) for table in openings}
        for table, lines in self.seen.items():
            owned = lines.text.items() if openings[table].has_all_headers else _below_their_headers(lines)
            self._tables[table] = Table(table, parse_records(owned))

    def __getitem__(self, name: str) -> Table:
        return self._tables.setdefault(name, Table(name, []))

    def check(self, name: str, field: str | None) -> None:
        """A field that has not been seen yet is no fault of the plan."""

    def measure(self, measure: Measure, person: str, reduction: Reduction = "highest") -> Decimal | None:
        return Decimal(1) if measure == HEAD_COUNT else super().measure(measure, person, reduction)


def _numbered(made: Call, result: str) -> Iterator[tuple[str, Iterable[tuple[int, str]]]]:
    """The paths in a result, each with its lines."""
    if window := _WINDOW.match(result):
        yield made.args["file_path"], enumerate(result[window.end() :].split("\n"), int(window[1]))
    elif _FILE.match(result) and not result.rpartition("\n")[2].startswith(_TRUNCATED):
        _, *parts = _FILE.split(result)
        for path, matches in zip(parts[::2], parts[1::2], strict=True):
            yield path, ((int(number), line) for number, line in _MATCH.findall(matches))
    elif not result.startswith((NO_MATCH, EMPTY_FILE)):
        path = made.args.get("file_path") or made.args.get("path")
        raise ToolOutputError(f"{made.name} did not return the lines of {path}")


def _below_their_headers(lines: Lines) -> Iterator[tuple[int, str]]:
    """Leaves out a line whose header has not been seen, or it would be given to an earlier record."""
    header, farthest = 0, max(lines.offsets.values(), default=0)
    for number, line in lines.text.items():
        if line.startswith(HEADER):
            header = number
            yield number, line
        elif (offset := number - header) <= farthest and any(
            lines.offsets.get(field) == offset for field, _ in parse_fields(line)
        ):
            yield number, line
