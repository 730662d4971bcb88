"""Writes a run directory so that a crash at any moment leaves it readable."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_contextbench.errors import UserError
from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.json_lines import append_line
from pytest_contextbench.records.manifest import Manifest
from pytest_contextbench.records.migrations import without_misnamed_keys
from pytest_contextbench.records.replies import REPLIES, Reply, replies_path
from pytest_contextbench.records.saved_run import (
    ATTEMPTS,
    MANIFEST,
    TRAJECTORIES,
    SavedRun,
    read_run,
    trajectory_path,
)
from pytest_contextbench.records.spend import SPEND, Charge

_LOCK = ".lock"
_RESERVE = ".reserve"
_RESERVE_BYTES = 4 * 2**20


class RunWriter:
    """The only writer of its directory, until closed."""

    def __init__(self, path: Path, manifest: Manifest, *, resume: bool) -> None:
        self.path = path
        self.why_unwritable: str | None = None
        """Set once a write has failed, even if the reserve then made room for it."""
        self._lock = FileLock(path / _LOCK, thread_local=False)
        try:
            _refuse_foreign_folder(path)
            (path / TRAJECTORIES).mkdir(parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
            self.earlier = self._open(manifest, resume=resume)
            """The run as it stood when opened."""
        except Timeout:
            raise UserError(f"another run is writing to {path}; wait for it, or use another folder") from None
        except OSError as error:
            self.close()
            raise UserError(f"cannot write the run directory {path}: {error.strerror}") from None
        except UserError:
            self.close()
            raise

    def _open(self, manifest: Manifest, *, resume: bool) -> SavedRun:
        run = SavedRun(self.path, manifest, {})
        if (self.path / MANIFEST).exists():
            if not resume:
                raise UserError(f"{self.path} already holds a run; add --eval-resume, or use another folder")
            run = read_run(self.path)
            saved = without_misnamed_keys(run.manifest, run.attempts, manifest.planned)
            if differences := _without_unused_sources(saved, run.attempts.values()).differences(manifest):
                raise UserError(
                    f"cannot resume {self.path} because something changed "
                    f"(saved value against current): {'; '.join(differences)}"
                )
            run = SavedRun(self.path, saved.extended_by(manifest), run.attempts, run.warnings)
        # Given up when the disk fills, so that the attempts then in flight can still be saved.
        # Random bytes, because a compressing file system would set nothing aside for zeros.
        (self.path / _RESERVE).write_bytes(os.urandom(_RESERVE_BYTES))
        write_whole(self.path / MANIFEST, run.manifest.model_dump_json())
        return run

    def save(self, attempt: Attempt, trajectory_json: str | None = None) -> None:
        """Raises OSError only if the record is not on disk. On a full disk, the trajectory gives way."""
        if trajectory_json is not None and not self.why_unwritable:
            with suppress(OSError):
                self._write(lambda: write_whole(trajectory_path(self.path, attempt), trajectory_json))
        self._write(lambda: append_line(self.path / ATTEMPTS, attempt, sync=True))

    def add_spend(self, charge: Charge) -> None:
        self._write(lambda: append_line(self.path / SPEND, charge))

    def add_reply(self, key: Key, reply: Reply) -> None:
        def write() -> None:
            (self.path / REPLIES).mkdir(exist_ok=True)
            append_line(replies_path(self.path, key), reply)

        self._write(write)

    def _write(self, write: Callable[[], None]) -> None:
        try:
            write()
        except OSError as error:
            self.why_unwritable = f"cannot write to {self.path}: {error.strerror}"
            (self.path / _RESERVE).unlink(missing_ok=True)
            write()

    def close(self) -> None:
        if self._lock.is_locked:
            (self.path / _RESERVE).unlink(missing_ok=True)
            self._lock.release()


def _without_unused_sources(manifest: Manifest, attempts: Iterable[Attempt]) -> Manifest:
    """Skip the check of sources for a suite with no result yet, so that a broken fixture can be mended."""
    used = {attempt.suite for attempt in attempts if attempt.scored}
    suites = {
        name: info if name in used else info.model_copy(update={"sources": None})
        for name, info in manifest.suites.items()
    }
    return manifest.model_copy(update={"suites": suites})


def write_whole(path: Path, text: str) -> None:
    """Replace the file with all of `text`, or leave it as it was."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _refuse_foreign_folder(path: Path) -> None:
    if path.is_dir() and not (path / MANIFEST).exists():
        others = [p.name for p in path.iterdir() if not p.name.startswith(".") and p.name != TRAJECTORIES]
        if others:
            raise UserError(f"{path} holds other files ({others[0]}) and no run; use a new or empty folder")
