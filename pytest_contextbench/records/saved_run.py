"""Reads a run directory. docs/run-directory.md gives the format."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from pytest_contextbench.errors import UserError, describe_invalid
from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.manifest import FORMAT_VERSION, Manifest
from pytest_contextbench.records.migrations import migrate
from pytest_contextbench.records.trajectory import Trajectory

MANIFEST = "run.json"
ATTEMPTS = "attempts.jsonl"
TRAJECTORIES = "trajectories"


@dataclass(frozen=True)
class SavedRun:
    path: Path
    manifest: Manifest
    attempts: Mapping[Key, Attempt]
    """The latest record of each attempt."""
    warnings: tuple[str, ...] = ()

    def trajectory(self, attempt: Attempt) -> Trajectory | None:
        return read_trajectory(self.path, attempt)


def read_run(path: Path) -> SavedRun:
    manifest, records, warnings = read_records(path)
    return SavedRun(path, manifest, {attempt.key: attempt for attempt in records}, tuple(warnings))


def read_records(path: Path) -> tuple[Manifest, list[Attempt], list[str]]:
    """The manifest, every record in the order in which it was written, and a warning for each damaged line."""
    manifest = _read_manifest(path)
    records = []
    warnings = []
    for number, line in enumerate(_lines(path / ATTEMPTS), 1):
        try:
            records.append(Attempt.model_validate_json(line))
        except ValidationError:
            if line.strip():
                warnings.append(f"{path / ATTEMPTS}:{number} is incomplete or damaged, and was left out")
    return *migrate(manifest, records), warnings


def find_runs(paths: list[Path]) -> list[SavedRun]:
    """The runs at these paths. A folder that is not a run stands for the runs directly inside it."""
    runs = []
    for path in paths:
        inside = [] if (path / MANIFEST).exists() else sorted(path.glob(f"*/{MANIFEST}"))
        runs += [read_run(found.parent) for found in inside] or [read_run(path)]
    return runs


def read_trajectory(run: Path, attempt: Attempt) -> Trajectory | None:
    """None for an attempt in which no agent ran, or whose trajectory did not survive."""
    try:
        return Trajectory.model_validate_json(trajectory_path(run, attempt).read_bytes())
    except (OSError, ValidationError):
        return None


def trajectory_path(run: Path, attempt: Attempt) -> Path:
    # Only the name is used, since a run directory may come from someone else.
    return run / TRAJECTORIES / Path(f"{attempt.id}.json").name


def _lines(path: Path) -> list[bytes]:
    return path.read_bytes().splitlines() if path.exists() else []


def _read_manifest(run: Path) -> Manifest:
    path = run / MANIFEST
    if not path.is_file():
        raise UserError(f"{run} is not a run directory: it has no {MANIFEST}")
    try:
        data = json.loads(path.read_bytes())
        if (version := data["format_version"]) > FORMAT_VERSION:
            raise UserError(
                f"{run} has format version {version}, and this release reads up to {FORMAT_VERSION}; "
                "upgrade pytest-contextbench"
            )
        return Manifest.model_validate(data)
    except ValidationError as error:
        raise UserError(f"{path} is damaged: {describe_invalid(error)}") from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged: {error}") from None
