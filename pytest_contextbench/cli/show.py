"""`contextbench show`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from pytest_contextbench.errors import UserError
from pytest_contextbench.plain import one_line
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.saved_run import SavedRun, find_runs
from pytest_contextbench.reports.attempt_text import attempt_list, attempt_text
from pytest_contextbench.reports.terminal import listing

_Found = list[tuple[SavedRun, Attempt]]


def command(
    run: Annotated[Path, typer.Argument(help="A run directory, or a folder of them.")],
    case: Annotated[
        str | None,
        typer.Argument(
            help="Part of a case's id or question, or an attempt's id. Without it, list the attempts."
        ),
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Only this model or variant.")] = None,
    trial: Annotated[int | None, typer.Option(metavar="N", help="Only this trial, from 1.")] = None,
) -> None:
    """Print an attempt in full: its prompts, steps, tool results and verdict."""
    runs = find_runs([run])
    for warning in (warning for each in runs for warning in each.warnings):
        typer.echo(one_line(f"warning: {warning}", 2000), err=True)
    found = [(each, each.attempts[key]) for each in runs for key in sorted(each.attempts, key=_in_order)]
    if not found:
        raise UserError(f"{run} holds no attempt yet")
    found = _only(found, "model", model, lambda attempt: attempt.model)
    if case is not None:
        found = _at_case(found, case)
    found = _only(found, "trial", trial, lambda attempt: attempt.trial)

    blocks = []
    for each in runs:
        attempts = [attempt for origin, attempt in found if origin is each]
        if attempts and len(runs) > 1:
            blocks.append(one_line(f"Run {each.path}", 2000))
        if case is not None or len(found) == 1:
            blocks += [attempt_text(attempt, each.trajectory(attempt)) + "\n" for attempt in attempts]
        elif attempts:
            blocks.append(attempt_list(attempts))
    if len(found) > 1:
        advice = "name a case to see it in full" if case is None else "--model and --trial choose among them"
        blocks.append(f"{len(found)} attempts; {advice}.")
    # Bytes, so that a terminal's encoding cannot refuse what a model wrote.
    typer.echo("\n".join(blocks).rstrip().encode())


def _in_order(key: tuple[str, str, str, int]) -> tuple[object, ...]:
    """cb-cloud-9 comes before cb-cloud-10."""
    model, suite, case_id, trial = key
    return model, suite, case_id.rstrip("0123456789"), len(case_id), case_id, trial


def _only(found: _Found, name: str, wanted: object, of: Callable[[Attempt], object]) -> _Found:
    if kept := [each for each in found if wanted in (None, of(each[1]))]:
        return kept
    present = list(dict.fromkeys(str(of(attempt)) for _, attempt in found))
    raise UserError(f"--{name}: there is no {wanted}, only {listing(present)}")


def _at_case(found: _Found, case: str) -> _Found:
    def full(attempt: Attempt) -> str:
        return f"{attempt.suite}/{attempt.case_id}"

    exact = [(run, a) for run, a in found if case in (a.case_id, full(a), a.test_name, a.id)]
    matched = exact or [(run, a) for run, a in found if case.lower() in full(a).lower()]
    matched = matched or [(run, a) for run, a in found if case.lower() in a.question.lower()]
    names = list(dict.fromkeys(full(attempt) for _, attempt in matched or found))
    if not matched:
        raise UserError(f"no saved attempt matches {case}; the cases are {listing(names)}")
    if len(names) > 1:
        raise UserError(f"{case} matches {len(names)} cases; name one of {listing(names)}")
    return matched
