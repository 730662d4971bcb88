"""The `contextbench` command. Each module here that defines `command` is one subcommand."""

from __future__ import annotations

import pkgutil
import sys
from importlib import import_module

import typer

from pytest_contextbench.errors import UserError
from pytest_contextbench.plain import inert
from pytest_contextbench.redaction import Redactor


def main() -> None:
    app = typer.Typer(
        help="Fetch, generate, audit and report on Deep Agent evals. pytest runs them.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(__path__):
        if command := getattr(import_module(f"{__name__}.{module.name}"), "command", None):
            app.command(module.name)(command)
    try:
        app(prog_name="contextbench")
    except (UserError, OSError) as error:
        typer.echo(f"error: {inert(Redactor().text(str(error)))}", err=True)
        sys.exit(2)
