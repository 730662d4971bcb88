"""Who attempts a task, and the TOML file that names several. docs/models.md describes the file."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from pytest_contextbench.errors import UserError, describe_invalid
from pytest_contextbench.records.attempt import SELF_CHECKS
from pytest_contextbench.suites.text import read_text

# A name goes into test ids, file names and CI job names. With no colon, it cannot hide a model's spec.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


@dataclass(frozen=True, kw_only=True)
class Variant:
    name: str
    model_spec: str
    model_kwargs: Mapping[str, Any] = field(default_factory=dict)
    agent: str | None = None
    """MODULE:FACTORY, or None for a plain Deep Agent."""
    agent_kwargs: Mapping[str, Any] = field(default_factory=dict)
    system_prompt: str | None = None
    context: Mapping[str, Any] | None = None
    """LangGraph's runtime context."""

    @property
    def self_check(self) -> bool:
        return self.model_spec in SELF_CHECKS


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: _Text
    model_kwargs: dict[str, Any] = {}
    agent: _Text | None = None
    agent_kwargs: dict[str, Any] = {}
    system_prompt_file: _Text | None = None
    context: dict[str, Any] | None = None


def load_variants(path: Path) -> dict[str, Variant]:
    try:
        tables = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path}: invalid TOML: {error}") from None
    if not tables:
        raise UserError(f'{path}: defines no variant; write [NAME], and model = "provider:name" under it')
    variants = {}
    for name, table in tables.items():
        try:
            variants[name] = _variant(name, table, path.parent)
        except UserError as error:
            raise UserError(f"{path}: [{name}]: {error}") from None
        if (spec := variants[name].model_spec) != name and spec in tables:
            raise UserError(f"{path}: [{name}]: `model` names the variant {spec}; give a model's spec")
    return variants


def select_variant(name: str, defined: Mapping[str, Variant]) -> Variant:
    """Where variants are defined, any other name must be a full spec, so that a mistyped one is refused."""
    if defined and name not in (*defined, *SELF_CHECKS) and ":" not in name:
        raise UserError(
            f"{name} is neither provider:name nor a variant; the variants are {', '.join(defined)}"
        )
    return defined.get(name) or Variant(name=name, model_spec=name)


def _variant(name: str, table: object, folder: Path) -> Variant:
    if not isinstance(table, dict):
        raise UserError("it is not a table; put each variant's keys under its own [NAME]")
    if not _NAME.fullmatch(name):
        raise UserError("a name has up to 64 ASCII letters, digits, dots, dashes and underscores")
    if name in SELF_CHECKS:
        raise UserError("that is the name of a self-check; choose another")
    for inner, value in table.items():
        if inner not in _Table.model_fields and isinstance(value, dict) and "model" in value:
            raise UserError(
                f'`{inner}` is not a known key. A name with a dot needs quotes: ["{name}.{inner}"]'
            )
    try:
        given = _Table.model_validate(table)
    except ValidationError as error:
        raise UserError(describe_invalid(error)) from None
    if given.system_prompt_file and "system_prompt" in given.agent_kwargs:
        raise UserError("it has both system_prompt_file and agent_kwargs.system_prompt; keep one")
    if taken := given.agent_kwargs.keys() & {"model", "backend"}:
        raise UserError(f"agent_kwargs cannot set {min(taken)}, which the run passes to the factory")
    prompt = None
    if given.system_prompt_file:
        file = folder / Path(given.system_prompt_file).expanduser()
        if not (prompt := read_text(file).strip()):
            raise UserError(f"{file} is empty")
    return Variant(
        name=name,
        model_spec=given.model,
        model_kwargs=given.model_kwargs,
        agent=given.agent,
        agent_kwargs=given.agent_kwargs,
        system_prompt=prompt,
        context=given.context,
    )
