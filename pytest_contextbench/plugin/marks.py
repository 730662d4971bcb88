"""How an eval is told from an ordinary test."""

from __future__ import annotations

from typing import NoReturn

import pytest

HINT_PREFIX = "contextbench: "
NO_MODEL = "evals run only with --model, such as --model openai:gpt-5.6-luna, or --model reference for free"

MARKERS = (
    "eval_category(name): what an eval tests; select with --eval-category",
    "eval_tier(name): baseline (a regression gate) or hillclimb (room to improve); select with --eval-tier",
    "easy: an easy question",
    "medium: a question of medium difficulty",
    "hard: a hard question",
)

# Every fixture of ours depends on this one, and a project's own `model` fixture does not.
EVAL_FIXTURE = "_contextbench_eval"
IS_CASE = pytest.StashKey[bool]()


def is_eval(item: pytest.Item) -> bool:
    return IS_CASE in item.stash or EVAL_FIXTURE in getattr(item, "fixturenames", ())


def skip_with_hint(reason: str) -> NoReturn:
    pytest.skip(HINT_PREFIX + reason)


def variant_id(model: str, trial: int, trials: int) -> str:
    """What stands in brackets after an eval's name."""
    return model if trials == 1 else f"{model}-trial{trial}"
