"""`contextbench ci`: the logic of scaffold/evals.yml, which passes everything in the environment.

Each try of a job uploads one folder, `<job>.<workflow run>.<try>`, so artifacts can be unpacked together.
"""

from __future__ import annotations

import json
import os
import re
import textwrap
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Annotated, Literal

import typer

from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.analysis.pairing import left_out
from pytest_contextbench.cli.ci_baseline import last_runs
from pytest_contextbench.cli.ci_plan import BASELINE_FOLDER, Job, artifact_prefix, plan_jobs
from pytest_contextbench.cli.compare import command as compare
from pytest_contextbench.errors import UserError
from pytest_contextbench.records.saved_run import ATTEMPTS, MANIFEST, find_runs
from pytest_contextbench.reports.terminal import paragraph

_FOLDER = Path("evals-ci")


def command(
    step: Annotated[Literal["plan", "restore", "gather", "verdict", "gate"], typer.Argument()],
) -> None:
    """Run a step of the GitHub Actions workflow that init writes."""
    if "GITHUB_RUN_ID" not in os.environ:
        raise UserError("contextbench ci runs only inside the workflow that `contextbench init` writes")
    try:
        {"plan": _plan, "restore": _restore, "gather": _gather, "verdict": _verdict, "gate": _gate}[step]()
    except UserError as error:
        _summarise_text("The run stopped", str(error))
        raise


def _plan() -> None:
    if _is_rerun():
        raise UserError(
            'the plan is not run twice, since "Re-run all jobs" cannot see what earlier tries saved and '
            'would pay for everything again. Start a new run. Only "Re-run failed jobs" resumes evals'
        )
    jobs = plan_jobs(os.environ, Path.cwd())
    if branch := os.environ.get("BASE_BRANCH"):
        prefixes = {job["title"]: artifact_prefix(job["title"]) for job in jobs}
        found = last_runs(prefixes, _required("GITHUB_REPOSITORY"), _required("GITHUB_WORKFLOW"), branch)
        for job in jobs:
            job["baseline"], job["artifacts"] = found[job["title"]], prefixes[job["title"]]
    for job in jobs:
        typer.echo(f"{job['title']}: {job['flags']}")
    _append("GITHUB_OUTPUT", f"jobs={json.dumps(jobs)}")


def _restore() -> None:
    job = _required("JOB")
    if baseline := os.environ.get("JOB_BASELINE"):
        _unpack_baseline(baseline)
    run = _FOLDER / "upload" / f"{job}.{_required('GITHUB_RUN_ID')}.{_required('GITHUB_RUN_ATTEMPT')}"
    run.parent.mkdir(parents=True, exist_ok=True)
    if saved := _latest(_FOLDER / "downloaded").get(job):
        saved.rename(run)
        typer.echo(f"Resuming {saved.name}")
    elif resume := os.environ.get("RESUME"):
        raise UserError(
            f"resume: run {resume} saved nothing for this model and shard. Give that run's models and "
            "shards; if this job never started there, re-run it there first"
        )
    else:
        run.mkdir()
        if _is_rerun():
            typer.echo("::warning::No earlier try of this job saved a run directory, so it starts afresh.")
    _append("GITHUB_OUTPUT", f"run={run}")


def _gather() -> None:
    jobs: list[Job] = json.loads(_required("JOBS"))
    found = _keep_latest(_FOLDER / "downloaded", _FOLDER / "runs")
    if found:
        _append("GITHUB_OUTPUT", f"runs={len(found)}")
    if missing := [job["title"] for job in jobs if job["name"] not in found]:
        text = f"{len(missing)} of {len(jobs)} jobs left no run directory, so the report leaves them out:\n"
        text += "".join(f"  {title}\n" for title in missing) + 'See their logs, then "Re-run failed jobs".'
        _summarise_text("Results are missing", text)
        typer.echo(text, err=True)
        raise typer.Exit(1)


def _verdict() -> None:
    """Passes only if every model was compared in full, or as far as its verdict needed, and none is worse."""
    jobs: list[Job] = json.loads(_required("JOBS"))
    merged = {results.model: results for results in merge(find_runs([_FOLDER / "runs"]))}
    names, lines = set(), []
    for job in jobs:
        results = merged.get(job["title"])
        verdict = results.verdicts[0] if results and results.verdicts else None
        name, reason = (verdict.name, verdict.reason) if verdict else ("unknown", "its job left no verdict")
        if results and (missing := left_out(results)):
            name, reason = name if name == "worse" else "unknown", f"{reason} ({missing})"
        elif verdict and not verdict.cases:
            name = "unknown"
        names.add(name)
        lines += paragraph(f"{job['title']}: {name} against run {job['baseline']}: {reason}")
    overall = next(name for name in ("worse", "unknown", "undecided", "not_worse") if name in names)
    typer.echo(text := "\n".join(lines))
    _summarise_text(f"Verdict: {overall.replace('_', ' ')}", text)
    if overall in ("worse", "unknown"):
        raise typer.Exit(1)


def _gate() -> None:
    baseline = _required("BASELINE")
    _unpack_baseline(baseline)
    printed = StringIO()
    try:
        with redirect_stdout(printed):
            compare(Path(BASELINE_FOLDER), _FOLDER / "runs", fail_on_regression=True)
    finally:
        if text := printed.getvalue():
            typer.echo(text, nl=False)
            _summarise_text(f"Against run {baseline}", text)


def _unpack_baseline(run_id: str) -> None:
    if not _keep_latest(_FOLDER / "downloaded-baseline", Path(BASELINE_FOLDER)):
        raise UserError(f"baseline: run {run_id} has no run directories; they may have expired")


def _latest(downloaded: Path) -> dict[str, Path]:
    """Each job's last try. It began as a copy of the one before, so it holds everything."""
    tries = []
    for folder in downloaded.glob("*"):
        named = re.fullmatch(r"(.+)\.([0-9]+)\.([0-9]+)", folder.name)
        if named and (folder / MANIFEST).is_file():
            tries.append((int(named[2]), int(named[3]), named[1], folder))
        elif not named or (folder / ATTEMPTS).exists():
            raise UserError(f"{folder} came from an artifact named run-*, but is not a whole run directory")
    return {job: folder for _, _, job, folder in sorted(tries)}


def _keep_latest(downloaded: Path, kept: Path) -> list[str]:
    kept.mkdir(parents=True, exist_ok=True)
    return [folder.rename(kept / job).name for job, folder in _latest(downloaded).items()]


def _is_rerun() -> bool:
    return _required("GITHUB_RUN_ATTEMPT") != "1"


def _required(name: str) -> str:
    if not os.environ.get(name):
        raise UserError(f"the workflow did not set {name}")
    return os.environ[name]


def _summarise_text(heading: str, text: str) -> None:
    # An indented block has no fence that its text could close.
    _append("GITHUB_STEP_SUMMARY", f"## {heading}\n\n{textwrap.indent(text, '    ')}\n")


def _append(variable: str, text: str) -> None:
    with Path(_required(variable)).open("a", encoding="utf-8") as file:
        file.write(text + "\n")
