"""A route through the corpus with file tools, and the calls that it makes in each step."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_contextbench.models.script import Call, call
from pytest_contextbench.suites.case import CORPUS_DIR
from pytest_contextbench.tasks.corpus.plans import file_of
from pytest_contextbench.tasks.corpus.reference.lines import Fetch, Lines, Request, is_for_a_person, path_of
from pytest_contextbench.tasks.corpus.reference.needs import Group

LISTED, SAMPLED, BULK = 1, 2, 3
"""The steps after which the names of the files, their layout and what was fetched in bulk are known."""
# More than fit in a result, so that only its size can cut a search short.
_MATCHES = 20_000


class Opening(NamedTuple):
    """What is fetched from a file whoever the people turn out to be."""

    first: Request
    bulk: tuple[Request, ...]
    has_all_headers: bool


class FileCall(NamedTuple):
    tables: tuple[str, ...]
    """Several only in a search for a person."""
    request: Request

    def call(self) -> Call:
        path = path_of(self.tables[0])
        if not isinstance(self.request, str):
            first, last = self.request
            return call("read_file", file_path=path, offset=first - 1, limit=last - first + 1)
        files = ",".join(map(file_of, self.tables))
        where = {"path": CORPUS_DIR, "glob": f"/{{{files}}}"} if self.tables[1:] else {"path": path}
        return call("grep", pattern=self.request, **where, output_mode="content", max_count=_MATCHES)


@dataclass(frozen=True)
class Route:
    """It holds no person's id and no value. The reference model must find those with the tools."""

    openings: Mapping[str, Opening]
    fetches: Sequence[tuple[int, Fetch]]
    """Each with its step."""

    def steps(self, groups: Sequence[Group], lines: Mapping[str, Lines]) -> Iterator[list[FileCall]]:
        """A step's calls are right if `groups` and `lines` hold the results of the steps before it."""
        opened = {
            SAMPLED: {(table, opening.first) for table, opening in self.openings.items()},
            BULK: {(table, each) for table, opening in self.openings.items() for each in opening.bulk},
        }
        made: set[tuple[str, Request]] = set()
        for step in sorted({*opened, *(step for step, _ in self.fetches)}):
            wanted = opened.get(step, set()) | {
                (fetch.table, request)
                for when, fetch in self.fetches
                if when == step
                for request in lines[fetch.table].requests(fetch, groups[fetch.group])
            }
            tables: dict[tuple[Request, str], list[str]] = {}
            for table, request in sorted(wanted - made, key=str):
                tables.setdefault((request, "" if is_for_a_person(request) else table), []).append(table)
            made |= wanted
            if tables:
                yield [FileCall(tuple(names), request) for (request, _), names in tables.items()]
