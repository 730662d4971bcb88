"""Named selections of cases, and the calibration files that hold them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.text import read_text, unique_keys

MEASURED_TIERS = ("easy", "medium", "hard")

# The sample that LangChain calibrated: libs/evals/datasets/context-retrieval-evals in
# langchain-ai/deepagents at 23b83ad50f63d241d0069a3dc426d43b211adf2e.
_LANGCHAIN_30 = "1 4 6 7 9 10 21 22 33 35 38 48 49 53 54 55 56 57 62 65 67 68 69 70 73 78 79 81 83 88"


def load_subset(name_or_path: str) -> tuple[str, ...]:
    """The case ids of `langchain-30`, or of the `tasks` in a calibration file."""
    if name_or_path == "langchain-30":
        return tuple(f"cb-cloud-{index}" for index in _LANGCHAIN_30.split())
    path = Path(name_or_path)
    if not path.is_file():
        raise UserError(f"{path}: no such subset; give `langchain-30` or a calibration file")
    return tuple(_read_tasks(path))


def load_tiers(path: Path) -> dict[str, str]:
    """The tier of each case id in a calibration file."""
    tiers = {}
    for case_id, task in _read_tasks(path).items():
        given = task.get("tier") if isinstance(task, dict) else None
        tiers[case_id] = str(given).strip().lower()
        if tiers[case_id] not in MEASURED_TIERS:
            problem = "has no tier" if given is None else f"has the unknown tier {given!r}"
            raise UserError(f'{path}: {case_id} {problem}; write {{"tier": "{"|".join(MEASURED_TIERS)}"}}')
    return tiers


def _read_tasks(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path), object_pairs_hook=_trimmed_keys)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: invalid JSON: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: invalid JSON: {error}") from None
    tasks = data.get("tasks") if isinstance(data, dict) else None
    if not tasks or not isinstance(tasks, dict):
        raise UserError(f'{path}: expected {{"tasks": {{"<case id>": {{...}}}}}} with at least one task')
    return tasks


def _trimmed_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Ids are trimmed here because they are trimmed in a dataset."""
    return unique_keys([(key.strip(), value) for key, value in pairs])
