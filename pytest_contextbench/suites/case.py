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

IdealSource = Literal["stated", "measured", "estimated"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Ideal:
    """The work that a perfect agent would do."""

    steps: int
    tool_calls: int | None
    stated_seconds: float | None = None
    source: IdealSource

    @property
    def seconds(self) -> float:
        return self.stated_seconds or self.steps * SECONDS_PER_STEP


@dataclass(frozen=True, kw_only=True, slots=True)
class Case:
    id: str
    line: int
    input: str
    ground_truth: str
    category: str
    tier: str
    question_type: str | None = None
    difficulty: str | None = None
    required_files: tuple[str, ...] = ()
    rubric_vars: Mapping[str, Any] = field(default_factory=dict)
    ideal: Ideal | None = None
    plan: Any = None
    """The record's own query plan, as JSON data. `tasks.corpus.notation` parses it."""

    @property
    def question(self) -> str:
        return self.input.replace("{pwd}", CORPUS_DIR)

    @property
    def prompt(self) -> str:
        """What the agent is told."""
        return (
            f"{self.question}\n\n"
            f"Use only the files in {CORPUS_DIR}. "
            f"Write your answer, and nothing but the answer, to {ANSWER_FILE}."
        )


@dataclass(frozen=True, kw_only=True)
class Suite:
    name: str
    dataset: Path
    cases: tuple[Case, ...]
    corpus: Corpus
    rubric: str
    digest: str
    """A hash of everything that can change a score: the questions, keys, corpus and rubric."""
