"""Reads a JSONL dataset in Letta's record format."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    model_validator,
)

from pytest_contextbench.errors import UserError, describe_invalid
from pytest_contextbench.plain import ACTIVE_RANGES
from pytest_contextbench.suites.case import Case, Ideal
from pytest_contextbench.suites.text import read_text, unique_keys

MAX_CASES = 100_000
MAX_RECORD_CHARS = 1_000_000
# pytest prints ids unescaped, so control characters are refused. `str.isprintable` is too strict: it
# also refuses the joiners and wide spaces that Persian, Hindi and Japanese are written with.
_CONTROL = re.compile(f"[\t\n\u2028\u2029{ACTIVE_RANGES}]")


class _Number(float):
    """A float that keeps its spelling, so that the key 1.10 does not become 1.1."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


def _text(value: object) -> str:
    if isinstance(value, _Number):
        return value.spelling
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("must be a string or a number")
    if not str(value).strip():
        raise ValueError("must not be empty")
    return str(value)


def _label(value: object) -> str | None:
    # A spreadsheet export writes an empty cell as "".
    if value is None or value == "":
        return None
    label = _text(value).strip()
    if control := _CONTROL.search(label):
        raise ValueError(f"must be one line with no control character, but has {control[0]!r}")
    if len(label) > 200 or "::" in label:
        raise ValueError("must be at most 200 characters, without '::'")
    return label


def _tag(name: str) -> Any:
    """A field that may be at the top of the record, or nested as in Letta's files."""
    places = AliasChoices(name, AliasPath("agent_args", "extra", name), AliasPath("extra_vars", name))
    return Field(None, validation_alias=places)


Label = Annotated[str | None, BeforeValidator(_label)]
Tier = Literal["baseline", "hillclimb"]


class _Record(BaseModel):
    input: Annotated[str, BeforeValidator(_text)]
    ground_truth: Annotated[str, BeforeValidator(_text)]
    id: Label = None
    sample_id: Label = None
    rubric_vars: dict[str, Any] | None = None
    question_type: Label = _tag("question_type")
    difficulty: Label = _tag("difficulty")
    required_files: list[str] | None = _tag("required_files")
    ideal_steps: Annotated[int, Field(gt=0)] | None = _tag("ideal_steps")
    ideal_tool_calls: Annotated[int, Field(ge=0)] | None = _tag("ideal_tool_calls")
    ideal_latency_s: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = _tag("ideal_latency_s")
    plan: Any = _tag("plan")

    @model_validator(mode="after")
    def _ideal_has_steps(self) -> Self:
        if self.ideal_steps is None and (self.ideal_tool_calls is not None or self.ideal_latency_s):
            raise ValueError("`ideal_tool_calls` and `ideal_latency_s` need `ideal_steps` beside them")
        return self

    def ideal(self) -> Ideal | None:
        if self.ideal_steps is not None:
            return Ideal(
                steps=self.ideal_steps,
                tool_calls=self.ideal_tool_calls,
                stated_seconds=self.ideal_latency_s,
                source="stated",
            )
        if self.required_files:
            # One call to read each file, one call to write the answer, and the closing message.
            reads = len(set(self.required_files))
            return Ideal(steps=reads + 2, tool_calls=reads + 1, source="estimated")
        return None


def read_cases(path: Path, *, suite: str, category: str, tier: str) -> tuple[Case, ...]:
    text = read_text(path)
    if text.lstrip().startswith("["):
        raise UserError(f"{path}:1: this is a JSON array; write one JSON object on each line, with no [ ]")
    # Not splitlines(): it also splits at characters such as U+2028, which are legal inside a JSON string.
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise UserError(f"{path}:1: the file is empty")
    if len(lines) > MAX_CASES:
        raise UserError(f"{path}: {len(lines):,} records, over the limit of {MAX_CASES:,}; split the file")
    cases: dict[str, Case] = {}
    for index, (number, line) in enumerate(lines):
        record = _parse(line, f"{path}:{number}")
        case_id = record.id or record.sample_id or f"cb-{suite}-{index}"
        if case_id in cases:
            raise UserError(f"{path}:{number}: duplicate id {case_id!r}, first on line {cases[case_id].line}")
        cases[case_id] = Case(
            id=case_id,
            line=number,
            input=record.input,
            ground_truth=record.ground_truth,
            category=category,
            tier=tier,
            question_type=record.question_type,
            difficulty=record.difficulty and record.difficulty.lower(),
            required_files=tuple(record.required_files or ()),
            rubric_vars=record.rubric_vars or {},
            ideal=record.ideal(),
            plan=record.plan,
        )
    return tuple(cases.values())


def _parse(line: str, place: str) -> _Record:
    if len(line) > MAX_RECORD_CHARS:
        raise UserError(f"{place}: the record is over the limit of {MAX_RECORD_CHARS:,} characters")
    try:
        # Files joined with `cat` keep a BOM at the start of each part.
        data = json.loads(line.lstrip("\ufeff"), parse_float=_Number, object_pairs_hook=unique_keys)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{place}: invalid JSON at column {error.colno}: {error.msg}; each record must be on one line"
        ) from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{place}: invalid JSON: {error}") from None
    if not isinstance(data, dict):
        raise UserError(f"{place}: a record must be a JSON object, not an array or a bare value")
    try:
        # JSON can escape a lone surrogate, which would fail later, when it is encoded for a request or file.
        json.dumps(data, ensure_ascii=False).encode()
        return _Record.model_validate(data)
    except UnicodeEncodeError:
        raise UserError(f"{place}: a \\u escape gives half of a character; was the text cut short?") from None
    except ValidationError as error:
        raise UserError(f"{place}: {describe_invalid(error)}") from None
