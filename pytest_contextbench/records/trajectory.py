"""What an agent did, as plain data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

TOKEN_COUNTS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens")


class Usage(BaseModel, frozen=True):
    """Tokens and their cost. Cached tokens are part of the input, and reasoning tokens of the output."""

    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    cost_usd: float | None = 0.0
    """None when a price, or the provider's token count, is unknown."""
    unmetered_calls: int = Field(default=0, exclude_if=lambda count: not count)
    """Calls that may have been billed and that `cost_usd` leaves out, such as those that timed out."""
    unrecorded: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)
    """The counts that an imported job lacks. They are stored as 0; `reported` has them as None."""

    def reported(self) -> dict[str, Any]:
        return self.model_dump(exclude={"unrecorded"}) | dict.fromkeys(self.unrecorded)

    @classmethod
    def total(cls, parts: Iterable[Usage]) -> Usage:
        listed = list(parts)
        costs = [part.cost_usd for part in listed if part.cost_usd is not None]
        counts = {n: sum(getattr(part, n) for part in listed) for n in (*TOKEN_COUNTS, "unmetered_calls")}
        unrecorded = tuple(n for n in TOKEN_COUNTS if any(n in part.unrecorded for part in listed))
        return cls(
            **counts,
            unrecorded=unrecorded,
            cost_usd=round(sum(costs), 10) if len(costs) == len(listed) else None,
        )


UNMETERED = Usage(unmetered_calls=1)
Ending = Literal["refusal", "output_limit", "context_overflow", "malformed_tool_call"]
Change = Literal["created", "modified", "deleted"]


class ToolDefinition(BaseModel, frozen=True):
    """A tool as the model was told of it."""

    name: str
    description: str = ""
    parameters: dict[str, Any] = Field(default_factory=dict)


def _is_unset(value: object) -> bool:
    return value is None


class ToolCall(BaseModel):
    name: str
    args: dict[str, Any] = Field(default_factory=dict)
    result: str | None = None
    """As the model saw it. None if the tool never returned."""
    is_error: bool = False
    start_s: float = 0.0
    seconds: float = 0.0
    steps: list[Step] = Field(default_factory=list)
    """The steps of the subagent that this call started."""
    system_prompt: str | None = Field(default=None, exclude_if=_is_unset, repr=False)
    tools: list[ToolDefinition] | None = Field(default=None, exclude_if=_is_unset, repr=False)
    """The subagent's, like the system prompt."""


class Step(BaseModel):
    """One model call, and the tool calls that it asked for."""

    text: str = ""
    tool_calls: list[ToolCall] = Field(default_factory=list)
    is_summary: bool = False
    """Whether the call compacted the conversation."""
    ending: Ending | None = None
    """What went wrong with the reply, if anything did."""
    model: str = ""
    usage: Usage = Usage()
    start_s: float = 0.0
    """Seconds since the attempt began."""
    seconds: float = 0.0


class Turn(BaseModel):
    """One message to the agent, and all that it did in reply."""

    prompt: str
    history: list[dict[str, Any]] = Field(default_factory=list, exclude_if=lambda given: not given)
    """The earlier messages that the agent was given with the prompt, in OpenAI's format."""
    steps: list[Step] = Field(default_factory=list)
    answer: str = ""
    """The closing message, or a structured reply as JSON."""
    files: dict[str, str] = Field(default_factory=dict)
    """The workspace after the turn, for Python evals."""
    changes: dict[str, Change] = Field(default_factory=dict, exclude_if=lambda changes: not changes)
    """What happened to each file that differs after the turn, for Python evals."""
    interrupts: list[Any] = Field(default_factory=list)
    """What the agent paused to ask approval for."""
    conversation: int = Field(default=0, exclude_if=lambda number: not number)
    """Turns with the same number share their messages."""
    system_prompt: str | None = Field(default=None, exclude_if=_is_unset, repr=False)
    tools: list[ToolDefinition] | None = Field(default=None, exclude_if=_is_unset, repr=False)
    """Like the system prompt, None where they are the trajectory's."""

    def calls(self, *tools: str) -> list[ToolCall]:
        """The calls of these tools, or of any, in order and with those of subagents."""
        return [made for made in all_calls(self.steps) if not tools or made.name in tools]


class Trajectory(BaseModel):
    system_prompt: str = ""
    tools: list[ToolDefinition] = Field(default_factory=list)
    """Those of the main agent's first model call."""
    turns: list[Turn] = Field(default_factory=list)
    output: dict[str, str] = Field(default_factory=dict)
    """What the attempt printed or logged beside others, and the traceback of a Python eval that failed."""
    replayable: bool = False
    """Set only in runs that were saved without a journal. Nothing reads it."""

    @property
    def steps(self) -> list[Step]:
        """The main agent's steps. A subagent's are inside the call that started it."""
        return [step for turn in self.turns for step in turn.steps]


def all_steps(steps: Iterable[Step]) -> Iterator[Step]:
    """The steps and, after each, those of the subagents that it started."""
    for step in steps:
        yield step
        for call in step.tool_calls:
            yield from all_steps(call.steps)


def all_calls(steps: Iterable[Step]) -> list[ToolCall]:
    return [call for step in all_steps(steps) for call in step.tool_calls]
