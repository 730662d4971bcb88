"""One attempt at a case: workspace, agent, saved answer, grade, cause."""

from __future__ import annotations

import asyncio
import re
from datetime import UTC, datetime

from deepagents.backends.protocol import BackendProtocol, FileDownloadResponse

from pytest_contextbench.agent.turns import bad_ending, run_turn
from pytest_contextbench.grading.judge import MAX_ANSWER_CHARS, RULES, grade_attempt
from pytest_contextbench.models import provider_errors
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.spend import Charge
from pytest_contextbench.records.trajectory import Trajectory, Usage
from pytest_contextbench.runner.coordinator import RunStoppedError
from pytest_contextbench.runner.runner import Engine
from pytest_contextbench.suites.case import ANSWER_FILE, Case, Suite
from pytest_contextbench.tasks.corpus.causes import explained
from pytest_contextbench.tasks.corpus.known import plan_of
from pytest_contextbench.tasks.corpus.reference.script import reference_script

# A download tells why it failed only in words. These are the sandbox's, for a file that it will not open.
_TOO_BIG = re.compile(r"over \d+ MB")


async def attempt_case(
    engine: Engine, suite: Suite, case: Case, blank: Attempt, saved: Attempt | None
) -> None:
    """Run and save the attempt. `saved` is an earlier answer that only needs grading."""

    def save(attempt: Attempt, trajectory: Trajectory | None = None) -> Attempt:
        # Explained as part of the write, which is off the loop and which no cancellation can lose.
        told = explained(attempt, lambda: trajectory or engine.books.trajectory(attempt), case, suite.corpus)
        return engine.save(told, trajectory)

    attempt = saved
    if attempt is None:
        answered, trajectory = await _answer(engine, suite, case, blank)
        # Saved before grading, so that a judge's outage or a crash cannot lose what was paid for.
        attempt = await engine.pool.record(lambda: save(answered, trajectory))
    if attempt.awaits_grade:
        graded = await _grade(engine, suite, attempt)
        await engine.pool.record(lambda: save(graded))


async def _answer(engine: Engine, suite: Suite, case: Case, blank: Attempt) -> tuple[Attempt, Trajectory]:
    contestant = engine.contestants[blank.model]
    blank = blank.with_ideal(case.ideal).but(started_at=datetime.now(UTC))
    recorder = engine.recorder(blank.model)
    plan = plan_of(case) if blank.model == "reference" else None
    script = reference_script(plan, shell=engine.settings.toolset == "shell") if plan else None
    error = None
    async with engine.toolset.workspace(suite.corpus) as workspace:
        with engine.toolset.backend.use(workspace), contestant.following(script):
            try:
                messages = {"messages": [{"role": "user", "content": case.prompt}]}
                await run_turn(
                    contestant.agent, messages, prompt=case.prompt, thread=blank.id, recorder=recorder
                )
            except Exception as raised:
                error = raised
        download = await asyncio.to_thread(_download, workspace)
    content = None if isinstance(download, Exception) else download.content
    answer = None if content is None else content.decode(errors="replace")
    clock = recorder.meter.clock
    attempt = blank.with_work(recorder.trajectory, clock.seconds).but(
        answer=answer and answer[:MAX_ANSWER_CHARS], duration_s=clock.now()
    )
    engine.stop_if_hopeless(blank.model, recorder)
    ended = bad_ending(attempt, recorder, error) or _ungradable(
        attempt, answer, download, recorder.trajectory
    )
    return ended or attempt, recorder.trajectory


def _download(workspace: BackendProtocol) -> FileDownloadResponse | Exception:
    try:
        return workspace.download_files([ANSWER_FILE])[0]
    except Exception as error:
        return error


def _ungradable(
    attempt: Attempt, answer: str | None, download: FileDownloadResponse | Exception, trajectory: Trajectory
) -> Attempt | None:
    if isinstance(download, Exception):
        return attempt.errored("setup", f"The answer could not be read. {provider_errors.describe(download)}")
    if size := _TOO_BIG.search(download.error or ""):
        message = f"The answer is {size[0]}, and the limit is {MAX_ANSWER_CHARS:,} characters."
        return attempt.failed("answer_too_long", message)
    if answer is None or not answer.strip():
        ending = trajectory.steps[-1].ending if trajectory.steps else None
        if ending == "refusal":
            return attempt.failed("refusal", "The model, or its provider's filter, refused the request.")
        cut = " Its last reply was cut off at the limit on output tokens." if ending else ""
        return attempt.failed("no_answer", f"The agent wrote no answer to {ANSWER_FILE}.{cut}")
    if len(answer) > MAX_ANSWER_CHARS:
        message = f"The answer has {len(answer):,} characters, over the limit of {MAX_ANSWER_CHARS:,}."
        return attempt.failed("answer_too_long", message)
    return None


async def _grade(engine: Engine, suite: Suite, attempt: Attempt) -> Attempt:
    judge = engine.contestants[attempt.model].judge
    assert judge is not None
    paid = judge.name != RULES
    if paid and (reason := engine.books.why_no_calls()):
        raise RunStoppedError(reason)
    graded, fault = await grade_attempt(attempt, suite.rubric, judge, engine.settings.judge_errors)
    if paid and graded.judge_usage != Usage():
        engine.books.spend(Charge(model=attempt.model, called=judge.name, usage=graded.judge_usage))
    if fault and fault.fatal:
        engine.stop(str(fault))
    return graded
