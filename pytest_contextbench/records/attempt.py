"""The one record of the product: one task, one variant, one trial."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, Literal, NamedTuple, Self
from uuid import uuid4

from pydantic import BaseModel, Field

from pytest_contextbench.records.trajectory import Trajectory, Usage, all_calls, all_steps
from pytest_contextbench.suites.case import Ideal, IdealSource

SELF_CHECKS = ("reference", "idle")
"""Scripted models. What they score says something about the evals, and nothing about any model."""

CATEGORIES = (
    "file_operations",
    "retrieval",
    "tool_use",
    "memory",
    "conversation",
    "summarization",
    "unit_tests",
)

Status = Literal["passed", "failed", "error", "skipped", "ungraded"]
Reason = Literal[
    # The model's doing, so `failed`.
    "wrong_answer",
    "assertion",
    "refusal",
    "no_answer",
    "answer_too_long",
    "step_limit",
    "time_limit",
    "context_overflow",
    "malformed_tool_call",
    # Not its doing, so `error`. (`judge` is `failed` under --eval-judge-errors zero.)
    "provider",
    "judge",
    "agent",
    "setup",
    "crash",
]
KeyStatus = Literal["confirmed", "ambiguous", "wrong", "unplanned"]


class Key(NamedTuple):
    """Identifies an attempt within a run."""

    model: str
    suite: str
    case_id: str
    trial: int


class Cause(BaseModel, frozen=True):
    """Why an attempt failed, worked out from its plan and trajectory."""

    name: str
    summary: str
    details: list[str] = Field(default_factory=list)


class Attempt(BaseModel, frozen=True):
    id: str = Field(default_factory=lambda: str(uuid4()))
    """Names one run of the agent, and its trajectory. Grading again keeps it; running again does not."""
    model: str
    """The variant's name, which is the model's spec unless a variants file gave it another."""
    model_spec: str = Field(default_factory=lambda given: given.get("model"))
    suite: str
    case_id: str
    trial: int = 1
    test_name: str = ""
    kind: str = "case"
    """The kind of task. Only the migration from format 1 reads it."""
    task_digest: str | None = Field(default=None, exclude_if=lambda digest: digest is None)
    """Of an imported task, whose suite is not at hand to be digested whole. Empty if the job has none."""

    category: str
    tier: str = "baseline"
    question_type: str | None = None
    difficulty: str | None = None
    description: str = Field(default="", exclude_if=lambda text: not text)
    """What the task tests: a Python eval's docstring."""
    question: str = ""
    expected: str | None = None
    """The key as the judge is told it. Empty for a question that its rubric alone grades."""
    accepted: list[str] = Field(default_factory=list)
    """The keys one by one, where there are several and any is right."""
    rubric: str | None = None
    """The question's own, in place of its suite's."""
    rubric_vars: dict[str, Any] = Field(default_factory=dict)
    key_status: KeyStatus | None = None
    key_note: str = ""
    """What the audit has to say about a disputed key."""

    status: Status = "ungraded"
    reason: Reason | None = None
    message: str = ""
    """Why it was not a pass, where the rationale does not say."""
    cause: Cause | None = None
    answer: str | None = None
    score: float | None = None
    judge: str | None = None
    rationale: str = ""

    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    duration_s: float = 0.0
    """Running and grading, with retries and without queueing."""
    latency_s: float = 0.0
    """The agent alone, less the time lost to provider errors."""
    time_limit_s: float | None = None
    prompt_digest: str | None = None
    """Of the system prompt that the agent sent, which can change without its module doing so."""
    tools_digest: str | None = None
    """Of the tool definitions that the agent sent. Format 1 did not record them."""
    task_set_prompt: bool = False
    """The task added to the system prompt or built its own agent, so the digest is not the variant's alone."""
    task_set_tools: bool = False
    steps: int = 0
    tool_calls: int = 0
    read_chars: int | None = None
    """The characters of all tool results as the model saw them, subagents included. None if unknown."""
    unrecorded: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)
    """The figures that an imported job lacks. They are stored as 0, so read them with `recorded`."""
    ideal_steps: int | None = None
    ideal_tool_calls: int | None = None
    ideal_latency_s: float | None = None
    ideal_read_chars: int | None = None
    ideal_source: IdealSource | None = None
    ideal_rule: str | None = None
    """The rule by which a measured ideal was chosen."""

    agent_usage: Usage = Usage()
    subagent_usage: Usage = Usage()
    judge_usage: Usage = Usage()
    reused_calls: int = 0
    """The calls of the agent and the judge that an earlier run's replies answered."""
    reused_verdicts: int = Field(default=0, exclude_if=lambda count: not count)
    """The judge's among them. A record without this key counts them all as the agent's."""
    reused_usage: Usage = Usage()
    """The reused calls' part of `usage`, which that run paid for."""

    @property
    def key(self) -> Key:
        return Key(self.model, self.suite, self.case_id, self.trial)

    @property
    def scored(self) -> bool:
        return self.status in ("passed", "failed")

    @property
    def has_key(self) -> bool:
        """The record holds all that the answer is graded by, so any judge can grade it again without the task."""
        return self.expected is not None

    @property
    def awaits_grade(self) -> bool:
        """The agent's work is saved and paid for; only the verdict is missing."""
        return self.status == "ungraded" or (self.status == "error" and self.reason == "judge")

    @property
    def usage(self) -> Usage:
        return Usage.total([self.agent_usage, self.subagent_usage, self.judge_usage])

    @property
    def reused_steps(self) -> int:
        return self.reused_calls - self.reused_verdicts

    @property
    def paid_usd(self) -> float | None:
        cost = self.usage.cost_usd
        return None if cost is None else max(cost - (self.reused_usage.cost_usd or 0.0), 0.0)

    def recorded(self, name: Literal["steps", "tool_calls", "latency_s", "duration_s"]) -> float | None:
        return None if name in self.unrecorded else float(getattr(self, name))

    def reported(self) -> dict[str, Any]:
        """As JSON, with None for what is unrecorded."""
        usages = {name: value.reported() for name, value in self if isinstance(value, Usage)}
        unknown = {name: dict.fromkeys(usages[name]) if name in usages else None for name in self.unrecorded}
        return self.model_dump(mode="json", exclude={"unrecorded"}) | usages | unknown

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def with_ideal(self, ideal: Ideal | None) -> Self:
        return self.but(
            ideal_steps=ideal and ideal.steps,
            ideal_tool_calls=ideal and ideal.tool_calls,
            ideal_latency_s=ideal and ideal.seconds,
            ideal_read_chars=ideal and ideal.read_chars,
            ideal_source=ideal and ideal.source,
            ideal_rule=ideal and ideal.rule,
        )

    def with_work(self, trajectory: Trajectory, seconds: float) -> Self:
        main, tools = trajectory.steps, json.dumps([tool.model_dump() for tool in trajectory.tools])
        delegated = [sub for step in main for call in step.tool_calls for sub in all_steps(call.steps)]
        calls = all_calls(main)
        return self.but(
            latency_s=seconds,
            prompt_digest=text_digest(trajectory.system_prompt) if main else None,
            tools_digest=text_digest(tools) if trajectory.tools else None,
            steps=len(main) + len(delegated),
            tool_calls=len(calls),
            read_chars=sum(len(call.result or "") for call in calls),
            agent_usage=Usage.total(step.usage for step in main),
            subagent_usage=Usage.total(step.usage for step in delegated),
        )

    def failed(self, reason: Reason, message: str) -> Self:
        return self.but(status="failed", score=0.0, reason=reason, message=message)

    def errored(self, reason: Reason, message: str) -> Self:
        return self.but(status="error", score=None, reason=reason, message=message)

    def skipped(self, message: str) -> Self:
        return self.but(status="skipped", message=message)


def text_digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]
