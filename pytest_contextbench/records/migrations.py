"""Reads what earlier releases saved. The files themselves are never rewritten, apart from run.json on a resume.

Format 2 mostly adds keys, which have defaults. But format 1 took the dashes off both ends of a Python
eval's parameter id, so that `test_sign[-1]` was saved as `test_sign[1]`.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.manifest import Manifest

UNLIMITED_READING = "unlimited_reading"
"""The rule of a measured ideal whose record names none: the fewest steps, however much they read."""


def migrate(manifest: Manifest, records: list[Attempt]) -> tuple[Manifest, list[Attempt]]:
    """A run that was resumed holds records of both formats."""
    migrated = [_with_rule(_migrated(record)) for record in records]
    if manifest.format_version == 1:
        keys = {old.key: new.key for old, new in zip(records, migrated, strict=True)}
        manifest = manifest.model_copy(update={"planned": [keys.get(key, key) for key in manifest.planned]})
    return manifest, migrated


def without_misnamed_keys(manifest: Manifest, recorded: Collection[Key], planned: list[Key]) -> Manifest:
    """Drop what format 1 planned under a wrong id and never ran, now that `planned` has the right one."""
    new = set(planned) - set(manifest.planned)
    misnamed = {key._replace(case_id=id_in_format_1(key.case_id)) for key in new} - set(planned)
    kept = [key for key in manifest.planned if key in recorded or key not in misnamed]
    return manifest.model_copy(update={"planned": kept})


def _with_rule(record: Attempt) -> Attempt:
    unnamed = record.ideal_source == "measured" and record.ideal_rule is None
    return record.but(ideal_rule=UNLIMITED_READING) if unnamed else record


def _migrated(record: Attempt) -> Attempt:
    if "model_spec" in record.model_fields_set or record.kind != "python":
        return record
    name = record.test_name.partition("::")[2]
    ids = (
        name.replace(f"[{start}-", "[", 1) for start in (f"{record.model}-trial{record.trial}", record.model)
    )
    case_id = next((each for each in ids if id_in_format_1(each) == record.case_id), record.case_id)
    return record.but(case_id=case_id, task_set_prompt=True, task_set_tools=True)


def id_in_format_1(case_id: str) -> str:
    function, _, parameters = re.sub(r"(?<=\])#\d+$", "", case_id).partition("[")
    stripped = parameters.removesuffix("]").strip("-")
    return f"{function}[{stripped}]" if stripped else function
