"""`contextbench audit`."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, get_args

import typer

from pytest_contextbench.plain import inert, one_line
from pytest_contextbench.records.attempt import KeyStatus
from pytest_contextbench.suites.case import Case, Suite
from pytest_contextbench.suites.loading import find_suite
from pytest_contextbench.tasks.corpus.audit import CAUSES, NOBODY, Audit
from pytest_contextbench.tasks.corpus.evidence import evidence
from pytest_contextbench.tasks.corpus.outcomes import Outcome
from pytest_contextbench.tasks.corpus.reference.ideal import Ideals
from pytest_contextbench.tasks.corpus.reference.search import READ_BUDGET
from pytest_contextbench.tasks.corpus.solver import abbreviated

_READINGS_SHOWN = 8


def command(
    suite: Annotated[str, typer.Argument(metavar="SUITE", help="`cloud`, `builtin` or a path.")],
    as_json: Annotated[bool, typer.Option("--json", help="List every question, as JSON.")] = False,
) -> None:
    """Check a suite's answer key against its corpus."""
    loaded = find_suite(suite, Path.cwd())
    audit = Audit(loaded)
    if as_json:
        typer.echo(json.dumps([_row(audit, case) for case in loaded.cases], indent=2))
        return
    lines = [line for case in loaded.cases for line in _described(audit, case)]
    lines += _over_budget(loaded, audit)
    counts = Counter(audit.finding(case).status for case in loaded.cases)
    lines.append(
        f"{loaded.name}: " + ", ".join(f"{counts[status]} {status}" for status in get_args(KeyStatus))
    )
    if counts["unplanned"]:
        lines.append(
            "A key is checked only if its question is from Context-Bench or its record has a `plan`."
        )
    typer.echo(inert("\n".join(lines)))


def _over_budget(suite: Suite, audit: Audit) -> list[str]:
    ideals = Ideals(audit.tables, suite.answer)
    reads = {
        case.id: ideal.read_chars or 0
        for case in suite.cases
        if (plan := audit.plan(case))
        and not (case.ideal and case.ideal.source == "stated")
        and (ideal := ideals.measure(plan, shell=False))
    }
    over = [name for name, chars in reads.items() if chars > READ_BUDGET]
    text = (
        f"Questions that need more than {READ_BUDGET:,} characters of results from the file tools: "
        f"{len(over)} of {len(reads)}."
    )
    if over:
        text += f" Their ideal trajectory is the one that reads least: {abbreviated(over, most=10)}."
    return [text] if reads else []


def _row(audit: Audit, case: Case) -> dict[str, object]:
    finding = audit.finding(case)
    return {
        "id": case.id,
        "status": finding.status,
        "key": case.ground_truth,
        "answers": finding.answers,
        "causes": finding.causes,
        "note": finding.note,
        "evidence": _evidence(audit, case),
    }


def _described(audit: Audit, case: Case) -> list[str]:
    finding, plan = audit.finding(case), audit.plan(case)
    if plan is None:
        return [f"{case.id}: unplanned. {finding.note}", ""] if finding.note else []
    if finding.status == "confirmed":
        ruled_out = "; ".join(map(_reading, audit.ruled_out(plan, case.ground_truth)))
        return (
            [
                f"{case.id}: confirmed. These readings are ignored because nobody matches them: {ruled_out}.",
                "",
            ]
            if ruled_out
            else []
        )
    lines = [f"{case.id}: {finding.status}. The key is {one_line(case.ground_truth, 200)}."]
    lines += [f"  Cause: {CAUSES[cause]}." for cause in finding.causes if finding.status == "ambiguous"]
    outcomes = audit.readings(plan, case.ground_truth)
    for outcome in outcomes[:_READINGS_SHOWN]:
        lines.append(f"  The answer is {one_line(outcome.answer or NOBODY, 200)} with {_reading(outcome)}.")
    if len(outcomes) > _READINGS_SHOWN:
        lines.append(f"  Use --json to see {len(outcomes) - _READINGS_SHOWN} more answers.")
    if shown := _evidence(audit, case):
        lines += ["  Evidence:", *(f"    {line}" for line in shown)]
    return [*lines, ""]


def _reading(outcome: Outcome) -> str:
    return "; ".join(assumption.text for assumption in outcome.assumptions) or "the default reading"


def _evidence(audit: Audit, case: Case) -> list[str]:
    if audit.finding(case).status != "wrong" or (plan := audit.plan(case)) is None:
        return []
    return evidence(plan, audit.readings(plan)[0], audit.tables, audit.people_in(case.ground_truth))
