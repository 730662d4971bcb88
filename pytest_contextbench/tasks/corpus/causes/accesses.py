"""Extracts from a trajectory which corpus files the agent accessed, and what text it saw and wrote."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from pytest_contextbench.records.trajectory import ToolCall, Trajectory, all_steps
from pytest_contextbench.suites.case import CORPUS_DIR
from pytest_contextbench.workspace.stores import normalize

_READS_NOTHING = frozenset(
    {"ls", "glob", "write_file", "edit_file", "delete", "write_todos", "compact_conversation"}
)
_LISTING = re.compile(r"\s*ls\b[^;&|`$\n]*")
_RECURSIVE = re.compile(r"\s-[a-zA-Z]*[rR]|recurs|[`$]\(?ls\b|\b(?:rg|find|xargs|tar|walk|\w*glob|\w+dir)\b")
_PATH = re.compile(r"[\w./*?\[\]-]+")
_SHORT_RESULT = 2_000


@dataclass(frozen=True, slots=True, eq=False)
class Access:
    """One tool call's access to one file."""

    call: ToolCall
    step: int
    """The number of the main agent's step, from 1. A subagent's call has that of the step that started it."""
    order: int
    """The position among all steps, subagents' included. Parallel calls share it."""
    certain: bool
    """False if the call only may have read the file, such as through a wildcard."""


class AccessLog:
    def __init__(self, trajectory: Trajectory, files: Collection[str], anchors: Collection[str] = ()) -> None:
        """Only accesses to `files` are recorded."""
        self.by_file: dict[str, list[Access]] = {file: [] for file in files}
        self.calls: list[ToolCall] = []
        self.written: list[str] = []
        """The agent's own words, its tool arguments included: one text a step."""
        self._anchors = anchors
        self._scripts = ""
        for number, main in enumerate(trajectory.steps, 1):
            for step in all_steps([main]):
                self.written.append("\n".join([step.text, *map(_arguments, step.tool_calls)]))
                for call in step.tool_calls:
                    self.calls.append(call)
                    for file, certain in self._files_accessed(call):
                        self.by_file[file].append(Access(call, number, len(self.written), certain))

    def wrote(self, text: str) -> bool:
        return _contains_word(self._all_written, text)

    def saw(self, text: str) -> bool:
        return any(_contains_word(call.result or "", text) for call in self.calls)

    def noticed(self, text: str) -> bool:
        """Whether the agent wrote the text, or got it in a result too short to overlook it."""
        return self.wrote(text) or _contains_word(self._short_results, text)

    def unread(self, files: Iterable[str]) -> list[str]:
        return [file for file in files if not self.by_file[file]]

    @cached_property
    def _all_written(self) -> str:
        return "\n".join(self.written)

    @cached_property
    def _short_results(self) -> str:
        return "\n".join(c.result for c in self.calls if c.result and len(c.result) <= _SHORT_RESULT)

    def _files_accessed(self, call: ToolCall) -> Iterator[tuple[str, bool]]:
        if call.name in ("write_file", "edit_file"):
            self._scripts += _arguments(call)
        if call.name in _READS_NOTHING or call.steps or call.result is None:
            return
        if call.name == "read_file":
            path = normalize(str(call.args.get("file_path") or ""))
            yield from ((f, True) for f in self.by_file if path == path_of(f) and not call.is_error)
        elif call.name == "grep":
            yield from self._files_searched(call)
        elif call.name == "execute":
            yield from self._files_used_by(str(call.args.get("command")))
        else:
            # The user's own tool, which may read anything.
            yield from ((file, False) for file in self.by_file)

    def _files_searched(self, call: ToolCall) -> Iterator[tuple[str, bool]]:
        root, glob = normalize(str(call.args.get("path") or "")), str(call.args.get("glob") or "*")
        # No match for a person's id tells the agent something about a file. No match for the anchor does not.
        for_anchor = any(anchor in str(call.args.get("pattern")) for anchor in self._anchors)
        for file in () if call.is_error else self.by_file:
            path = path_of(file)
            if path == root or path in (call.result or ""):
                yield file, True
            elif path.startswith(root.rstrip("/") + "/") and _may_match(file, glob) and not for_anchor:
                yield file, False

    def _files_used_by(self, command: str) -> Iterator[tuple[str, bool]]:
        if _LISTING.fullmatch(command):
            return
        # Any file that the agent wrote may be a script that this command runs.
        code = f"{command}\n{self._scripts}"
        patterns = {word for word in _PATH.findall(code) if "*" in word or "?" in word}
        recursive = _RECURSIVE.search(code)
        for file in self.by_file:
            name = posixpath.basename(file)
            if _contains_word(command, name):
                yield file, True
            elif (
                recursive or posixpath.splitext(name)[0] in code or any(_may_match(file, p) for p in patterns)
            ):
                yield file, False


def path_of(file: str) -> str:
    return f"{CORPUS_DIR}/{file}"


def _may_match(file: str, pattern: str) -> bool:
    """Errs towards yes: folders are not compared, and braces may stand for anything."""
    return "{" in pattern or fnmatchcase(posixpath.basename(file), posixpath.basename(pattern))


def _arguments(call: ToolCall) -> str:
    return "\n".join(map(str, call.args.values()))


def _contains_word(text: str, part: str) -> bool:
    return part in text and re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text) is not None
