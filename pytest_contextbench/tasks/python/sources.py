"""Digests what a Python eval's result depends on, so that a resume can refuse a result that is stale."""

from __future__ import annotations

import ast
import dataclasses
import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel

from pytest_contextbench.records.attempt import text_digest
from pytest_contextbench.records.manifest import SuiteInfo

_OUR_PACKAGE = Path(__file__).parents[2]


def suite_info(own: Path, plugins: Iterable[Path], project: Path) -> SuiteInfo:
    """Covers the file `own`, the project's own `plugins`, and the project's modules that any of them imports."""
    files, waiting = {own}, [*plugins, *_imported_by(own, project)]
    while waiting:
        if (file := waiting.pop()) not in files and _is_projects(file, project):
            files.add(file)
            waiting += _imported_by(file, project)
    sources = {
        Path(os.path.relpath(file, own.parent)).as_posix(): _digest(file) for file in sorted(files - {own})
    }
    return SuiteInfo(digest=_digest(own), sources=sources)


def parameters_digest(parameters: Mapping[str, object]) -> str:
    """They may come from a data file. Any value but plain data counts only by its type."""

    def plain(value: object) -> object:
        return vars(value) if isinstance(value, BaseModel) else _fields(value) or type(value).__name__

    try:
        return text_digest(json.dumps(parameters, default=plain, skipkeys=True))
    except ValueError:  # It holds itself.
        return ""


def _fields(value: object) -> dict[str, object]:
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    return {field.name: getattr(value, field.name, None) for field in fields}


def _is_projects(file: Path, project: Path) -> bool:
    libraries = (_OUR_PACKAGE, Path(os.__file__).parent)
    installed = {"site-packages", "dist-packages"} & set(file.parts) or any(
        map(file.is_relative_to, libraries)
    )
    return file.suffix == ".py" and file.is_relative_to(project) and not installed


@lru_cache(maxsize=4096)
def _imported_by(file: Path, project: Path) -> list[Path]:
    """Found on disk, since an import inside a function has not run yet."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # It cannot be imported either.
        return []
    folders = [folder for folder in (*file.parents, *map(Path, sys.path)) if folder.is_relative_to(project)]
    found = []
    for level, name in _imports(tree):
        roots = file.parents[level - 1 : level] if level else folders
        modules = (root.joinpath(*name.split(".")) for root in roots)
        candidates = (each for module in modules for each in (Path(f"{module}.py"), module / "__init__.py"))
        found += [next(filter(Path.is_file, candidates), None)]
    return list(filter(None, found))


def _imports(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Each name that may be a module, with the number of dots before it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (
                (node.level, f"{node.module or ''}.{name}") for name in ("", *(a.name for a in node.names))
            )


def _digest(file: Path) -> str:
    """Leaves out the `eval_concurrent` mark, so that runs from before it was added still resume and compare."""
    source, mark = file.read_bytes().replace(b"\r\n", b"\n"), rb"pytest\.mark\.eval_concurrent"
    source = re.sub(rb"(?m)^([ \t]*@|\n?pytestmark = )%s\n" % mark, b"", source)
    source = re.sub(rb"(?m)^(pytestmark = \[.*, pytest\.mark\..*), %s\]$" % mark, rb"\1]", source)
    source = re.sub(rb"(?m)^(pytestmark = )\[(.*), %s\]$" % mark, rb"\1\2", source)
    return hashlib.sha256(source).hexdigest()
