"""The flags and ini keys.

Projects that use deepagents often define `--model` or `--eval-category` themselves, and a second definition
kills pytest. So each flag is registered as `--contextbench-NAME`, and under its usual spelling only when that
is typed and no conftest has claimed it.
"""

from __future__ import annotations

import argparse
import os
import shlex
from contextlib import suppress
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import pytest


class _Option(NamedTuple):
    flag: str
    metavar: str | None
    """None for a switch."""
    help: str
    repeat: bool = False
    ini: Literal["string", "int", "float", "linelist"] | None = None

    @property
    def name(self) -> str:
        return self.flag.removeprefix("--").removeprefix("evals-").removeprefix("eval-").replace("-", "_")

    @property
    def prefixed(self) -> str:
        return f"--contextbench-{self.name.replace('_', '-')}"


_OPTIONS = (
    _Option(
        "--model",
        "SPEC",
        "model to evaluate: provider:name, a variant, or a free self-check (reference, idle)",
        repeat=True,
    ),
    _Option("--eval-variants", "FILE", "a TOML file of named variants that --model can select", ini="string"),
    _Option("--eval-category", "NAME", "run only this category", repeat=True),
    _Option("--eval-category-exclude", "NAME", "leave out this category", repeat=True),
    _Option("--eval-tier", "NAME", "run only this tier: baseline or hillclimb", repeat=True),
    _Option(
        "--eval-subset",
        "FILE",
        "run only the tasks in a calibration file, or the built-in subset langchain-30",
    ),
    _Option("--eval-shard", "I/N", "split the evals into N shards and run shard I, counting from 1"),
    _Option("--eval-trials", "K", "attempts per eval (default 1)", ini="int"),
    _Option("--eval-concurrency", "N", "concurrent attempts per process (default 8)", ini="int"),
    _Option(
        "--eval-judge",
        "MODEL",
        "what grades answers: a model, a variant, or rules for no model (default: JUDGE_MODELS, else gpt-5.6-luna)",
        ini="string",
    ),
    _Option(
        "--eval-judge-errors",
        "error|zero",
        "count a failed judge call as an error or as a score of zero (default error)",
        ini="string",
    ),
    _Option(
        "--eval-agent",
        "MODULE:FACTORY",
        "a function that builds your own agent from a model and a backend",
        ini="string",
    ),
    _Option("--eval-tools", "files|shell", "the agent's tools (default files)", ini="string"),
    _Option("--eval-sandbox", "MODULE:FACTORY", "your own sandbox for --eval-tools shell", ini="string"),
    _Option("--eval-max-steps", "N", "maximum model calls per attempt (default 100)", ini="int"),
    _Option("--eval-timeout", "SECONDS", "time limit per attempt (default 1800)", ini="float"),
    _Option("--eval-budget", "USD", "stop the run when it has cost this much", ini="float"),
    _Option(
        "--eval-price",
        "MODEL=IN,OUT[,READ[,WRITE]]",
        "a model's price in USD per million tokens: input, output, cache read, cache write",
        repeat=True,
        ini="linelist",
    ),
    _Option("--eval-model-kwargs", "JSON", "keyword arguments for the model", ini="string"),
    _Option("--openai-reasoning-effort", "EFFORT", "reasoning effort for openai: models"),
    _Option("--openrouter-provider", "NAMES", "comma-separated providers allowed for openrouter: models"),
    _Option("--openrouter-allow-fallbacks", None, "let OpenRouter go beyond --openrouter-provider"),
    _Option("--eval-run", "DIR", "the run directory (default: a new one in .contextbench/)"),
    _Option(
        "--eval-resume", None, "run only the missing or errored attempts of --eval-run, or of the latest run"
    ),
    _Option(
        "--eval-reuse", "RUN", "reuse RUN's model replies for identical requests in the same case and trial"
    ),
    _Option(
        "--eval-baseline", "RUN", "compare with RUN; wrong answers fail the run only if it is worse than RUN"
    ),
    _Option(
        "--eval-stop-early",
        None,
        "stop once the comparison with the baseline is decided, or drop models that are far behind",
    ),
    _Option(
        "--eval-margin",
        "X",
        "the smallest drop in correctness that matters, from 0 to 1 (default 0.1)",
        ini="float",
    ),
    _Option("--eval-estimate", None, "run a few attempts, forecast the cost and time of the rest, and stop"),
    _Option("--eval-experiment", "NAME", "runs with the same name share one LangSmith experiment per model"),
    _Option(
        "--eval-min-correctness",
        "X",
        "wrong answers fail the run only if correctness is below X (0 to 1)",
        ini="float",
    ),
    _Option(
        "--evals-report-file", "PATH", "write the JSON report here; with several models, include {model}"
    ),
)

SELECTING = ("category", "category_exclude", "tier", "subset", "shard")
_GROUP = (
    "contextbench",
    "Deep Agent evals (if your conftest defines the same flag, use --contextbench-model and so on)",
)


def add_prefixed(parser: pytest.Parser) -> None:
    for option in _OPTIONS:
        _add(parser, option, option.prefixed, argparse.SUPPRESS)
        if option.ini:
            parser.addini(f"eval_{option.name}", option.help, type=option.ini, default=None)


def add_unclaimed(parser: pytest.Parser, args: list[str]) -> None:
    typed = {str(arg).partition("=")[0] for arg in args}
    for option in _OPTIONS:
        if typed & {option.flag, "-h", "--help"}:
            with suppress(ValueError, argparse.ArgumentError):
                _add(parser, option, option.flag, option.help + (" (repeatable)" if option.repeat else ""))


def value(config: pytest.Config, name: str) -> Any:
    """The flag's value, else the ini key's, else None."""
    given = config.getoption(f"contextbench_{name}")
    if given is None and any(option.name == name and option.ini for option in _OPTIONS):
        try:
            return config.getini(f"eval_{name}")
        except (TypeError, ValueError, pytest.UsageError) as error:
            raise pytest.UsageError(f"the ini key eval_{name}: {error}") from None
    return given


def is_flag(config: pytest.Config, name: str) -> bool:
    """Whether the value comes from the flag, not from the ini key."""
    return config.getoption(f"contextbench_{name}") is not None


def is_typed(config: pytest.Config, name: str) -> bool:
    """Whether this command gave the flag, as opposed to the project's standing `addopts`."""
    spellings = {s for option in _OPTIONS if option.name == name for s in (option.flag, option.prefixed)}
    words = [*map(str, config.invocation_params.args), *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))]
    return is_flag(config, name) and any(word.partition("=")[0] in spellings for word in words)


def refuse_repeats(config: pytest.Config) -> None:
    """Refuse a flag that has two values in one place. A typed flag still overrides one in addopts."""
    for args in (config.invocation_params.args, shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))):
        words = [*map(str, args), ""]
        given = [
            word.partition("=")[::2] if "=" in word else (word, after) for word, after in pairwise(words)
        ]
        for option in _OPTIONS:
            values = {text for spelling, text in given if spelling in (option.flag, option.prefixed)}
            priced = {text.rpartition("=")[0] for text in values}
            most = len(priced) if option.name == "price" else len(values) if option.repeat else 1
            if len(values) > most and option.metavar and is_flag(config, option.name):
                raise pytest.UsageError(
                    f"{option.flag} is given more than once, with different values; keep one. "
                    "To compare models, settings or agents in one run, see --eval-variants"
                )


def flag(name: str) -> str:
    return next(option.flag for option in _OPTIONS if option.name == name)


def _add(parser: pytest.Parser, option: _Option, spelling: str, text: str) -> None:
    how: dict[str, Any] = {"action": "store_true"}
    if option.metavar:
        how = {"action": "append" if option.repeat else "store", "metavar": option.metavar}
    parser.getgroup(*_GROUP).addoption(
        spelling, dest=f"contextbench_{option.name}", default=None, help=text, **how
    )
