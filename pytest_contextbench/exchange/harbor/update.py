"""Changes exported tasks in place. Everything is checked before the first write."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w

from pytest_contextbench.errors import UserError
from pytest_contextbench.exchange.harbor.folders import TaskFolder, remove, write_files
from pytest_contextbench.exchange.harbor.task_files import SHARED, shared_digest, shared_files
from pytest_contextbench.suites.case import Suite


def populate(tasks: Sequence[TaskFolder], suites: Sequence[Suite]) -> list[TaskFolder]:
    """Restores the shared files in the tasks of these suites, and returns those tasks."""
    digests = {suite.name: shared_digest(suite) for suite in suites}
    files = {suite.name: shared_files(suite) for suite in suites}
    selected = [task for task in tasks if task.suite in files]
    for task in selected:
        if task.metadata.get("shared_digest", digests[task.suite]) != digests[task.suite]:
            raise UserError(
                f"{task.path}: was exported with another corpus or rubric than the suite {task.suite} has "
                "now, so its key may not hold; export it again, or give the right --suite"
            )
        for folder in {(task.path / name).parent for name in SHARED}:
            if folder.is_symlink() or folder.is_file():
                raise UserError(f"{folder}: must be a folder, not a link or a file; export the task again")
    for task in selected:
        # Harbor would run a task with a partial corpus, so the files are staged and then renamed.
        with TemporaryDirectory(prefix=".populate-", dir=task.path) as staging:
            write_files(Path(staging), files[task.suite])
            for name in SHARED:
                remove(task.path / name)
                (task.path / name).parent.mkdir(exist_ok=True)
                Path(staging, name).rename(task.path / name)
    return selected


def stamp_tiers(tasks: Sequence[TaskFolder], tiers: Mapping[str, str]) -> list[TaskFolder]:
    """Sets `difficulty` in the tasks that have a tier, and returns those tasks."""
    selected = [task for task in tasks if task.case_id in tiers]
    for task in selected:
        before = task.metadata
        source = before.get("source_difficulty", before.get("difficulty", "unknown"))
        after = before | {"difficulty": tiers[task.case_id], "source_difficulty": source}
        if after != before:
            staging = task.path / ".task.toml.new"
            remove(staging)
            staging.write_bytes(tomli_w.dumps(task.config | {"metadata": after}).encode())
            staging.replace(task.path / "task.toml")
    return selected
