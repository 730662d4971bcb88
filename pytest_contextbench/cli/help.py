"""Lists the commands by their job in `contextbench --help`, the everyday ones first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from typer.core import TyperGroup

_SECTIONS = {
    "Everyday": ("init", "fetch", "report", "compare", "show", "history"),
    "Making evals": ("import trace", "import dataset", "generate", "calibrate"),
    "Checking judges and answer keys": ("regrade", "check-judge", "audit"),
    "LangSmith and Harbor": ("upload", "import harbor", "export atif", "harbor"),
}


class SectionedGroup(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        summaries = dict(_summaries(self))
        width = max(map(len, summaries))
        placed = {name for names in _SECTIONS.values() for name in names}
        for title, names in (_SECTIONS | {"Other": tuple(n for n in summaries if n not in placed)}).items():
            with formatter.section(title):
                formatter.write_dl([(n.ljust(width), summaries[n]) for n in names if n in summaries])


def _summaries(group: TyperGroup, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each command as it is typed, with the first sentence of its help."""
    for name, command in group.commands.items():
        if isinstance(command, TyperGroup):
            yield from _summaries(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command.get_short_help_str(limit=200)
