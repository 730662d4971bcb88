"""Changes exported tasks in place. Everything is checked before the first write."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w

from pytest_contextbench.errors import UserError
from pytest_contextbench.exchange.harbor.folders import Task, remove, write_files
from pytest_contextbench.exchange.harbor.task_files import SHARED, shared_digest, shared_files
from pytest_contextbench.suites.case import Suite


def populate(tasks: Sequence[Task], suites: Sequence[Suite]) -> list[Task]:
    """Restores the shared files in the tasks of these suites, and returns those tasks."""
    digests = {suite.name: shared_digest(suite) for suite in suites}
    files = {suite.name: shared_files(suite) for suite in suites}
    ours = [task for task in tasks if task.suite in files]
    for task in ours:
        if task.metadata.get("shared_digest", digests[task.suite]) != digests[task.suite]:
            raise UserError(
                f"{task.path}: was exported with another corpus or rubric than the suite {task.suite} has "
                "now, so its key may not hold; export it again, or give the right --suite"
            )
        for folder in {(task.path / name).parent for name in SHARED}:
            if folder.is_symlink() or folder.is_file():
                raise UserError(f"{folder}: must be a folder, not a link or a file; export the task again")
    for task in ours:
        # Harbor would run a task with half of a corpus, so the files arrive whole, by renaming.
        with TemporaryDirectory(prefix=".populate-", dir=task.path) as aside:
            write_files(Path(aside), files[task.suite])
            for name in SHARED:
                remove(task.path / name)
                (task.path / name).parent.mkdir(exist_ok=True)
                Path(aside, name).rename(task.path / name)
    return ours


def stamp_tiers(tasks: Sequence[Task], tiers: Mapping[str, str]) -> list[Task]:
    """Sets `difficulty` in the tasks that have a tier, and returns those tasks."""
    ours = [task for task in tasks if task.case_id in tiers]
    for task in ours:
        before = task.metadata
        source = before.get("source_difficulty", before.get("difficulty", "unknown"))
        after = before | {"difficulty": tiers[task.case_id], "source_difficulty": source}
        if after != before:
            aside = task.path / ".task.toml.new"
            remove(aside)
            aside.write_bytes(tomli_w.dumps(task.config | {"metadata": after}).encode())
            aside.replace(task.path / "task.toml")
    return ours
