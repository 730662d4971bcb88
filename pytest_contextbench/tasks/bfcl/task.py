"""A BFCL entry as a task, and the suite files that select entries. docs/benchmarks.md describes them."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from pytest_contextbench.errors import UserError, describe_invalid
from pytest_contextbench.records.attempt import Attempt, Cause, Key
from pytest_contextbench.records.manifest import SuiteInfo
from pytest_contextbench.records.trajectory import Trajectory
from pytest_contextbench.suites.record import Label, Tier
from pytest_contextbench.suites.text import read_text
from pytest_contextbench.tasks.bfcl.entries import GROUPS, UNSATISFIABLE, Entry, read_group, sample
from pytest_contextbench.tasks.bfcl.wheel import SHA256, Wheel, open_wheel
from pytest_contextbench.tasks.task import Task, Work

if TYPE_CHECKING:
    from pytest_contextbench.agent.context import AttemptContext


class _SuiteFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: Literal["bfcl"]
    name: Label = None
    groups: Annotated[list[str], Field(min_length=1)] = list(GROUPS)
    per_group: Annotated[int, Field(gt=0, strict=True)] | None = None
    category: Label = None
    tier: Tier = "baseline"

    @field_validator("groups")
    @classmethod
    def _known(cls, groups: list[str]) -> list[str]:
        if unknown := [group for group in groups if group not in GROUPS]:
            raise ValueError(f"{unknown[0]!r} is not one of {', '.join(GROUPS)}")
        return list(dict.fromkeys(groups))


def load_tasks(path: Path, root: Path) -> list[BfclTask]:
    try:
        config = _SuiteFile.model_validate(tomllib.loads(read_text(path)))
    except ValidationError as error:
        raise UserError(f"{path}: {describe_invalid(error)}") from None
    wheel, entries = open_wheel(root), list[Entry]()
    for group in config.groups:
        found = read_group(wheel, group)
        entries += sample(found, config.per_group) if config.per_group else found
    # The selection is left out of the digest, so that a run can be resumed with more entries.
    info = SuiteInfo(digest=SHA256)
    return [
        BfclTask(
            id=f"bfcl-{entry.id}",
            suite=config.name or path.name.removesuffix(".eval.toml"),
            suite_info=info,
            category=config.category or "tool_use",
            tier=config.tier,
            question_type=entry.group,
            wheel=wheel,
            entry=entry,
        )
        for entry in entries
    ]


@dataclass(kw_only=True, eq=False)
class BfclTask(Task):
    kind = "bfcl"

    wheel: Wheel
    entry: Entry

    def pending(self, key: Key) -> Attempt:
        return (
            super()
            .pending(key)
            .but(
                question="\n\n".join(self.entry.prompts),
                task_set_prompt=self.entry.system_prompt is not None,
                task_set_tools=True,
            )
        )

    async def run(self, pending: Attempt, context: AttemptContext) -> Work:
        from pytest_contextbench.tasks.bfcl.attempting import attempt_entry

        if context.toolset.has_shell:
            return pending.skipped("BFCL needs no shell, so it runs only under --eval-tools files"), None
        return await attempt_entry(pending, context, self.wheel, self.entry)

    async def grade(self, attempt: Attempt, context: AttemptContext) -> Work:
        raise AssertionError("`run` gives the verdict itself, since the checkers cost nothing")

    def explain(self, failed: Attempt, trajectory: Trajectory | None, otherwise: Cause) -> Cause:
        cause = failed.cause or otherwise
        if flaw := self._flaw:
            return cause.model_copy(update={"details": [*cause.details, f"Note: {flaw}."]})
        return cause

    def why_failure_is_expected(self, failed: Attempt) -> str | None:
        return self._flaw if failed.model_spec == "reference" else None

    @property
    def _flaw(self) -> str | None:
        flaw = UNSATISFIABLE.get(self.entry.id)
        return flaw and f"no agent can satisfy this key, as {flaw}"
