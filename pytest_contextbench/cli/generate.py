"""`contextbench generate`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pytest_contextbench.plain import inert
from pytest_contextbench.tasks.corpus.generation.recipe import DEFAULT_HOPS, Recipe
from pytest_contextbench.tasks.corpus.generation.writing import check_empty, write_suite


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    seed: Annotated[int, typer.Option(help="The same seed and package versions give the same files.")] = 0,
    people: Annotated[int, typer.Option(help="How many people the corpus describes.")] = 500,
    questions: Annotated[int, typer.Option(help="How many questions, spread over eight types.")] = 100,
    hops: Annotated[
        int, typer.Option(help="The longest chain from person to person. Raise it for harder questions.")
    ] = DEFAULT_HOPS,
) -> None:
    """Generate a corpus and questions with checked answers. No model is used."""
    recipe = Recipe(seed=seed, people=people, questions=questions, hops=hops)
    check_empty(folder)
    from pytest_contextbench.tasks.corpus.generation.suite import generate  # Faker is slow to load.

    write_suite(folder, generate(recipe))
    typer.echo(inert(f"Wrote the suite {recipe.name} to {folder}. To check it without an API key, run:"))
    typer.echo(inert(f"  pytest {shlex.quote(str(folder))} --model reference"))
