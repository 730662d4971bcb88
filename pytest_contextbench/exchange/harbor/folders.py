"""Names, finds and writes the task folders of a dataset."""

from __future__ import annotations

import re
import shutil
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_contextbench.errors import UserError
from pytest_contextbench.exchange.harbor.task_files import SOURCE
from pytest_contextbench.suites.text import read_text


@dataclass(frozen=True)
class TaskFolder:
    """A folder that an export wrote."""

    path: Path
    config: dict[str, Any]

    @property
    def metadata(self) -> dict[str, Any]:
        found: dict[str, Any] = self.config["metadata"]
        return found

    @property
    def suite(self) -> str:
        return str(self.metadata.get("suite"))

    @property
    def case_id(self) -> str:
        return str(self.metadata.get("case_id", self.path.name))


def slug(text: str) -> str:
    """Safe as a folder, a .gitignore pattern and a Harbor name. Empty if no letter or digit is left."""
    return re.sub(r"[^A-Za-z0-9._]+|\.{2,}", "-", text).strip("-._")


def read_task(path: Path) -> TaskFolder | None:
    """None unless an export wrote the folder. Links are rejected, since they could lead anywhere."""
    file = path / "task.toml"
    if path.is_symlink() or file.is_symlink() or not file.is_file():
        return None
    try:
        config = tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{file}: invalid TOML: {error}") from None
    metadata = config.get("metadata")
    exported = isinstance(metadata, dict) and metadata.get("source") == SOURCE
    return TaskFolder(path, config) if exported else None


def find_tasks(dataset: Path) -> tuple[list[TaskFolder], list[str]]:
    """The exported tasks directly inside the folder, and a warning for each child that cannot be read."""
    if not dataset.is_dir():
        raise UserError(f"{dataset}: no such folder")
    tasks, warnings = [], []
    for child in sorted(dataset.iterdir()):
        try:
            if task := read_task(child):
                tasks.append(task)
        except UserError as error:
            warnings.append(f"{error}; that folder was left alone")
    if not tasks:
        missing = f"{dataset}: holds no exported task; give the folder that --output-dir wrote"
        raise UserError("; ".join([missing, *warnings]))
    return tasks, warnings


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        if name in ("solution/solve.sh", "tests/test.sh"):
            path.chmod(0o755)


def remove(path: Path) -> None:
    """Never follows a link."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
