"""How many characters deepagents' tools return, worked out without calling them.

Calling them for every route that the search weighs would take minutes. A test compares the two.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate

from pytest_contextbench.suites.case import ANSWER_FILE, CORPUS_DIR
from pytest_contextbench.tasks.corpus.reference.lines import Lines, Request, is_for_a_person, path_of

RESULT_CHARS = 80_000
"""A result of this size or more is truncated, or replaced by the path of a file."""
WRITTEN_CHARS = len(f"Updated file {ANSWER_FILE}")
HEAD_LINES = 10

EMPTY_FILE = "System reminder: File exists but has empty contents"
NO_MATCH = "No matches found"
_SUCCEEDED = "\n[Command succeeded with exit code 0]"
# A search for a person covers several files in one result, so each has only a share of it.
_PERSON_CHARS = RESULT_CHARS // 20
# Room for the line above a page that says which lines it has.
_WINDOW_CHARS = 100
# `read_file` ends a line at these and `grep` does not, so their line numbers would disagree.
_OTHER_LINE_ENDS = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
# A search that finds nothing may add a hint about regular expressions if its text has one of these.
_LIKE_A_REGEX = re.compile(r"[|*+\\]")


def listing_chars(files: Iterable[str]) -> int:
    """Of `ls` on the corpus."""
    return len(str(list({f"{CORPUS_DIR}/{''.join(name.partition('/')[:2])}" for name in files})))


def heads_chars(files: Mapping[str, bytes]) -> int:
    """Of `head -v` on these files."""
    heads = []
    for name, content in files.items():
        *lines, rest = content.split(b"\n", HEAD_LINES)
        head = content[: len(content) - len(rest)] if len(lines) == HEAD_LINES else content
        heads.append(f"==> {CORPUS_DIR}/{name} <==\n{head.decode(errors='replace')}")
    return command_chars("\n".join(heads))


def command_chars(output: str) -> int:
    return len(output + _SUCCEEDED)


def shared_chars(files: Sequence[FileSizes], request: Request) -> int:
    """Of one call on all these files."""
    if not is_for_a_person(request):
        return files[0].chars([request])
    found = [file.chars([request]) for file in files if file.lines.containing(str(request))]
    return sum(found) - 1 if found else len(NO_MATCH)


class FileSizes:
    """The results of `grep` and `read_file` on one file."""

    def __init__(self, table: str, content: bytes) -> None:
        text = content.decode(errors="replace").replace("\r\n", "\n")
        rows = text.removesuffix("\n").split("\n")
        self.lines = Lines(dict(enumerate(rows, 1)))
        self._path = path_of(table)
        self._blank = not text.strip()
        self._readable = not _OTHER_LINE_ENDS.search(text)
        self._ends = [0, *accumulate(len(row) + 1 for row in rows)]
        self._sizes: dict[Request, int] = {}

    def shows(self, requests: Collection[Request]) -> bool:
        """Whether every result is whole and of a known size. Only then can `chars` be asked."""
        self._sizes.update((each, self._size(each)) for each in requests if each not in self._sizes)
        return max(map(self._sizes.__getitem__, requests), default=0) < RESULT_CHARS

    def chars(self, requests: Iterable[Request]) -> int:
        """A search for a person counts the line break that joins its result to another file's."""
        return sum(map(self._sizes.__getitem__, requests))

    @cached_property
    def pages(self) -> list[Request]:
        """The fewest reads that cover the file."""
        pages: list[Request] = []
        done = 0
        while done < len(self.lines.text):
            last = bisect_left(self._ends, self._ends[done] + RESULT_CHARS - _WINDOW_CHARS) - 1
            pages.append((done + 1, done := max(last, done + 1)))
        return pages

    def _size(self, request: Request) -> int:
        text = self.lines.text
        if isinstance(request, str):
            found = self.lines.containing(request)
            size = len(f"{self._path}:") + sum(len(f"\n  {number}: {text[number]}") for number in found)
            if not found:
                return RESULT_CHARS if _LIKE_A_REGEX.search(request) else len(NO_MATCH)
            if is_for_a_person(request):
                return size + 1 if size < _PERSON_CHARS else RESULT_CHARS
            return size
        if self._blank:
            return len(EMPTY_FILE)
        first, last = request[0], min(request[1], len(text))
        if not self._readable or first > last:
            return RESULT_CHARS
        more = f" | next offset {last}" if last < len(text) else ""
        return (
            len(f"@@ lines {first}-{last} of {len(text)}{more} @@") + self._ends[last] - self._ends[first - 1]
        )
