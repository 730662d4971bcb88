"""A question, with or without a corpus, as a task."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_contextbench.grading.judge import RULES, grade_attempt
from pytest_contextbench.records.attempt import Attempt, Cause, Key
from pytest_contextbench.records.manifest import SuiteInfo
from pytest_contextbench.records.trajectory import Trajectory
from pytest_contextbench.suites.case import Case, Suite
from pytest_contextbench.suites.loading import load_suite
from pytest_contextbench.tasks.corpus.audit import Audit
from pytest_contextbench.tasks.corpus.reference.ideal import Ideals
from pytest_contextbench.tasks.task import Task, Work

if TYPE_CHECKING:
    from pytest_contextbench.agent.context import AttemptContext
    from pytest_contextbench.workspace.toolsets import Toolset


def load_tasks(path: Path, root: Path) -> list[CorpusTask]:
    suite = load_suite(path, root)
    audit = Audit(suite)
    shared = _Shared(suite, audit, Ideals(audit.tables, suite.answer))
    info = SuiteInfo(digest=suite.digest, rubric=suite.rubric, notes=_notes(suite))
    return [
        CorpusTask(
            id=case.id,
            suite=suite.name,
            suite_info=info,
            category=case.category,
            tier=case.tier,
            question_type=case.question_type,
            difficulty=case.difficulty,
            line=case.line if path == suite.dataset else 1,
            needs_model_judge=not case.keys,
            context=case.context,
            case=case,
            shared=shared,
        )
        for case in suite.cases
    ]


def _notes(suite: Suite) -> list[str]:
    setting = [] if suite.corpus.files else [f"no corpus (there is no {suite.corpus.root.name}/ beside it)"]
    if suite.answer == "reply":
        setting.append("graded on the agent's reply")
    if any(case.context for case in suite.cases):
        setting.append("`context` goes to the agent's code and not into the prompt")
    return [*([", ".join(setting)] if setting else []), *(f"warning: {each}" for each in suite.warnings)]


@dataclass
class _Shared:
    """What the tasks of one suite compute only once."""

    suite: Suite
    audit: Audit
    ideals: Ideals


@dataclass(kw_only=True, eq=False)
class CorpusTask(Task):
    kind = "case"
    needs_judge = True

    case: Case
    shared: _Shared

    def pending(self, key: Key) -> Attempt:
        finding = self.shared.audit.finding(self.case)
        return (
            super()
            .pending(key)
            .but(
                question=self.case.transcript,
                expected=self.case.ground_truth,
                accepted=list(self.case.accepted),
                rubric=self.case.rubric,
                rubric_vars=dict(self.case.rubric_vars),
                key_status=finding.status,
                key_note="" if finding.status == "unplanned" else finding.note,
            )
        )

    def prepare(self, toolset: Toolset) -> None:
        """Audit the key, and measure the ideal unless the record states one."""
        case, shared = self.case, self.shared
        if (plan := shared.audit.plan(case)) and not (case.ideal and case.ideal.source == "stated"):
            self.case = replace(
                case, ideal=shared.ideals.measure(plan, shell=toolset.has_shell) or case.ideal
            )

    async def run(self, pending: Attempt, context: AttemptContext) -> Work:
        from pytest_contextbench.tasks.corpus.answering import answer_question
        from pytest_contextbench.tasks.corpus.reference.script import file_script, shell_script

        case, suite, audit, script = self.case, self.shared.suite, self.shared.audit, None
        if context.variant.model_spec == "reference":
            if (plan := audit.plan(case)) is None:
                reason = audit.finding(case).note or "This one has no `plan`, so it needs a real model."
                return pending.skipped(f"the reference model follows a question's plan. {reason}"), None
            if context.toolset.has_shell:
                script = shell_script(plan, suite.answer)
            else:
                script = file_script(plan, self.shared.ideals.route(plan), suite.answer)
        # Only a self-check gets this far, as `rules` is its default judge.
        if self.needs_model_judge and context.judge and context.judge.name == RULES:
            return pending.skipped(
                "a question with no key needs a model as its judge; name one with --eval-judge"
            ), None
        return await answer_question(pending.with_ideal(case.ideal), context, case, suite, script)

    async def grade(self, attempt: Attempt, context: AttemptContext) -> Work:
        assert context.judge is not None
        graded, _ = await grade_attempt(
            attempt, self.shared.suite.rubric, context.judge, context.judge_errors
        )
        return graded, None

    def explain(self, failed: Attempt, trajectory: Trajectory | None, otherwise: Cause) -> Cause:
        from pytest_contextbench.tasks.corpus.causes.diagnosis import diagnose

        return diagnose(failed, trajectory, self.case, self.shared.suite.corpus, otherwise)

    def why_failure_is_expected(self, failed: Attempt) -> str | None:
        """The reference model found what the solver finds, and the audit disputes the key."""
        finding = self.shared.audit.finding(self.case)
        disputed = failed.reason == "wrong_answer" and finding.status in ("ambiguous", "wrong")
        if disputed and failed.model_spec == "reference" and failed.answer == finding.answers[0]:
            return f"the key is {failed.key_status}. {failed.key_note}"
        return None
