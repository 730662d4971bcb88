"""The errors that users see as a message instead of a traceback."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class UserError(Exception):
    """Something the user can mend. The message names the cause and, where there is one, the cure."""


class CannotRunError(Exception):
    """This eval cannot run with this model, agent or judge. It is skipped, with the message as the reason."""


class RunStoppedError(Exception):
    """The run is stopping. The attempt gets no verdict, and --eval-resume takes it up."""


def describe_invalid(error: ValidationError) -> str:
    """One line for a validation error. It never quotes the input, which may hold a secret."""
    causes = []
    for problem in error.errors():
        field = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "missing":
            causes.append(f"`{field}` is missing")
        elif problem["type"] == "extra_forbidden":
            causes.append(f"`{field}` is not a known key")
        else:
            text = problem["msg"].removeprefix("Value error, ")
            causes.append(f"`{field}`: {text}" if field else text)
    return "; ".join(causes)
