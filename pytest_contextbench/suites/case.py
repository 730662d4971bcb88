"""A question with its key, and a suite of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pytest_contextbench.suites.corpus import Corpus

CORPUS_DIR = "/app/files"
ANSWER_FILE = "/app/answer.txt"
SECONDS_PER_STEP = 2.0
IDEAL_RULE = "within_100k"
"""The rule by which this release measures an ideal."""

USE_CORPUS = f"Use only the files in {CORPUS_DIR}."
WRITE_ANSWER = f"Write your answer, and nothing but the answer, to {ANSWER_FILE}."

AnswerPlace = Literal["file", "reply"]
IdealSource = Literal["stated", "measured", "estimated"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Ideal:
    """The work that a perfect agent would do."""

    steps: int
    tool_calls: int | None
    stated_seconds: float | None = None
    source: IdealSource
    read_chars: int | None = None
    """The characters of its tool results. None if they are unknown."""
    rule: str | None = None
    """How a measured ideal was chosen, since ratios under two rules cannot be compared. Others have none."""

    @property
    def seconds(self) -> float:
        return self.stated_seconds or self.steps * SECONDS_PER_STEP


@dataclass(frozen=True, kw_only=True, slots=True)
class Case:
    id: str
    line: int
    input: str
    """The question, which is the last turn if there is a history."""
    ground_truth: str
    """The key as the judge is told it. Empty if the rubric uses none."""
    accepted: tuple[str, ...] = ()
    """The keys one by one, where there are several."""
    history: tuple[Mapping[str, Any], ...] = ()
    """Earlier messages, in OpenAI's format."""
    context: Mapping[str, Any] | None = None
    rubric: str | None = None
    """The record's own, in place of the suite's."""
    category: str
    tier: str
    question_type: str | None = None
    difficulty: str | None = None
    required_files: tuple[str, ...] = ()
    rubric_vars: Mapping[str, Any] = field(default_factory=dict)
    ideal: Ideal | None = None
    plan: Any = None
    """The record's own query plan, as JSON data. `tasks.corpus.notation` parses it."""
    wording: str | None = None
    """The suite's `prompt`, filled in."""
    instruction: str = f"{USE_CORPUS} {WRITE_ANSWER}"

    @property
    def keys(self) -> tuple[str, ...]:
        return self.accepted or ((self.ground_truth,) if self.ground_truth else ())

    @property
    def question(self) -> str:
        return self.input.replace("{pwd}", CORPUS_DIR)

    @property
    def prompt(self) -> str:
        """What the agent is told."""
        asked = (self.wording or self.input).replace("{pwd}", CORPUS_DIR)
        return f"{asked}\n\n{self.instruction}" if self.instruction else asked

    @property
    def transcript(self) -> str:
        """The question for a judge or a report. A last turn makes no sense without those before it."""
        earlier = [f"{each['role']}: {each['content']}" for each in self.history if each["content"]]
        return "\n\n".join([*earlier, f"user: {self.input}"]) if earlier else self.input


@dataclass(frozen=True, kw_only=True)
class Suite:
    name: str
    dataset: Path
    cases: tuple[Case, ...]
    corpus: Corpus
    """It has no files if the suite has no corpus."""
    rubric: str
    digest: str
    """A hash of everything that can change a score: the questions, keys, corpus and rubric."""
    answer: AnswerPlace = "file"
    warnings: tuple[str, ...] = ()
