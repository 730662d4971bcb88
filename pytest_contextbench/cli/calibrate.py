"""`contextbench calibrate`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pytest_contextbench.plain import inert, one_line
from pytest_contextbench.records.saved_run import find_runs
from pytest_contextbench.suites.subsets import MEASURED_TIERS

if TYPE_CHECKING:
    from pytest_contextbench.analysis.calibration import Calibration
    from pytest_contextbench.analysis.calibration_trials import TaskTrials


def command(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Run directories, or folders of them.")
    ],
    subset: Annotated[
        int | None, typer.Option(metavar="N", help="Pick a representative subset of N tasks.")
    ] = None,
    suite: Annotated[
        str | None, typer.Option(metavar="NAME", help="The suite to calibrate, if the runs hold several.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the JSON here instead of to standard output.")
    ] = None,
) -> None:
    """Measure each task's pass rate and tier, and pick a representative subset."""
    from pytest_contextbench.analysis.calibration import calibrate
    from pytest_contextbench.analysis.calibration_trials import gather

    trials = gather(find_runs(runs), suite)
    found = calibrate(trials, subset)
    text = found.model_dump_json(indent=2, ensure_ascii=True)
    if output is None:
        typer.echo(text)
    else:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text + "\n", encoding="utf-8")
    for line in _summary(found, {task.id: task for task in trials.tasks}):
        typer.echo(inert(line), err=output is None)
    for warning in found.warnings:
        typer.echo(inert(f"warning: {warning}"), err=True)


def _summary(found: Calibration, tasks: dict[str, TaskTrials]) -> Iterator[str]:
    tiers = Counter(task.tier for task in found.tasks.values())
    kept = f"{found.subset.size} of " if found.subset else ""
    yield (
        f"{kept}{found.measured_tasks} tasks of {found.suite}, toolset {found.toolset}: "
        + ", ".join(f"{tiers[tier]} {tier}" for tier in MEASURED_TIERS)
    )
    for model, whole in found.models.items():
        yield f"{model}{' (self-check)' * found.self_check}: {whole.score:.1%} over {whole.n} trials"
        if found.subset:
            part = found.subset.models[model]
            miss = 100 * part.error
            yield f"  subset: {part.score:.1%}, off by {miss:.1f} points on the trials it was picked from"
            if part.held_out_error is not None and part.held_out_worst is not None:
                yield (
                    f"  held-out trials: off by {100 * part.held_out_error:.1f} points on average, "
                    f"{100 * part.held_out_worst:.1f} at worst"
                )
    if found.always_failed:
        if any(task.imported for task in tasks.values()):
            yield "Every model always failed these; check their verifiers with Harbor's oracle agent:"
        else:
            yield "Every model always failed these; check their keys with `contextbench audit`:"
        for case_id in found.always_failed:
            yield f"  {case_id}  {one_line(tasks[case_id].key_note, 160)}".rstrip()
