"""Builds the files of a whole suite, in memory."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from random import Random
from typing import TypeVar

import tomli_w

from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.loading import BUILTIN_DIR
from pytest_contextbench.suites.text import read_text
from pytest_contextbench.tasks.corpus.generation.population import make_corpus
from pytest_contextbench.tasks.corpus.generation.recipe import Recipe
from pytest_contextbench.tasks.corpus.generation.templates import PlanSampler
from pytest_contextbench.tasks.corpus.generation.validation import (
    difficulty,
    duplicate_key,
    every_part_matters,
    unique_outcome,
)
from pytest_contextbench.tasks.corpus.generation.walks import DeadEndError
from pytest_contextbench.tasks.corpus.generation.wording import question_text
from pytest_contextbench.tasks.corpus.notation import plan_json
from pytest_contextbench.tasks.corpus.outcomes import Outcome
from pytest_contextbench.tasks.corpus.plans import Compare, Plan, files_of
from pytest_contextbench.tasks.corpus.tables import Tables

T = TypeVar("T")

DATASET = "questions.jsonl"
SUITE_FILE = "generated.eval.toml"
_MAX_SAMPLES = 3_000


def generate(recipe: Recipe) -> dict[str, bytes]:
    """Contents by relative path. The suite file, which makes pytest collect the rest, comes last."""
    corpus = make_corpus(recipe.people, recipe.random("corpus"))
    records = _QuestionGenerator(recipe, Tables(corpus)).records()
    versions = ", ".join(f"{package} {version(package)}" for package in ("pytest-contextbench", "faker"))
    settings = tomli_w.dumps({"name": recipe.name, "dataset": DATASET, "category": "retrieval"})
    return {
        **{f"files/{name}": content for name, content in corpus.items()},
        DATASET: "".join(json.dumps(record) + "\n" for record in records).encode(),
        "rubric.txt": read_text(BUILTIN_DIR / "rubric.txt").encode(),
        SUITE_FILE: f"# Made with {versions} by:\n#   {recipe.command}\n{settings}".encode(),
    }


class _QuestionGenerator:
    """Generates the questions under the suite-wide rules: no repeats, no common key, no favoured side."""

    def __init__(self, recipe: Recipe, tables: Tables) -> None:
        self._recipe = recipe
        self._tables = tables
        self._sampler = PlanSampler(tables, recipe.random("plans"), recipe.hops)
        self._asked: set[Hashable] = set()
        self._keys: Counter[str] = Counter()

    def records(self) -> Iterator[dict[str, object]]:
        types = _balanced(list(self._sampler.types), self._recipe.random("types"))
        sides = _balanced((0, 1), self._recipe.random("sides"))
        words = self._recipe.random("words")
        for _ in range(self._recipe.questions):
            question_type = next(types)
            plan, outcome = self._question(question_type)
            if isinstance(op := plan.chain[0], Compare):
                winning = [side[-1].people for side in outcome.trace[0].inner].index(outcome.people)
                if winning != next(sides):
                    plan = Plan((replace(op, chains=op.chains[::-1]),))
            tags = {
                "question_type": question_type,
                "difficulty": difficulty(plan),
                "required_files": files_of(plan),
                "plan": plan_json(plan),
            }
            yield {
                "input": question_text(plan, words),
                "ground_truth": outcome.answer,
                "agent_args": {"extra": tags},
            }

    def _question(self, question_type: str) -> tuple[Plan, Outcome]:
        repeated = overused = 0
        for _ in range(_MAX_SAMPLES):
            try:
                plan = self._sampler.types[question_type]()
            except DeadEndError:
                continue
            if not (outcome := unique_outcome(plan, self._tables)):
                continue
            if (asked := duplicate_key(plan, outcome)) in self._asked:
                repeated += 1
            elif self._keys[outcome.answer] >= self._recipe.max_key_uses:
                overused += 1
            elif every_part_matters(plan, outcome.answer, self._tables):
                self._asked.add(asked)
                self._keys[outcome.answer] += 1
                return plan, outcome
        wanted = f"with {self._recipe.key_rule}" if overused > repeated else "that are distinct and fair"
        raise UserError(
            f"{self._recipe.people:,} people are too few for {self._recipe.questions:,} questions {wanted}: "
            f"{question_type} ran out after {len(self._asked):,} in all; raise --people, or ask for fewer"
        )


def _balanced(options: Sequence[T], rng: Random) -> Iterator[T]:
    """Repeats the options in shuffled rounds, so that every prefix is balanced."""
    while True:
        yield from rng.sample(options, len(options))
