"""Finds the files that a Python eval's result depends on, so that no stale result outlives a change to one."""

from __future__ import annotations

import ast
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from pytest_contextbench.records.manifest import SuiteInfo


def suite_info(module: ModuleType, plugins: Iterable[ModuleType], project: Path) -> SuiteInfo:
    """Covers `module`, the project's own `plugins`, and the project's modules that any of them imports."""
    own = Path(str(module.__file__))
    files, waiting = {own}, [*plugins, *_imported_by(module, own)]
    while waiting:
        if (file := _project_file(found := waiting.pop(), project)) and file not in files:
            files.add(file)
            waiting += _imported_by(found, file)
    sources = {
        Path(os.path.relpath(file, own.parent)).as_posix(): _digest(file) for file in sorted(files - {own})
    }
    return SuiteInfo(digest=_digest(own), sources=sources)


def _project_file(module: ModuleType, project: Path) -> Path | None:
    file = Path(getattr(module, "__file__", None) or "")
    if file.suffix != ".py" or not file.is_relative_to(project):
        return None
    installed = {"site-packages", "dist-packages"} & set(file.parts) or file.is_relative_to(
        Path(os.__file__).parent
    )
    return None if installed or module.__name__.partition(".")[0] == "pytest_contextbench" else file


def _imported_by(module: ModuleType, file: Path) -> Iterator[ModuleType]:
    """Only the imports at the top level, which have run whichever tests are selected."""
    for statement in ast.parse(file.read_bytes()).body:
        names = []
        if isinstance(statement, ast.Import):
            names = [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            parent = resolve_name("." * statement.level + (statement.module or ""), module.__package__)
            names = [parent, *(f"{parent}.{alias.name}" for alias in statement.names)]
        yield from (sys.modules[name] for name in names if name in sys.modules)


def _digest(file: Path) -> str:
    """Adding the `eval_concurrent` mark changes no eval, so it must not part a run from earlier ones."""
    source = file.read_bytes().replace(b"\r\n", b"\n")
    source = re.sub(rb"(?m)^[ \t]*@pytest\.mark\.eval_concurrent\n", b"", source)
    source = re.sub(rb"(?m)^(pytestmark = )\[(.*), pytest\.mark\.eval_concurrent\]$", rb"\1\2", source)
    return hashlib.sha256(source).hexdigest()
