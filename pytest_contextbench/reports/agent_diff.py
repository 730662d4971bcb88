"""A change of system prompt or tools, as `contextbench compare` shows it."""

from __future__ import annotations

import difflib
import re
import textwrap
from collections.abc import Iterator

from pytest_contextbench.analysis.agent_changes import AgentChange
from pytest_contextbench.analysis.prompts import without_dates
from pytest_contextbench.plain import inert, one_line
from pytest_contextbench.reports.figures import counted
from pytest_contextbench.reports.terminal import WIDTH, field, listing

_MAX_LINES = 30
_INDENT = " " * 4
_NO_TRAJECTORY = "a trajectory is missing, so the change cannot be shown"


def prompt_diff(change: AgentChange) -> Iterator[str]:
    heading = f"system prompt{_scope(change)}"
    if not (change.base and change.new):
        yield from field("Changed", f"{heading}: {_NO_TRAJECTORY}")
        return
    before, after = _lines(change.base.system_prompt), _lines(change.new.system_prompt)
    diff = list(difflib.unified_diff(before, after, lineterm="", n=1))[2:]
    yield from field("Changed", heading if diff else f"{heading}: only in white space")
    if (hidden := len(diff) - _MAX_LINES) > 1:
        # From the middle, since a rewritten prompt lists all of its old lines before any new one.
        diff[_MAX_LINES // 2 : -_MAX_LINES // 2] = [f"... {hidden} more lines ..."]
    if diff:
        # Markdown reads an indented block after a blank line as code, and no text can close it.
        yield from ["", *(_INDENT + ("@@" if line.startswith("@@") else line) for line in diff), ""]


def tools_diff(change: AgentChange) -> Iterator[str]:
    found = _NO_TRAJECTORY
    if change.base and change.new:
        before, after = ({tool.name: tool for tool in side.tools} for side in (change.base, change.new))
        names = {"added": after.keys() - before.keys(), "removed": before.keys() - after.keys()}
        for part in ("description", "parameters"):
            names[f"changed the {part} of"] = {
                name
                for name in before.keys() & after.keys()
                if (old := getattr(before[name], part)) != (new := getattr(after[name], part))
                and without_dates(str(old)) != without_dates(str(new))
            }
        found = "; ".join(
            f"{what} {listing([one_line(name, 64) for name in sorted(tools)])}"
            for what, tools in names.items()
            if tools
        )
    yield from field("Changed", f"tools{_scope(change)}: {found}")


def _scope(change: AgentChange) -> str:
    if change.changed == change.compared:
        return ""
    return f" in {change.changed} of {counted(change.compared, 'case')}, such as {change.case.case_id}"


def _lines(prompt: str) -> list[str]:
    """A long line is split into sentences first, so that one edit does not rewrap its whole paragraph."""
    room = WIDTH - len(_INDENT) - 1
    return [
        piece
        for line in inert(prompt).splitlines()
        for sentence in (re.split(r"(?<=[.!?]) +", line) if len(line) > room else [line])
        for piece in textwrap.wrap(sentence, room, break_on_hyphens=False) or [""]
    ]
