"""Downloads the pinned data, all or nothing."""

from __future__ import annotations

import logging
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import pooch

from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.vendored import PinnedFile, Pins


def fetch(pins: Pins, folder: Path, source: str | None, on_file: Callable[[str], None]) -> int:
    """Fetch each pinned file that is missing from `folder` or differs, and return how many there were.

    `source` is a folder or a URL, laid out like `folder` or like the source repository.
    """
    source = source or f"https://raw.githubusercontent.com/{pins.repository}/{pins.commit}"
    needed = {name: pin for name, pin in pins.files.items() if not pin.matches(folder / name)}
    if not needed:
        return 0
    pooch.get_logger().setLevel(logging.WARNING)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".fetch-") as staging:
        for name, pin in needed.items():
            on_file(name)
            staged = Path(staging, name)
            staged.parent.mkdir(exist_ok=True)
            (_download if "://" in source else _copy)(source, name, pin, staged)
            if not pin.matches(staged):
                raise UserError(f"{name} from {source} differs from the pinned file; nothing was changed")
        for name in needed:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Path(staging, name).replace(folder / name)
    return len(needed)


def _copy(source: str, name: str, pin: PinnedFile, target: Path) -> None:
    for place in (pin.path, name):
        if (file := Path(source, place).expanduser()).is_file():
            shutil.copyfile(file, target)
            return
    raise UserError(f"{name} is not in {source}; nothing was changed")


def _download(source: str, name: str, pin: PinnedFile, target: Path) -> None:
    for place in (pin.path, name):
        try:
            pooch.retrieve(f"{source.rstrip('/')}/{place}", None, fname=target.name, path=target.parent)
        except (OSError, ValueError) as error:
            problem = error
        else:
            return
    raise UserError(f"cannot download {name}: {problem}; nothing was changed")
