"""The options with which a subcommand chooses a judge."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pytest_contextbench.agent.variant import load_variants
from pytest_contextbench.cli.pytest_config import configured_variants
from pytest_contextbench.grading.factory import NamedModel, judge_variant

JudgeOption = Annotated[str, typer.Option(help="provider:name, a variant's name, or `rules`.")]
VariantsOption = Annotated[
    Path | None, typer.Option(help="The file that defines variants (default: pytest's eval_variants).")
]
PriceOption = Annotated[list[str] | None, typer.Option(help="MODEL=INPUT,OUTPUT in USD per million tokens.")]


def variant_named(judge: str, file: Path | None) -> NamedModel | None:
    path = file or configured_variants(Path.cwd())
    return judge_variant(judge, load_variants(path)) if path else None
