"""Lays text out in 100 columns. All that passes through here is made inert."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from pytest_contextbench.plain import inert

WIDTH = 100
_GAP = "  "
_MOST_LISTED = 10


def paragraph(text: str, lead: str = "") -> list[str]:
    """`text` after `lead`, with a hanging indent. A path or a link is never broken."""
    return textwrap.wrap(
        _flat(text),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def field(name: str, text: str) -> list[str]:
    return paragraph(text, f"  {name + ':':<10}")


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column is set left and the rest right. A label with no room gets a line of its own."""
    flat = [[_flat(cell) for cell in row] for row in rows]
    widths = [max(cell_len(row[i]) for row in flat if i < len(row)) for i in range(max(map(len, flat)))]
    room = min(widths[0], WIDTH - sum(widths[1:]) - len(_GAP) * len(widths))
    lines = []
    for label, *cells in flat:
        if cell_len(label) > room:
            lines.append(_GAP + label)
            label = ""
        padded = (
            " " * (width - cell_len(cell)) + cell for cell, width in zip(cells, widths[1:], strict=False)
        )
        lines.append(_GAP.join(["", label + " " * (room - cell_len(label)), *padded]).rstrip())
    return lines


def listing(names: Sequence[str]) -> str:
    hidden = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {hidden} more" if hidden > 0 else "")


def _flat(text: str) -> str:
    """Joins lines, so that text from a run cannot pass for a line of the report."""
    return " ".join(inert(text).expandtabs(1).splitlines())
