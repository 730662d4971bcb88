"""What a Python eval writes and gets back."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from pytest_contextbench.models.script import Call
from pytest_contextbench.records.trajectory import Change, Step, ToolCall, Turn

IdealStep = str | Call | Sequence[Call]


class _Ready:
    """Already finished, so an async test may `await` it or not."""

    def __await__(self) -> Generator[None, None, Self]:
        yield from ()
        return self


@dataclass(frozen=True, repr=False, eq=False)
class Run(_Ready):
    """What the agent did. `turns` has the answer, files, changes, steps and interrupts of each turn."""

    turns: Sequence[Turn]
    state: Mapping[str, Any] = field(default_factory=dict)
    """The agent's state after the last turn."""
    changes: Mapping[str, Change] = field(default_factory=dict)
    """What happened to each file that differs between the start and the end."""

    @property
    def structured_response(self) -> Any:
        """The last reply as the agent's `response_format` parsed it, or None if it gave none."""
        return self.state.get("structured_response")

    @property
    def answer(self) -> str:
        """The last closing message, or a structured reply as JSON."""
        return self.turns[-1].answer

    @property
    def files(self) -> dict[str, str]:
        """The files afterwards, by absolute path."""
        return self.turns[-1].files

    @property
    def steps(self) -> list[Step]:
        """The main agent's model calls. A subagent's are in the `steps` of the call that started it."""
        return [step for turn in self.turns for step in turn.steps]

    def calls(self, *tools: str) -> list[ToolCall]:
        """The calls of these tools, or of any, in order and with those of subagents."""
        return [made for turn in self.turns for made in turn.calls(*tools)]

    def __repr__(self) -> str:
        return f"Run(answer={self.answer!r}, steps={len(self.steps)})"


@dataclass(frozen=True)
class Verdict(_Ready):
    """A model judge's verdict. It is true if the text meets every criterion."""

    score: float
    rationale: str

    def __bool__(self) -> bool:
        return self.score >= 1.0
