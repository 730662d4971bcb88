"""A rubric is the judge's whole prompt, with placeholders."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from string import Formatter

from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.case import Case

GENERAL_RUBRIC = Path(__file__).with_name("general_rubric.txt")
_BUILT_IN = ("input", "ground_truth", "submission")
_BRACE_HINT = "write {{ and }} for literal braces"


def fill_rubric(
    rubric: str, *, question: str, key: str, submission: str, variables: Mapping[str, object]
) -> str:
    values = {**variables, "input": question, "ground_truth": key, "submission": submission}
    return Formatter().vformat(rubric, (), values)


def check_rubric(rubric: str, path: Path, cases: tuple[Case, ...], dataset: Path) -> None:
    """Refuse a rubric that would fail, or grade nothing, after the agent has been paid for."""
    lines = _placeholders(rubric, path)
    if "submission" not in lines:
        raise UserError(
            f"{path}:1: the rubric has no {{submission}}, so the judge would never see the answer"
        )
    for case in cases:
        for name, line in lines.items():
            if name not in _BUILT_IN and name not in case.rubric_vars:
                raise UserError(
                    f"{path}:{line}: unknown placeholder {{{name}}}: it is not one of {', '.join(_BUILT_IN)} "
                    f"or the rubric_vars of {dataset}:{case.line}; {_BRACE_HINT}"
                )
        try:
            fill_rubric(rubric, question="", key="", submission="", variables=case.rubric_vars)
        except (ValueError, LookupError, AttributeError, TypeError) as error:
            raise UserError(f"{path}: cannot be filled in for {dataset}:{case.line}: {error}") from None


def _placeholders(rubric: str, path: Path) -> dict[str, int]:
    """Each placeholder's name, with the line where it first occurs."""
    found: dict[str, int] = {}
    line = 1
    try:
        for text, field, spec, _ in Formatter().parse(rubric):
            line += text.count("\n")
            if field is not None:
                found.setdefault(re.split(r"[.\[]", field)[0], line)
                line += f"{field}{spec}".count("\n")
    except ValueError as error:
        raise UserError(f"{path}:{line}: {error} (on this line or after it); {_BRACE_HINT}") from None
    return found
