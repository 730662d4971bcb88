"""Checks the flags, and turns them into settings."""

from __future__ import annotations

import json
import math
from typing import Any, TypeVar

import pytest

from pytest_contextbench.plugin.options import flag, value
from pytest_contextbench.runner.settings import Settings

Number = TypeVar("Number", int, float)
Choice = TypeVar("Choice", bound=str)

SETTINGS = pytest.StashKey[Settings]()


def read_settings(config: pytest.Config) -> Settings:
    toolset = _choice(config, "tools", "files", "shell")
    return Settings(
        models=_models(config),
        judge=value(config, "judge"),
        judge_errors=_choice(config, "judge_errors", "error", "zero"),
        agent=value(config, "agent") or None,
        toolset=toolset,
        sandbox=value(config, "sandbox") or None,
        trials=_positive(config, "trials", int) or 1,
        concurrency=_positive(config, "concurrency", int) or 8,
        max_steps=_positive(config, "max_steps", int) or 100,
        timeout_s=_positive(config, "timeout", float) or 1800.0,
        budget_usd=_positive(config, "budget", float),
        prices=tuple(value(config, "price") or ()),
    )


def variants(config: pytest.Config) -> list[tuple[str, int]]:
    """Each model and trial that an eval runs with. Empty without --model."""
    if (settings := config.stash.get(SETTINGS, None)) is None:
        return []
    return [(model, trial) for model in settings.models for trial in range(1, settings.trials + 1)]


def min_correctness(config: pytest.Config) -> float | None:
    bar = _number(config, "min_correctness", float)
    if bar is not None and not 0 <= bar <= 1:
        raise pytest.UsageError(f"--eval-min-correctness must be from 0 to 1, such as 0.85, not {bar:g}")
    return bar


def _models(config: pytest.Config) -> dict[str, dict[str, Any]]:
    try:
        shared = json.loads(value(config, "model_kwargs") or "{}")
    except json.JSONDecodeError as error:
        # The text is not quoted, as it may hold a key.
        raise pytest.UsageError(
            f"--eval-model-kwargs is not JSON: {error.msg} at column {error.colno}"
        ) from None
    if not isinstance(shared, dict):
        raise pytest.UsageError('--eval-model-kwargs must be a JSON object, such as {"temperature": 0}')
    models = {spec.strip(): dict(shared) for spec in value(config, "model")}
    if "" in models:
        raise pytest.UsageError("--model is empty; give provider:name, reference or idle")

    def add(name: str, provider: str, **kwargs: Any) -> None:
        takers = [given for spec, given in models.items() if spec.startswith(f"{provider}:")]
        if not takers:
            raise pytest.UsageError(f"{flag(name)} needs a --model that starts with {provider}:")
        for given in takers:
            given.update(kwargs)

    if effort := value(config, "openai_reasoning_effort"):
        add("openai_reasoning_effort", "openai", reasoning_effort=effort)
    fallbacks = bool(value(config, "openrouter_allow_fallbacks"))
    if only := [
        name.strip() for name in (value(config, "openrouter_provider") or "").split(",") if name.strip()
    ]:
        add(
            "openrouter_provider",
            "openrouter",
            openrouter_provider={"only": only, "allow_fallbacks": fallbacks},
        )
    elif fallbacks:
        raise pytest.UsageError("--openrouter-allow-fallbacks needs --openrouter-provider")
    return models


def _choice(config: pytest.Config, name: str, *choices: Choice) -> Choice:
    given = value(config, name) or choices[0]
    if given not in choices:
        raise pytest.UsageError(f"{flag(name)} must be {' or '.join(choices)}, not {given!r}")
    return choices[choices.index(given)]


def _number(config: pytest.Config, name: str, kind: type[Number]) -> Number | None:
    if (given := value(config, name)) is None:
        return None
    try:
        return kind(given)
    except ValueError:
        noun = "a whole number" if kind is int else "a number"
        raise pytest.UsageError(f"{flag(name)} must be {noun}, not {given!r}") from None


def _positive(config: pytest.Config, name: str, kind: type[Number]) -> Number | None:
    number = _number(config, name, kind)
    if number is not None and not 0 < number < math.inf:
        raise pytest.UsageError(f"{flag(name)} must be more than 0, not {number:g}")
    return number
