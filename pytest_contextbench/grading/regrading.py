"""Grades the saved answers of one run again, into another."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

from pytest_contextbench.errors import UserError
from pytest_contextbench.grading.factory import NamedModel, variant_record
from pytest_contextbench.grading.judge import Judge, grade_attempt, refuse_rules
from pytest_contextbench.records.attempt import Attempt, Cause
from pytest_contextbench.records.manifest import FORMAT_VERSION
from pytest_contextbench.records.run_writer import RunWriter
from pytest_contextbench.records.saved_run import MANIFEST, SavedRun, read_run
from pytest_contextbench.records.spend import Charge
from pytest_contextbench.records.trajectory import Usage
from pytest_contextbench.redaction import Redactor

_CONCURRENCY = 8


async def regrade(
    run: SavedRun,
    judge: Judge,
    output: Path,
    *,
    resume: bool,
    explain: Callable[[Attempt], Cause | None],
    variant: NamedModel | None = None,
) -> str | None:
    """Returns why it stopped early, if it did.

    `explain` gives the cause of a wrong answer. `variant` is the one that the judge was built from.
    """
    refuse_rules(judge.name, (each.case_id for each in run.attempts.values() if each.expected == ""))
    old, record = run.manifest, variant_record(variant)
    judged_by = {"judge": judge.name, "judge_variant": record}
    manifest = old.model_copy(
        update={
            "format_version": FORMAT_VERSION,
            "id": str(uuid5(NAMESPACE_URL, f"{old.id}/{judge.name}{record or ''}")),
            "created_at": datetime.now(UTC),
            "experiment": old.experiment and f"{old.experiment}-{judge.name}",
            "models": {name: c.model_copy(update=judged_by) for name, c in old.models.items()},
            "verdicts": {},  # They rest on the old grades.
        }
    )
    if (output / MANIFEST).exists():
        if not resume or (earlier := read_run(output).manifest).id != manifest.id:
            raise UserError(
                f"{output} already holds a run; use another folder, or --resume if it is this regrade's"
            )
        # The writer appends these to the ones that it has.
        manifest = manifest.model_copy(update={"invocations": old.invocations[len(earlier.invocations) :]})
    with closing(RunWriter(output, manifest, resume=resume)) as writer:
        # Everything is copied first, so that the new run is whole wherever grading stops.
        todo: deque[Attempt] = deque()
        for key, attempt in run.attempts.items():
            copy, fresh = writer.earlier.attempts.get(key), _ungraded_copy(attempt, manifest.id)
            # The source may have been resumed since the copy was made.
            if copy is None or copy.id != fresh.id or (not copy.has_key and copy != fresh):
                copy, trajectory = fresh, run.trajectory(attempt)
                writer.save(copy, trajectory.model_dump_json() if trajectory else None)
            if copy.has_key and copy.awaits_grade:
                todo.append(copy)
        try:
            stops = await asyncio.gather(
                *(_grade_all(todo, judge, writer, explain) for _ in range(_CONCURRENCY))
            )
        finally:
            await judge.close()
    return next(filter(None, stops), None)


def _ungraded_copy(attempt: Attempt, run_id: str) -> Attempt:
    # A new id, so that LangSmith treats the copy as a run of the new experiment.
    attempt = attempt.but(id=str(uuid5(NAMESPACE_URL, f"{run_id}/{attempt.id}")))
    # What was reused is the old run's account, and may include the verdict that is now replaced.
    attempt = attempt.but(reused_calls=0, reused_verdicts=0, reused_usage=Usage())
    if not attempt.has_key or not (attempt.judge or attempt.awaits_grade):
        return attempt
    cleared = dict.fromkeys(("score", "judge", "reason", "cause"))
    return attempt.but(status="ungraded", message="", rationale="", judge_usage=Usage(), **cleared)


async def _grade_all(
    todo: deque[Attempt], judge: Judge, writer: RunWriter, explain: Callable[[Attempt], Cause | None]
) -> str | None:
    manifest, redactor = writer.earlier.manifest, Redactor()
    while todo:
        attempt = todo.popleft()
        rubric = manifest.suites[attempt.suite].rubric or ""
        graded, error = await grade_attempt(
            attempt, rubric, judge, manifest.models[attempt.model].judge_errors
        )
        if graded.reason == "wrong_answer" and (cause := explain(graded)):
            graded = graded.but(cause=Cause.model_validate(redactor.data(cause.model_dump())))
        writer.save(
            graded.but(message=redactor.text(graded.message), rationale=redactor.text(graded.rationale))
        )
        if graded.judge_usage != Usage():
            writer.add_spend(Charge(model=attempt.model, called=judge.name, usage=graded.judge_usage))
        if error and error.fatal:
            todo.clear()
            return redactor.text(str(error))
    return None
