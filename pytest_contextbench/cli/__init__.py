"""The `contextbench` command. Each module here that defines `command` is one subcommand, and each folder a group."""

from __future__ import annotations

import pkgutil
import sys
from importlib import import_module, metadata
from types import ModuleType
from typing import Annotated

import typer

from pytest_contextbench.cli.help import SectionedGroup
from pytest_contextbench.errors import UserError
from pytest_contextbench.plain import inert
from pytest_contextbench.redaction import Redactor


def main() -> None:
    app = typer.Typer(
        cls=SectionedGroup,
        help="Set up and report on Deep Agent evals. pytest runs them: pytest tests/evals --model MODEL",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_global_options)
    _add_commands(app, sys.modules[__name__])
    try:
        app(prog_name="contextbench")
    except (UserError, OSError) as error:
        typer.echo(f"error: {inert(Redactor().text(str(error)))}", err=True)
        sys.exit(2)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"pytest-contextbench {metadata.version('pytest-contextbench')}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Typer reads the options from this signature."""


def _add_commands(app: typer.Typer, package: ModuleType) -> None:
    for found in pkgutil.iter_modules(package.__path__):
        module = import_module(f"{package.__name__}.{found.name}")
        name = found.name.rstrip("_").replace("_", "-")
        if found.ispkg:
            app.add_typer(group := typer.Typer(no_args_is_help=True), name=name, help=module.__doc__)
            _add_commands(group, module)
        elif command := getattr(module, "command", None):
            app.command(name)(command)
