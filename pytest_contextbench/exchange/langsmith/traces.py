"""An attempt and its trajectory, as the runs of one LangSmith trace."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID, uuid5

from pydantic_core import to_json

from pytest_contextbench.exchange.langsmith.conversations import (
    Conversation,
    reply_message,
    tool_message,
    user_message,
)
from pytest_contextbench.records.attempt import SELF_CHECKS, Attempt
from pytest_contextbench.records.trajectory import Step, ToolCall, Trajectory, all_calls, all_steps

RunPayload = dict[str, Any]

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
    # An imported trajectory may record no times.
    seconds = max((part.start_s + part.seconds for part in parts if part.seconds), default=attempt.latency_s)
    # The Messages view reads the format from the first run, and wants the thread and the role on every one.
    shared = {"ls_message_format": "completions", "ls_agent_type": "root", "thread_id": str(root_id)}
    root = _Span(began.astimezone(UTC), root_id, root_id, shared)
    metadata = tags_of(attempt) | {
        "model": attempt.model,
        "model_spec": attempt.model_spec,
        "self_check": attempt.model_spec in SELF_CHECKS,
        "trial": attempt.trial,
        "test_name": attempt.test_name,
        "started_at": attempt.started_at.isoformat(),
        "prompt_digest": attempt.prompt_digest,
        "ideal_rule": attempt.ideal_rule,
    }
    agent_broke = attempt.status == "error" and not attempt.awaits_grade
    runs = [
        root.run(
            attempt.case_id,
            "chain",
            seconds,
            metadata,
            inputs={"question": attempt.question},
            outputs={"answer": attempt.answer},
            error=f"{attempt.reason}: {attempt.message}" if agent_broke else None,
            reference_example_id=example_id,
        )
    ]
    if trajectory:
        runs += _turn_runs(root, trajectory)
    return runs


def with_settings(run: RunPayload, spec: str, model_kwargs: dict[str, Any]) -> RunPayload:
    """Gives a call of the model under test the settings with which the Playground opens it."""
    if (run["run_type"], run["name"]) == ("llm", spec) and model_kwargs:
        named = {
            f"ls_{key}": model_kwargs[key] for key in ("temperature", "max_tokens") if key in model_kwargs
        }
        run["extra"]["metadata"] |= named | {"ls_invocation_params": model_kwargs}
    return run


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
    metadata: dict[str, Any]
    """Handed down to its children."""
    parent: _Span | None = None
    start_s: float = 0.0

    @property
    def start_time(self) -> datetime:
        return self.began + timedelta(seconds=self.start_s)

    @property
    def dotted_order(self) -> str:
        own = f"{self.start_time:%Y%m%dT%H%M%S%fZ}{self.id}"
        return f"{self.parent.dotted_order}.{own}" if self.parent else own

    @property
    def call_id(self) -> str:
        """For a tool's run. Calls are paired with their results across the whole trace."""
        return f"call_{self.id.hex[:24]}"

    def child(self, label: str, start_s: float) -> _Span:
        return replace(self, id=uuid5(self.id, label), parent=self, start_s=max(start_s, self.start_s))

    def run(
        self, name: str, run_type: str, seconds: float, metadata: dict[str, Any], **content: Any
    ) -> RunPayload:
        return {
            "id": self.id,
            "trace_id": self.trace_id,
            "parent_run_id": self.parent and self.parent.id,
            "dotted_order": self.dotted_order,
            "name": name,
            "run_type": run_type,
            "start_time": self.start_time,
            "end_time": self.start_time + timedelta(seconds=seconds),
            "extra": {"metadata": self.metadata | metadata},
            **content,
        }


def _turn_runs(root: _Span, trajectory: Trajectory) -> Iterator[RunPayload]:
    conversations: dict[int, Conversation] = {}
    paused: set[int] = set()
    for number, turn in enumerate(trajectory.turns):
        conversation = conversations.setdefault(turn.conversation, Conversation())
        conversation.set_up(
            trajectory.system_prompt if turn.system_prompt is None else turn.system_prompt,
            trajectory.tools if turn.tools is None else turn.tools,
        )
        conversation.add({**each, "id": f"history_{number}_{n}"} for n, each in enumerate(turn.history))
        # The reply to a pause for approval goes to the graph, and the model never sees it.
        if not (turn.conversation in paused and turn.prompt.startswith("Command(resume=")):
            conversation.add([user_message(f"prompt_{number}", turn.prompt)])
        paused = paused | {turn.conversation} if turn.interrupts else paused - {turn.conversation}
        yield from _step_runs(root, f"turn {number}", conversation, turn.steps)


def _step_runs(
    parent: _Span, label: str, conversation: Conversation, steps: list[Step]
) -> Iterator[RunPayload]:
    for number, step in enumerate(steps):
        span = parent.child(f"{label} step {number}", step.start_s)
        tools = [parent.child(f"{label} call_{number}_{i}", c.start_s) for i, c in enumerate(step.tool_calls)]
        calls = {tool.call_id: call for tool, call in zip(tools, step.tool_calls, strict=True)}
        reply, metadata = reply_message(str(span.id), step.text, calls), _model_metadata(step)
        if step.is_summary:
            metadata |= {"ls_agent_type": "compaction", "ls_message_view_exclude": True}
        elif conversation.compacted:
            metadata["after_summary"] = True
        yield span.run(
            "summarization" if step.is_summary else step.model or "model",
            "llm",
            step.seconds,
            metadata,
            inputs=conversation.summary_request() if step.is_summary else conversation.request(),
            outputs={"choices": [{"index": 0, "message": reply}]},
        )
        if not step.is_summary:
            conversation.add([reply, *(tool_message(call_id, call) for call_id, call in calls.items())])
        for tool, call in zip(tools, step.tool_calls, strict=True):
            yield from _tool_runs(tool, call, conversation)
        if step.is_summary:
            conversation.compact(user_message(f"{span.id}_summary", step.text))


def _tool_runs(span: _Span, call: ToolCall, conversation: Conversation) -> Iterator[RunPayload]:
    yield span.run(
        call.name or "unnamed tool",
        "tool",
        call.seconds,
        {},
        inputs=call.args,
        outputs=tool_message(span.call_id, call),
        error=(call.result or "The call was not valid.") if call.is_error else None,
    )
    # A tool that only summarizes compacts its caller's conversation. Any other model call is a subagent's.
    if not all(step.is_summary for step in call.steps):
        span = replace(span, metadata=span.metadata | {"ls_agent_type": "subagent"})
        conversation = Conversation()
        conversation.set_up(call.system_prompt or "", call.tools or [])
        if "description" in call.args:
            conversation.add([user_message(f"{span.call_id}_task", str(call.args["description"]))])
    yield from _step_runs(span, "subagent", conversation, call.steps)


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
    model = {"ls_provider": provider, "ls_model_name": name or provider, "ls_model_type": "chat"}
    # LangSmith would show tokens that nobody counted as 0.
    return model if usage.cost_usd is None and not usage.input_tokens else model | {"usage_metadata": counts}
