"""The ways to learn what a plan needs from one file, which are the choices that make up a route.

Step 1 lists the corpus. Step 2 reads the start of the file, and may search it for the question's own values.
Step 3 may fetch in bulk: the rest of the file, or all of its headers, or all the lines of a field. What is
still missing is looked up person by person, or value by value.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from pytest_contextbench.tasks.corpus.plans import PEOPLE, file_of
from pytest_contextbench.tasks.corpus.reference.lines import HEADER, SAMPLE_LINES, Fetch, Request
from pytest_contextbench.tasks.corpus.reference.needs import Group, Need
from pytest_contextbench.tasks.corpus.reference.route import BULK, LISTED, SAMPLED, Opening
from pytest_contextbench.tasks.corpus.reference.sizes import FileSizes
from pytest_contextbench.tasks.corpus.tables import Tables

MAX_LOOKUPS = 300
"""The calls that one fetch may make. A model cannot write thousands in one reply."""


@dataclass(frozen=True, slots=True)
class Way:
    """Fetches that meet one need. Each takes a step, after the one before and once its group is known."""

    earliest: int
    """The need is not met before this step."""
    start: int = SAMPLED
    """The step that the first fetch must follow."""
    fetches: tuple[Fetch, ...] = ()
    delays: tuple[tuple[int, int], ...] = ()
    """Groups, each with the steps that it takes from there."""
    requests: frozenset[Request] = frozenset()
    calls: frozenset[Request] = frozenset()
    """The requests that are not searches for a person, since those may be shared with other files."""
    looked_up: frozenset[int] = frozenset()
    """The groups whose people it searches for."""

    def schedule(self, groups: Sequence[Group], known: Sequence[int]) -> Iterator[tuple[int, Fetch]]:
        """The fetches with their steps, given the step after which each group is known."""
        step = self.start
        for fetch in self.fetches:
            for part in groups[fetch.group].parts or [fetch.group]:
                yield max(step, known[part]) + 1, fetch._replace(group=part)
            step = max(step, known[fetch.group]) + 1


class Source:
    """One file of the corpus, with hindsight. It caches what the questions of a suite share."""

    def __init__(self, name: str, tables: Tables) -> None:
        self.sizes = FileSizes(name, tables.files[file_of(name)])
        self._table = tables[name]
        self._labels: dict[str, str | None] = {}
        self._aligned: dict[str, bool] = {}
        self._requests: dict[object, frozenset[Request] | None] = {}

    def choices(
        self, needs: Sequence[Need], groups: Sequence[Group]
    ) -> Iterator[tuple[Opening, list[list[Way]]]]:
        """Each opening after which every need can be met, with the ways to meet each."""
        first, *rest = self.sizes.pages
        if self.sizes.shows(self.sizes.pages):
            yield Opening(first, tuple(rest), True), [[Way(BULK if rest else SAMPLED)]] * len(needs)
        sample, fields = (1, SAMPLE_LINES), sorted({field for need in needs for field in need.fields})
        aligned = all(map(self._is_aligned, fields))
        labels = {field: label for field in fields if (label := self._label(field))}
        searches = [each for each in dict.fromkeys([HEADER, *labels.values()]) if self.sizes.shows([each])]
        if not self.sizes.shows([sample]) or not self._table.records:
            return
        for bulk in (each for size in range(len(searches) + 1) for each in combinations(searches, size)):
            # Without all the headers, only its distance from a header tells whose a line is.
            if aligned or HEADER in bulk:
                columns = {field for field, label in labels.items() if label in bulk}
                ways = [
                    [
                        way
                        for start, fetches in self._fetches(need, HEADER in bulk, columns, groups)
                        if (aligned or all(fetch.kind == "lines of values" for fetch in fetches))
                        and (way := self._way(start, fetches, groups))
                    ]
                    for need in needs
                ]
                if all(ways):
                    yield Opening(sample, bulk, HEADER in bulk), ways

    def _fetches(
        self, need: Need, has_headers: bool, columns: set[str], groups: Sequence[Group]
    ) -> Iterator[tuple[int, list[Fetch]]]:
        table, missing = need.table, tuple(field for field in need.fields if field not in columns)
        if has_headers and not missing:
            yield BULK, []
            return
        headers = [Fetch("headers of people", table, group) for group in need.of]
        if need.holding is not None:
            search = Fetch("lines of values", table, need.holding)
            owners = Fetch("headers of values", table, need.holding)
            yield LISTED, [search] if has_headers else [search, owners]
            if not missing:
                yield BULK, [owners]
            elif not has_headers:
                yield from ((LISTED, [search, each]) for each in headers)
        below = tuple(field for field in missing if (table, field) != (PEOPLE, "name"))
        reads = [Fetch("fields of people", table, group, below) for group in need.of]
        if has_headers:
            yield from ((BULK, [read]) for read in reads if below)
        elif not below:
            yield from ((SAMPLED, [each]) for each in headers)
        else:
            for each in headers:
                wide = groups[each.group].people
                yield from ((SAMPLED, [each, read]) for read in reads if groups[read.group].people <= wide)

    def _way(self, start: int, fetches: list[Fetch], groups: Sequence[Group]) -> Way | None:
        """None if the tools cannot do it."""
        made = {fetch: self._requests_of(fetch, groups[fetch.group]) for fetch in fetches}
        if None in made.values():
            return None
        needed = {fetch: requests for fetch, requests in made.items() if requests}
        people = [fetch for fetch in needed if fetch.kind == "headers of people"]
        return Way(
            earliest=max(BULK, start + len(needed)),
            start=start,
            fetches=tuple(needed),
            delays=tuple((fetch.group, len(needed) - place) for place, fetch in enumerate(needed)),
            requests=frozenset[Request]().union(*needed.values()),
            calls=frozenset[Request]().union(*(needed[fetch] for fetch in needed if fetch not in people)),
            looked_up=frozenset(part for each in people for part in groups[each.group].parts or [each.group]),
        )

    def _requests_of(self, fetch: Fetch, group: Group) -> frozenset[Request] | None:
        key = (fetch.kind, fetch.fields, group.people, group.values)
        if key not in self._requests:
            found = self.sizes.lines.requests(fetch, group) if len(group.people) <= MAX_LOOKUPS else None
            possible = found is not None and len(found) <= MAX_LOOKUPS and self.sizes.shows(found)
            self._requests[key] = found if possible else None
        return self._requests[key]

    def _is_aligned(self, field: str) -> bool:
        """Whether every record has the field where the start of the file shows it."""
        if field not in self._aligned:
            offsets = {record.lines.get(field, 0) - record.line for record in self._table.records}
            in_header = (self._table.name, field) == (PEOPLE, "name")
            offset = self.sizes.lines.offsets.get(field)
            self._aligned[field] = offsets == {offset} and in_header == (offset == 0)
        return self._aligned[field]

    def _label(self, field: str) -> str | None:
        """A text that the start of the file shows, and that finds every line of the field."""
        if field not in self._labels:
            text = self.sizes.lines.text
            lines = [text[record.lines[field]] for record in self._table.records if field in record.lines]
            shown = field in self.sizes.lines.offsets
            found = shown and re.search(rf"^{HEADER}|{re.escape(field)}\s*: ", lines[0], re.IGNORECASE)
            self._labels[field] = found[0] if found and all(found[0] in line for line in lines) else None
        return self._labels[field]
