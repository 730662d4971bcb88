"""An attempt's own files on disk, where a command may be changing them at the same moment."""

from __future__ import annotations

import errno
import os
import posixpath
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pytest_contextbench.workspace.sandbox.limits import MB, Limits, SandboxError
from pytest_contextbench.workspace.stores import Listing, os_error

_NOT_REGULAR = "it is a link or a special file, which only the shell can use"
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
_HOST_ERRORS = (*_NO_SPACE, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO)


@dataclass
class _Scan(Listing):
    size: int = 0
    at_depth_limit: bool = False


class DiskStore:
    """Opens each component of a path relative to its parent and follows no link, so no path can escape."""

    def __init__(self, root: Path, limits: Limits, *, reserved: Collection[str]) -> None:
        """`reserved` are the names in / where the sandbox mounts the system's folders."""
        self._root = root
        self._limits = limits
        self._reserved = reserved

    def read(self, path: str) -> bytes:
        try:
            with self._file(path, os.O_RDONLY) as descriptor, open(descriptor, "rb", closefd=False) as file:
                if (size := os.fstat(descriptor).st_size) <= self._limits.file_read:
                    return file.read(size)
        except (IsADirectoryError, NotADirectoryError):
            raise os_error(errno.ENOENT) from None
        raise os_error(errno.EFBIG, f"it is over {self._limits.file_read // MB} MB, so use the shell")

    def write(self, path: str, content: bytes) -> None:
        if path.split("/")[1] in self._reserved:
            raise os_error(errno.EROFS)
        with (
            self._file(path, os.O_WRONLY | os.O_CREAT) as descriptor,
            open(descriptor, "wb", closefd=False) as file,
        ):
            file.truncate()
            file.write(content)

    def remove(self, path: str) -> None:
        for each in reversed(self._scan(path, self._limits.depth).paths):
            with self._parent(each.rstrip("/")) as (parent, name):
                (os.rmdir if each.endswith("/") else os.unlink)(name, dir_fd=parent)

    def find(self, path: str, *, deep: bool) -> Listing:
        found = self._scan(path, self._limits.depth if deep else 1)
        # A name that is not UTF-8 could not be sent to a model.
        paths = [os.fsencode(each).decode(errors="replace") for each in found.paths]
        return Listing(paths, found.complete and not (deep and found.at_depth_limit))

    def is_full(self) -> bool:
        found = self._scan("/", self._limits.depth)
        return found.size > self._limits.disk or len(found.paths) > self._limits.entries

    def check_host_space(self, output: str) -> None:
        """Raises SandboxError if a command's output reports a full disk, and the host's disk is full."""
        if (reason := os.strerror(errno.ENOSPC)) in output and shutil.disk_usage(self._root).free < MB:
            _raise_if_host_error(os_error(errno.ENOSPC, reason))

    def _scan(self, path: str, depth: int) -> _Scan:
        found = _Scan()
        try:
            with self._parent(path) as (parent, name):
                self._visit(parent, name, path, depth, found)
        except OSError as error:
            found.complete = not isinstance(error, PermissionError)
        return found

    def _visit(self, parent: int, name: str, path: str, depth: int, found: _Scan) -> None:
        status = os.stat(name, dir_fd=parent, follow_symlinks=False)
        if not stat.S_ISDIR(status.st_mode):
            found.paths.append(path)
            found.size += status.st_size
            return
        found.paths.append(path.rstrip("/") + "/")
        if not depth:
            found.at_depth_limit = True
            return
        folder = _open_folder(name, parent)
        try:
            with os.scandir(folder) as entries:
                names = [entry.name for entry in islice(entries, self._limits.entries + 1)]
            for child in names:
                if len(found.paths) > self._limits.entries:
                    found.complete = False
                    return
                try:
                    self._visit(folder, child, posixpath.join(path, child), depth - 1, found)
                except OSError as error:
                    _raise_if_host_error(error)
                    found.complete &= isinstance(error, FileNotFoundError)
        finally:
            os.close(folder)

    @contextmanager
    def _file(self, path: str, flags: int) -> Iterator[int]:
        with self._parent(path, create=bool(flags & os.O_CREAT)) as (parent, name):
            try:
                # Without O_NONBLOCK, opening a named pipe waits for its other end.
                descriptor = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o644, dir_fd=parent)
            except OSError as error:
                if error.errno in (errno.ELOOP, errno.ENXIO):
                    raise os_error(errno.EINVAL, _NOT_REGULAR) from None
                raise
        try:
            if stat.S_ISDIR(mode := os.fstat(descriptor).st_mode):
                raise os_error(errno.EISDIR)
            if not stat.S_ISREG(mode):
                raise os_error(errno.EINVAL, _NOT_REGULAR)
            yield descriptor
        except OSError as error:
            _raise_if_host_error(error)
            raise
        finally:
            os.close(descriptor)

    @contextmanager
    def _parent(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        """The open folder that holds the path, and the path's name in it."""
        *folders, name = path.split("/")[1:]
        if ".." in (*folders, name) or "\0" in path or path != path.encode(errors="replace").decode():
            raise os_error(errno.EINVAL)
        parent = None
        try:
            parent = _open_folder(str(self._root), None)
            for folder in folders:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(folder, dir_fd=parent)
                above, parent = parent, _open_folder(folder, parent)
                os.close(above)
            yield parent, name or "."
        except OSError as error:
            _raise_if_host_error(error)
            raise
        finally:
            if parent is not None:
                os.close(parent)


def _raise_if_host_error(error: OSError) -> None:
    """Left as an OSError, the host's problem would become a tool result or count as a missing answer."""
    if error.errno in _HOST_ERRORS:
        hint = "; free some, or set TMPDIR to another disk" if error.errno in _NO_SPACE else ""
        raise SandboxError(f"the host could not keep the attempt's files: {error.strerror}{hint}") from None


def _open_folder(name: str, parent: int | None) -> int:
    return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
