"""`contextbench fetch`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pytest_contextbench.suites.vendored import data_dir, pins, project_root


def command(
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="DIR_OR_URL", help="A local folder or a mirror, instead of GitHub."),
    ] = None,
) -> None:
    """Download and verify the pinned Context-Bench data."""
    from pytest_contextbench.suites.fetching import fetch  # pooch is slow to load.

    folder, pinned = data_dir(project_root(Path.cwd())), pins()
    names = list(pinned.files)

    def progress(name: str) -> None:
        typer.echo(f"[{names.index(name) + 1}/{len(names)}] {name}", err=True)

    fetched = fetch(pinned, folder, source, progress)
    typer.echo(f"{len(names)} files verified in {folder} ({fetched} fetched)")
