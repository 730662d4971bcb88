"""Writes a suite to its folder, all or nothing, without overwriting any file."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_contextbench.errors import UserError


def check_empty(folder: Path) -> None:
    """Hidden entries, such as .git or .venv, are allowed."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists() or path.is_symlink())
    if not nearest.is_dir():
        raise UserError(f"{nearest}: is not a folder; name a new or empty folder")
    if nearest == folder and (found := [p.name for p in folder.iterdir() if not p.name.startswith(".")]):
        raise UserError(f"{folder}: is not empty (it holds {min(found)}); name a new or empty folder")


def write_suite(folder: Path, files: Mapping[str, bytes]) -> None:
    """The entries appear in the order of `files`."""
    try:
        with ExitStack() as made:
            for path in reversed((folder, *folder.parents)):
                if not path.exists():
                    path.mkdir(exist_ok=True)
                    made.callback(_remove_if_empty, path)
            with TemporaryDirectory(prefix=".generating-", dir=folder) as staging, ExitStack() as moved:
                for name, content in files.items():
                    Path(staging, name).parent.mkdir(exist_ok=True)
                    Path(staging, name).write_bytes(content)
                check_empty(folder)
                for entry in dict.fromkeys(name.partition("/")[0] for name in files):
                    Path(staging, entry).rename(folder / entry)
                    moved.callback((folder / entry).rename, Path(staging, entry))
                moved.pop_all()
            made.pop_all()
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}; nothing was written") from None


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
