"""Builds a judge from its name."""

from __future__ import annotations

from pytest_contextbench.grading.judge import RULES, Judge
from pytest_contextbench.grading.rules import RulesJudge
from pytest_contextbench.records.prices import Prices


def build_judge(name: str, prices: Prices) -> Judge:
    if name == RULES:
        return RulesJudge()

    from pytest_contextbench.grading.model_judge import ModelJudge  # Loads openai.

    return ModelJudge(name, prices)
