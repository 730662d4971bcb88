"""`contextbench history`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pytest_contextbench.analysis.history import histories
from pytest_contextbench.errors import UserError
from pytest_contextbench.plain import one_line
from pytest_contextbench.records.saved_run import MANIFEST, read_run
from pytest_contextbench.reports.history_text import history_text


def command(
    folder: Annotated[Path, typer.Argument(help="A folder of runs, or of folders of shards.")] = Path(
        ".contextbench"
    ),
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Only this model or variant.")] = None,
    whole: Annotated[bool, typer.Option("--all", help="List every case, not only the first ten.")] = False,
) -> None:
    """List runs over time, the cases whose result changed, and evals you could remove."""
    runs = []
    for manifest in (found for depth in range(3) for found in sorted(folder.glob("*/" * depth + MANIFEST))):
        try:
            runs.append(read_run(manifest.parent))
        except UserError as error:
            typer.echo(one_line(f"warning: left out: {error}", 2000), err=True)
    if not (every := histories(runs)):
        raise UserError(f"{folder} holds no run; name the folder that your --eval-run directories are in")
    if not (chosen := [history for history in every if model in (None, history.model)]):
        raise UserError(f"{folder} holds {', '.join(dict.fromkeys(h.model for h in every))}, and not {model}")
    typer.echo(history_text(chosen, folder, whole=whole).encode())
