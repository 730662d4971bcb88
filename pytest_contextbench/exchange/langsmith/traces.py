"""An attempt and its trajectory, as the runs of one LangSmith trace."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID, uuid5

from pydantic_core import to_json

from pytest_contextbench.records.attempt import SELF_CHECKS, Attempt
from pytest_contextbench.records.trajectory import Step, ToolCall, Trajectory, all_calls, all_steps

RunPayload = dict[str, Any]
Message = dict[str, Any]

# LangSmith refuses a request over 20 MB, and a run that starts more than 24 hours from its own clock.
_BATCH_BYTES = 4_000_000
_BATCH_RUNS = 100
_MAX_AGE = timedelta(hours=23)
_HALF_DAY = timedelta(hours=12)


def tags_of(attempt: Attempt) -> dict[str, Any]:
    """What describes the question, whichever model answers it."""
    names = {"suite", "case_id", "category", "tier", "question_type", "difficulty", "key_status"}
    return attempt.model_dump(include=names, exclude_none=True)


def accepted_start(start: datetime) -> datetime:
    """Moved by whole half days if it is too old to be accepted, so that a retry finds the same time."""
    age = datetime.now(UTC) - start
    return start if age < _MAX_AGE else start + age // _HALF_DAY * _HALF_DAY


def trace_of(
    attempt: Attempt, trajectory: Trajectory | None, *, began: datetime, root_id: UUID, example_id: UUID
) -> list[RunPayload]:
    """The root comes first. It holds no grade, since a run cannot be changed and a grade can come later."""
    steps = trajectory.steps if trajectory else []
    parts: list[Step | ToolCall] = [*all_steps(steps), *all_calls(steps)]
    seconds = max((part.start_s + part.seconds for part in parts), default=attempt.latency_s)
    root = _Span(began.astimezone(UTC), root_id, root_id)
    metadata = tags_of(attempt) | {
        "model": attempt.model,
        "model_spec": attempt.model_spec,
        "self_check": attempt.model_spec in SELF_CHECKS,
        "trial": attempt.trial,
        "test_name": attempt.test_name,
        "started_at": attempt.started_at.isoformat(),
    }
    agent_broke = attempt.status == "error" and not attempt.awaits_grade
    runs = [
        root.run(
            attempt.case_id,
            "chain",
            seconds,
            inputs={"question": attempt.question},
            outputs={"answer": attempt.answer},
            error=f"{attempt.reason}: {attempt.message}" if agent_broke else None,
            extra={"metadata": metadata},
            reference_example_id=example_id,
        )
    ]
    if trajectory:
        system = [{"role": "system", "content": trajectory.system_prompt}] if trajectory.system_prompt else []
        for number, turn in enumerate(trajectory.turns):
            opening = [*(() if number else system), {"role": "user", "content": turn.prompt}]
            runs += _conversation(root, f"turn {number}", opening, turn.steps)
    return runs


def in_batches(runs: Iterable[RunPayload]) -> Iterator[list[RunPayload]]:
    """The split is deterministic, so a conflict means that LangSmith already has the whole batch."""
    batch: list[RunPayload] = []
    total = 0
    for run in runs:
        for part in ("inputs", "outputs", "error"):
            size = len(to_json(run.get(part)))
            if size > _BATCH_BYTES:
                note = f"{size:,} bytes, too large for LangSmith; the run directory has them"
                run[part], size = note if part == "error" else {"left_out": note}, len(note)
            total += size
        batch.append(run)
        if total >= _BATCH_BYTES or len(batch) == _BATCH_RUNS:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


@dataclass(frozen=True)
class _Span:
    """The position of one LangSmith run in its trace."""

    began: datetime
    trace_id: UUID
    id: UUID
    parent: _Span | None = None
    start_s: float = 0.0

    @property
    def start_time(self) -> datetime:
        return self.began + timedelta(seconds=self.start_s)

    @property
    def dotted_order(self) -> str:
        own = f"{self.start_time:%Y%m%dT%H%M%S%fZ}{self.id}"
        return f"{self.parent.dotted_order}.{own}" if self.parent else own

    def child(self, label: str, start_s: float) -> _Span:
        return _Span(self.began, self.trace_id, uuid5(self.id, label), self, max(start_s, self.start_s))

    def run(self, name: str, run_type: str, seconds: float, **content: Any) -> RunPayload:
        return {
            "id": self.id,
            "trace_id": self.trace_id,
            "parent_run_id": self.parent and self.parent.id,
            "dotted_order": self.dotted_order,
            "name": name,
            "run_type": run_type,
            "start_time": self.start_time,
            "end_time": self.start_time + timedelta(seconds=seconds),
            **content,
        }


def _conversation(
    parent: _Span, label: str, opening: list[Message], steps: list[Step]
) -> Iterator[RunPayload]:
    # A call lists only the messages that are new to it. Whole histories would grow with the square of steps.
    unseen = opening
    for number, step in enumerate(steps):
        span = parent.child(f"{label} step {number}", step.start_s)
        calls = {f"call_{number}_{index}": call for index, call in enumerate(step.tool_calls)}
        yield span.run(
            "summarization" if step.is_summary else step.model or "model",
            "llm",
            step.seconds,
            inputs={"messages": [] if step.is_summary else unseen},
            outputs={"choices": [{"message": _reply(step.text, calls)}]},
            extra={"metadata": _model_metadata(step)},
        )
        for call_id, call in calls.items():
            yield from _tool_runs(parent.child(f"{label} {call_id}", call.start_s), call)
        if not step.is_summary:
            unseen = [{"role": "tool", "tool_call_id": i, "content": c.result} for i, c in calls.items()]


def _tool_runs(span: _Span, call: ToolCall) -> Iterator[RunPayload]:
    yield span.run(
        call.name or "unnamed tool",
        "tool",
        call.seconds,
        inputs=call.args,
        outputs={"output": call.result},
        error=(call.result or "The call was not valid.") if call.is_error else None,
    )
    task = [{"role": "user", "content": str(call.args["description"])}] if "description" in call.args else []
    yield from _conversation(span, "subagent", task, call.steps)


def _reply(text: str, calls: dict[str, ToolCall]) -> Message:
    asked = [
        {"id": i, "type": "function", "function": {"name": c.name, "arguments": to_json(c.args).decode()}}
        for i, c in calls.items()
    ]
    return {"role": "assistant", "content": text, "tool_calls": asked}


def _model_metadata(step: Step) -> dict[str, Any]:
    usage = step.usage
    provider, _, name = step.model.partition(":")
    counts: dict[str, Any] = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "input_token_details": {
            "cache_read": usage.cached_tokens,
            "cache_creation": usage.cache_write_tokens,
        },
        "output_token_details": {"reasoning": usage.reasoning_tokens},
    }
    if usage.cost_usd is not None:
        counts["total_cost"] = usage.cost_usd
    return {"ls_provider": provider, "ls_model_name": name or provider, "usage_metadata": counts}
