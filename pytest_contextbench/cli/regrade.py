"""`contextbench regrade`."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from pytest_contextbench.cli.env_file import EnvFile
from pytest_contextbench.cli.judge_options import JudgeOption, PriceOption, VariantsOption, variant_named
from pytest_contextbench.errors import UserError
from pytest_contextbench.grading.factory import build_judge
from pytest_contextbench.grading.regrading import regrade
from pytest_contextbench.plain import inert, one_line
from pytest_contextbench.records.prices import Prices
from pytest_contextbench.records.saved_run import read_run
from pytest_contextbench.records.spend import read_charges
from pytest_contextbench.records.trajectory import Usage
from pytest_contextbench.reports.judge_check import grading_cost


def command(
    run: Annotated[Path, typer.Argument(help="The run whose saved answers to grade. It is left as it is.")],
    judge: JudgeOption,
    output: Annotated[Path, typer.Option(help="The directory of the new run.")],
    resume: Annotated[
        bool, typer.Option("--resume", help="Resume an interrupted regrade into the same directory.")
    ] = False,
    price: PriceOption = None,
    variants: VariantsOption = None,
    env_file: EnvFile = None,
) -> None:
    """Grade saved answers with another judge, into a new run. No agent runs."""
    from pytest_contextbench.tasks.corpus.causes.saved import SavedCauses

    before, variant = read_run(run), variant_named(judge, variants)
    if any(conditions.toolset == "harbor" for conditions in before.manifest.models.values()):
        raise UserError(f"{run} is an imported Harbor job; run `harbor job regrade`, and import that")
    clamp = all(conditions.judge_errors == "zero" for conditions in before.manifest.models.values())
    grader = build_judge(judge, Prices(price or ()), variant, clamp=clamp)
    explain = SavedCauses(before, Path.cwd()).of
    stop_reason = asyncio.run(
        regrade(before, grader, output, resume=resume, explain=explain, variant=variant)
    )
    after = read_run(output)

    pairs = [
        (before.attempts[key], new) for key, new in sorted(after.attempts.items()) if key in before.attempts
    ]
    changed = [
        (old, new) for old, new in pairs if new.scored and (old.status, old.score) != (new.status, new.score)
    ]
    for old, new in changed:
        was = f"{old.status} ({old.score})" if old.scored else old.status
        typer.echo(
            inert(f"{new.case_id} [{new.model}, trial {new.trial}]: {was} -> {new.status} ({new.score})")
        )
        typer.echo(f"    expected {one_line(new.expected or '', 80)}, got {one_line(new.answer or '', 80)}")
        typer.echo(f"    {one_line(new.rationale or new.message, 200)}")
    graded = sum(new.has_key and new.scored and new.judge is not None for _, new in pairs)
    typer.echo(
        inert(f"{graded} answers graded by {grader.name}, {len(changed)} verdicts changed; saved in {output}")
    )
    if charges := read_charges(output):
        typer.echo(grading_cost(Usage.total(charge.usage for charge in charges)))
    if kept := sum(not new.has_key and new.judge is not None for _, new in pairs):
        typer.echo(
            f"{kept} Python evals keep their earlier judge's verdict, as it is part of their assertions"
        )
    if left := [new for _, new in pairs if new.has_key and new.awaits_grade]:
        cause = stop_reason or next((attempt.message for attempt in left if attempt.message), "")
        typer.echo(
            inert(f"error: {len(left)} answers are not graded; add --resume to retry. {cause}"), err=True
        )
        raise typer.Exit(1)
