"""The pinned Context-Bench data: where it is kept, and whether it is intact."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from pydantic import BaseModel

from pytest_contextbench.errors import UserError


class MissingDataError(UserError):
    """The data has not been fetched. That skips a suite, whereas damaged data fails it."""


class PinnedFile(BaseModel):
    path: str
    sha256: str

    def matches(self, file: Path) -> bool:
        return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == self.sha256


class Pins(BaseModel):
    repository: str
    commit: str
    files: dict[str, PinnedFile]


def pins() -> Pins:
    return Pins.model_validate_json(Path(__file__).with_name("manifest.json").read_bytes())


def data_dir(root: Path) -> Path:
    return Path(os.environ.get("CONTEXTBENCH_DATA") or root / "vendor" / "contextbench").expanduser()


def project_root(start: Path) -> Path:
    """The folder that pytest would take as its rootdir, so that commands and pytest agree on the data."""
    marks = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py")
    return next((up for up in (start, *start.parents) if any((up / m).is_file() for m in marks)), start)


def verified_data(root: Path) -> Path:
    folder, files = data_dir(root), pins().files
    if not any((folder / name).exists() for name in files):
        raise MissingDataError(f"the Context-Bench data is not in {folder}; run `contextbench fetch`")
    for name, pin in files.items():
        if not pin.matches(folder / name):
            state = "differs from the pinned file" if (folder / name).exists() else "is missing"
            raise UserError(f"{folder / name} {state}; run `contextbench fetch` to restore it")
    for path in (folder / "files").glob("[!.]*"):
        if f"files/{path.name}" not in files:
            raise UserError(f"{path} is not part of Context-Bench, and the agent would see it; move it out")
    return folder
