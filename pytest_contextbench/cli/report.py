"""`contextbench report`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from pytest_contextbench.analysis.choice import DEFAULT_MARGIN, choose
from pytest_contextbench.analysis.merging import ModelResults, merge
from pytest_contextbench.analysis.scorecard import scorecard
from pytest_contextbench.errors import UserError
from pytest_contextbench.plain import one_line
from pytest_contextbench.records.links import LINKS
from pytest_contextbench.records.run_writer import write_whole
from pytest_contextbench.records.saved_run import ATTEMPTS, MANIFEST, find_runs
from pytest_contextbench.records.spend import SPEND
from pytest_contextbench.reports.csv_report import report_csv
from pytest_contextbench.reports.json_report import attempt_rows, choice_object, report_object
from pytest_contextbench.reports.leaderboards import capped_warnings
from pytest_contextbench.reports.markdown import report_markdown
from pytest_contextbench.reports.text import summary_text

Format = Literal["text", "json", "jsonl", "csv", "markdown", "html"]


def command(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Run directories, or folders of them.")
    ],
    form: Annotated[
        Format | None, typer.Option("--format", help="Default: from the extension of --output, or else text.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Write here instead of to standard output.")] = None,
    min_correctness: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            help="The correctness, from 0 to 1, that a model needs to be chosen. "
            "By default it must be shown to be within --margin of the best model.",
        ),
    ] = None,
    margin: Annotated[
        float,
        typer.Option(
            metavar="X", help="How much correctness, from 0 to 1, to give up for a cheaper or faster model."
        ),
    ] = DEFAULT_MARGIN,
) -> None:
    """Merge runs and shards, and report on them."""
    for flag, share, example in (("--min-correctness", min_correctness, 0.8), ("--margin", margin, 0.05)):
        if share is not None and not 0 <= share <= 1:
            raise UserError(f"{flag} is a fraction from 0 to 1, such as {example}, not {share:g}")
    target = output and _target(output)
    form = form or _format_of(output)
    merged = merge(find_runs(runs))
    text = _render(merged, form, min_correctness, margin)
    if target is None:
        # Bytes, so that neither the locale nor the platform's line endings change the report.
        typer.echo(text.encode(), nl=False)
    else:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            write_whole(target, text)
        except OSError as error:
            raise UserError(f"cannot write {output}: {error.strerror}") from None
        typer.echo(one_line(f"Wrote the {form} report to {output}", 2000))
    if target or form not in ("text", "markdown"):
        for card in map(scorecard, merged):
            for warning in card.warnings:
                typer.echo(one_line(f"warning: {card.title}: {warning}", 2000), err=True)


def _target(output: Path) -> Path:
    """The report replaces what is there, which must never be a device, a link or a run's own record."""
    output = output.expanduser()
    if output.exists() and not output.is_file():
        raise UserError(f"--output: {output} is {'a folder' if output.is_dir() else 'not a file'}")
    target = output.resolve()
    if target.name in (MANIFEST, ATTEMPTS, SPEND, LINKS) and (target.parent / MANIFEST).exists():
        raise UserError(f"--output: {output} is part of a run; choose another name")
    return target


def _format_of(output: Path | None) -> Format:
    formats: dict[str, Format] = {
        ".json": "json",
        ".jsonl": "jsonl",
        ".csv": "csv",
        ".md": "markdown",
        ".html": "html",
    }
    return formats.get(output.suffix.lower(), "text") if output else "text"


def _render(merged: Sequence[ModelResults], form: Format, bar: float | None, margin: float) -> str:
    match form:
        case "text":
            return summary_text(merged, bar, margin=margin) + "\n"
        case "json":
            choices = choose(merged, bar, margin=margin)
            objects = [report_object(results) | choice_object(results, choices) for results in merged]
            return json.dumps(objects, indent=2) + "\n"
        case "jsonl":
            return "".join(map(_jsonl, merged))
        case "csv":
            return report_csv(merged)
        case "markdown":
            return report_markdown(merged, bar, margin)
        case "html":
            from pytest_contextbench.reports.html import report_html  # Jinja2 is slow to import.

            return report_html(merged, bar, margin)


def _jsonl(results: ModelResults) -> str:
    warnings = {"warnings": capped_warnings(scorecard(results))}
    return "".join(json.dumps(row | warnings) + "\n" for row in attempt_rows(results))
