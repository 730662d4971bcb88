"""`contextbench report`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from pytest_contextbench.reports.json_report import attempt_row, report_object
from pytest_contextbench.reports.text import summary_text
from pytest_contextbench.results.merging import merge
from pytest_contextbench.results.saved_run import find_runs


def command(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Run directories, or folders of them.")
    ],
    form: Annotated[Literal["text", "json", "jsonl"], typer.Option("--format")] = "text",
    output: Annotated[Path | None, typer.Option(help="Write here instead of to standard output.")] = None,
) -> None:
    """Merge runs and shards, and report on them."""
    merged = merge(find_runs(runs))
    if form == "text":
        text = summary_text(merged)
    elif form == "json":
        text = json.dumps([report_object(results) for results in merged], indent=2)
    else:
        text = "\n".join(
            json.dumps(attempt_row(attempt)) for results in merged for attempt in results.attempts
        )
    if output is None:
        typer.echo(text)
    else:
        output.write_text(text + "\n", encoding="utf-8")
