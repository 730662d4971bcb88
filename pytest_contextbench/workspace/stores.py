"""Where a workspace keeps the attempt's own files."""

from __future__ import annotations

import errno
import os
import posixpath
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Protocol


@dataclass
class Listing:
    paths: list[str] = field(default_factory=list)
    """Absolute paths. Those of folders end in a slash, and may be omitted if the folder is not empty."""
    complete: bool = True


class Store(Protocol):
    """Takes normalized absolute paths, and raises OSError on any failure."""

    def read(self, path: str) -> bytes: ...

    def write(self, path: str, content: bytes) -> None: ...

    def remove(self, path: str) -> None:
        """Removes a file, or a folder and its contents."""

    def find(self, path: str, *, deep: bool) -> Listing:
        """Lists the path and what is below it. Unless `deep`, it may stop at the direct children."""


class MemoryStore:
    def __init__(self, files: MutableMapping[str, bytes]) -> None:
        self._files = files

    def read(self, path: str) -> bytes:
        if (content := self._files.get(path)) is None:
            raise os_error(errno.ENOENT)
        return content

    def write(self, path: str, content: bytes) -> None:
        if any(str(folder) in self._files for folder in PurePosixPath(path).parents):
            raise os_error(errno.ENOTDIR)
        self._files[path] = content

    def remove(self, path: str) -> None:
        for file in self.find(path, deep=True).paths:
            self._files.pop(file, None)

    def find(self, path: str, *, deep: bool) -> Listing:
        return Listing([file for file in list(self._files) if is_within(file, path)])


def normalize(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def os_error(code: int, reason: str | None = None) -> OSError:
    return OSError(code, reason or os.strerror(code))
