"""How the reference model gets the columns that it needs from one file, in the fewest steps and calls.

It knows only what the tools have returned so far.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from pytest_contextbench.models.script import Call, call
from pytest_contextbench.tasks.corpus.tables import parse_fields

# deepagents cuts a result at 80,000 characters, its own notices included.
RESULT_CHARS = 79_500
# Slightly more lines than fit in a result. deepagents is slow to drop each excess line.
PAGE_LINES = 6_000
_HEADER = "### "
# Allows for later lines that are longer than those seen.
_MARGIN = 1.01
_WINDOW = re.compile(r"^@@ lines (\d+)-(\d+) of (\d+)\b.* @@\n", re.MULTILINE)
_MATCH = re.compile(r"^  (\d+): (.*)$", re.MULTILINE)
_TRUNCATED = ("... [results truncated", "Note: the search stopped early")


class ToolOutputError(Exception):
    """The tools did not give the reference model what it needs."""


class FileReader:
    def __init__(self, path: str, fields: Collection[str], results: Iterable[tuple[Call, str]]) -> None:
        """`results` may hold calls about other files too."""
        self._path = path
        self._fields = fields
        self._made: list[Call] = []
        self._length: int | None = None
        self._read: dict[int, str] = {}
        self._matched: dict[int, str] = {}
        self._searches_complete: list[bool] = []
        for made, result in results:
            if path == made.args.get("file_path"):
                self._add_page(result)
            elif path == made.args.get("path"):
                self._add_search(result)
            else:
                continue
            self._made.append(made)

    def next_calls(self) -> list[Call]:
        """The calls for the next step, or an empty list once it has all that it needs."""
        if self._length is None:
            calls = [self._page(0, PAGE_LINES)]
        elif len(self._read) >= self._length or (self._searches_complete and all(self._searches_complete)):
            return []
        else:
            pages = list(self._pages(self._length))
            searches = None if self._searches_complete else self._searches(self._length)
            calls = searches if searches and len(searches) <= len(pages) else pages
        if (not self._read and self._length) or any(each in self._made for each in calls):
            raise ToolOutputError(f"read_file does not return the lines of {self._path}")
        return calls

    def text(self) -> bytes:
        """The lines that it has seen, in order."""
        return "".join(f"{line}\n" for _, line in sorted((self._matched | self._read).items())).encode()

    def _add_page(self, result: str) -> None:
        if (window := _WINDOW.search(result)) and "mid-line" not in window[0]:
            first, last, self._length = map(int, window.groups())
            lines = result[window.end() :].split("\n")
            self._read.update(zip(range(first, last + 1), [*lines, ""], strict=False))
        elif "has empty contents" in result:
            self._length = 0

    def _add_search(self, result: str) -> None:
        complete = result.startswith(self._path) and not result.rpartition("\n")[2].startswith(_TRUNCATED)
        self._searches_complete.append(complete)
        if complete:
            self._matched.update((int(number), line) for number, line in _MATCH.findall(result))

    def _page(self, offset: int, limit: int) -> Call:
        return call("read_file", file_path=self._path, offset=offset, limit=limit)

    def _pages(self, length: int) -> Iterator[Call]:
        width = sum(len(line) + 1 for line in self._read.values()) / max(len(self._read), 1)
        most = max(min(PAGE_LINES, int(RESULT_CHARS / max(width * _MARGIN, 1))), 1)
        for seen, numbers in groupby(range(1, length + 1), key=self._read.__contains__):
            if not seen:
                gap = list(numbers)
                size = math.ceil(len(gap) / math.ceil(len(gap) / most))
                yield from (self._page(first - 1, size) for first in gap[::size])

    def _searches(self, length: int) -> list[Call] | None:
        """One grep for the record headers and one for each field. None if a result would be truncated."""
        labels = {_HEADER: _HEADER}
        for field in self._fields:
            lines = (line for line in self._read.values() if field in dict(parse_fields(line)))
            if line := next(lines, None):
                labels[field] = re.findall(rf"{re.escape(field)}\s*: ", line, re.IGNORECASE)[0]
            elif not (field == "name" and self._read.get(1, "").count("(ID: ")):
                return None
        for label in labels.values():
            seen = sum(len(f"  {length}: {line}\n") for line in self._read.values() if label in line)
            if seen * length / max(len(self._read), 1) * _MARGIN > RESULT_CHARS:
                return None
        return [
            call("grep", pattern=label, path=self._path, output_mode="content", max_count=length)
            for label in labels.values()
        ]
