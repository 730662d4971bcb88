"""What a command sees of the host: programs and libraries, read-only, and nothing of the user's."""

from __future__ import annotations

import os
import site
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

# Not all of /usr: projects often live in /usr/src or /usr/local/src.
_PROGRAMS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec")
_MOUNTED = (
    *(f"{prefix}/{name}" for prefix in ("", "/usr", "/usr/local") for name in _PROGRAMS),
    *("/usr/share", "/etc/alternatives", "/etc/ld.so.cache"),
)
_PROJECT_MARKS = (".git", "pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")
_PYTHON = "/opt/python"
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")

RESERVED = frozenset({*_PROGRAMS, "usr", "etc", "opt", "proc", "dev"})
"""The names in / that belong to the system, under which an attempt cannot write."""
ENVIRONMENT = {
    "PATH": ":".join([f"{_PYTHON}/bin", *_SYSTEM_PATH]),
    "HOME": "/tmp",
    "USER": "agent",
    "LANG": "C.UTF-8",
}


def host_mounts(private: Iterable[Path], *, mount_python: bool) -> list[str]:
    """The arguments for bwrap. A `private` folder inside a mounted one is masked with an empty tmpfs.

    `mount_python` adds the interpreter that runs pytest, for a system that has no python3.
    """
    arguments: list[str] = []
    mounted: dict[Path, Path] = {}
    for path in map(Path, _MOUNTED):
        if path.is_symlink():
            arguments += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            mounted[path] = path.resolve()
    if mount_python:
        mounted[Path(_PYTHON, "bin/python3")] = Path(sys.executable).resolve()
        mounted[Path(_PYTHON, sys.platlibdir)] = Path(sys.base_prefix, sys.platlibdir).resolve()
        arguments += _python_links()
    elif python := _system_python(mounted.values()):
        # Debian has no `python`. Harbor's image has, and models would lose a step in finding out.
        arguments += ["--symlink", str(python), f"{_PYTHON}/bin/python"]
    hidden = {folder.resolve() for folder in (*private, *_user_folders()) if os.access(folder, os.F_OK)}
    for inside, source in mounted.items():
        arguments += ["--ro-bind", str(source), str(inside)]
        within = {folder for folder in hidden if folder.is_relative_to(source)}
        for folder in sorted(each for each in within if within.isdisjoint(each.parents)):
            mask = str(inside / folder.relative_to(source))
            arguments += ["--tmpfs", mask, "--remount-ro", mask]
    return arguments


def _system_python(mounted: Collection[Path]) -> Path | None:
    """The python3 that a command finds on its PATH."""
    for path in (Path(folder, "python3") for folder in _SYSTEM_PATH):
        if path.exists() and any(map(path.resolve().is_relative_to, mounted)):
            return path
    return None


def _python_links() -> list[str]:
    arguments = ["--symlink", "python3", f"{_PYTHON}/bin/python"]
    # An interpreter may look for its own library at the path that it was built for. Only that library
    # goes on the search path, as the others beside it could break the system's programs.
    for library in Path(sys.base_prefix, sys.platlibdir).glob("libpython*.so*"):
        arguments += ["--symlink", f"../{sys.platlibdir}/{library.name}", f"{_PYTHON}/own/{library.name}"]
    return [*arguments, "--setenv", "LD_LIBRARY_PATH", f"{_PYTHON}/own"]


def _user_folders() -> Iterator[Path]:
    here = Path.cwd()
    yield here
    yield from (
        folder for folder in here.parents if any(os.access(folder / m, os.F_OK) for m in _PROJECT_MARKS)
    )
    yield from (Path(value) for name in ("HOME", "CONTEXTBENCH_DATA") if (value := os.environ.get(name)))
    if sys.prefix != sys.base_prefix:
        yield Path(sys.prefix)
    # Installed packages may hold suites, and with them keys.
    yield from map(Path, site.getsitepackages([sys.prefix, sys.base_prefix]))
    yield Path(__file__).parents[2]
