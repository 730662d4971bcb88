"""`contextbench harbor`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from pytest_contextbench.errors import UserError
from pytest_contextbench.plain import inert
from pytest_contextbench.reports.figures import counted
from pytest_contextbench.suites.case import Suite
from pytest_contextbench.suites.loading import find_suite
from pytest_contextbench.suites.subsets import load_subset, load_tiers
from pytest_contextbench.suites.vendored import project_root

_SELECTIONS = ("--task-ids", "--limit", "--subset")
_MODES = {
    "--output-dir": ("--suite", *_SELECTIONS, "--allow-host", "--judge-errors"),
    "--populate": ("--suite",),
    "--stamp-tiers": ("--suite", "--calibration"),
}


def command(
    # An option takes a fixed number of values, so the ids after the first arrive as arguments.
    more_ids: Annotated[list[str] | None, typer.Argument(metavar="ID", hidden=True)] = None,
    output_dir: Annotated[Path | None, typer.Option(metavar="DIR", help="Write tasks into DIR.")] = None,
    suite: Annotated[
        str | None,
        typer.Option("--suite", metavar="SUITE", help="`cloud` (the default), `builtin` or a path."),
    ] = None,
    task_ids: Annotated[list[str] | None, typer.Option(metavar="ID...", help="Export these tasks.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Export the first N tasks.")] = None,
    subset: Annotated[
        str | None, typer.Option(metavar="FILE", help="Export a calibration file's tasks, or `langchain-30`.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="Add a host to the allowlist. Repeatable.")
    ] = None,
    judge_errors: Annotated[
        Literal["error", "zero"] | None,
        typer.Option(help="When the judge fails, write no reward (`error`, the default) or 0.0."),
    ] = None,
    populate: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Restore the git-ignored files of the tasks in DIR.")
    ] = None,
    stamp_tiers: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Set the difficulty of the tasks in DIR.")
    ] = None,
    calibration: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The tiers for --stamp-tiers.")
    ] = None,
) -> None:
    """Export a suite as Harbor tasks, or update exported ones."""
    from pytest_contextbench.exchange.harbor.export import cases_by_id, export, first_cases

    if more_ids and not task_ids:
        raise UserError(f"unexpected argument {more_ids[0]!r}; ids follow --task-ids, and a suite --suite")
    flags = {
        "--output-dir": output_dir,
        "--populate": populate,
        "--stamp-tiers": stamp_tiers,
        "--suite": suite,
        "--task-ids": task_ids,
        "--limit": limit,
        "--subset": subset,
        "--allow-host": allow_host,
        "--judge-errors": judge_errors,
        "--calibration": calibration,
    }
    _check_mode([flag for flag, value in flags.items() if value is not None])
    if populate is not None:
        _populate(populate, suite)
    elif stamp_tiers is not None:
        if calibration is None:
            raise UserError("--stamp-tiers needs --calibration FILE")
        _stamp(stamp_tiers, calibration, suite)
    elif output_dir is not None:
        found = _suite(suite or "cloud")
        if limit is not None:
            cases = first_cases(found, limit)
        else:
            cases = cases_by_id(
                found, [*task_ids, *(more_ids or ())] if task_ids else load_subset(subset or "")
            )
        _warn(
            export(
                found, cases, output_dir, extra_hosts=allow_host or (), judge_errors=judge_errors or "error"
            )
        )
        typer.echo(inert(f"Wrote {counted(len(cases), 'task')} of {found.name} to {output_dir}"))


def _check_mode(given: list[str]) -> None:
    mode = next((flag for flag in given if flag in _MODES), None)
    if mode is None:
        raise UserError(f"give one of {', '.join(_MODES)}")
    if stray := [flag for flag in given if flag not in (mode, *_MODES[mode])]:
        raise UserError(f"{mode} and {stray[0]} exclude each other")
    if mode == "--output-dir" and sum(flag in given for flag in _SELECTIONS) != 1:
        raise UserError(f"--output-dir needs exactly one of {', '.join(_SELECTIONS)}")


def _populate(dataset: Path, suite: str | None) -> None:
    from pytest_contextbench.exchange.harbor.folders import find_tasks
    from pytest_contextbench.exchange.harbor.update import populate

    tasks, warnings = find_tasks(dataset)
    present = {task.suite for task in tasks}
    suites = [_suite(name) for name in ([suite] if suite else sorted(present & {"cloud", "builtin"}))]
    done = populate(tasks, suites)
    others = ", ".join(sorted(present - {each.name for each in suites}))
    if not done:
        raise UserError(f"{dataset}: its tasks are from the suite {others}; name that suite with --suite")
    if others:
        warnings.append(f"the tasks of {others} were left alone; populate them with --suite")
    _warn(warnings)
    typer.echo(inert(f"Populated {counted(len(done), 'task')} in {dataset}"))


def _stamp(dataset: Path, calibration: Path, suite: str | None) -> None:
    from pytest_contextbench.exchange.harbor.folders import find_tasks
    from pytest_contextbench.exchange.harbor.update import stamp_tiers

    tiers = load_tiers(calibration)
    tasks, warnings = find_tasks(dataset)
    if suite:
        name = _suite(suite).name
        tasks = [task for task in tasks if task.suite == name]
    if not (done := stamp_tiers(tasks, tiers)):
        raise UserError(f"{calibration}: none of its tasks, such as {next(iter(tiers))}, is in {dataset}")
    if left := [task.case_id for task in tasks if task.case_id not in tiers]:
        warnings.append(
            f"no tier for {counted(len(left), 'task')}, such as {left[0]}; the difficulty there is unchanged"
        )
    if absent := sorted(tiers.keys() - {task.case_id for task in done}):
        warnings.append(
            f"{dataset} lacks {counted(len(absent), 'task')} of the calibration, such as {absent[0]}"
        )
    _warn(warnings)
    typer.echo(inert(f"Stamped {counted(len(done), 'task')} in {dataset}"))


def _suite(name_or_path: str) -> Suite:
    return find_suite(name_or_path, project_root(Path.cwd()))


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.echo(inert(f"warning: {warning}"), err=True)
