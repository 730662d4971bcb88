"""The files that an agent searches, held in memory so that they cannot change during a run."""

from __future__ import annotations

import hashlib
import mimetypes
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.text import not_utf8

MAX_CORPUS_BYTES = 2**30
# Left by file managers and git. They would make one corpus differ between machines.
_IGNORED = frozenset({".DS_Store", "Thumbs.db", "desktop.ini", ".git", "__pycache__"})


@dataclass(frozen=True, eq=False)
class Corpus:
    root: Path
    files: Mapping[str, bytes]
    """Contents by relative POSIX path, in sorted order. Text has no BOM, and `\\n` ends its lines."""

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for name, content in self.files.items():
            digest.update(f"{name}\0{len(content)}\0".encode(errors="replace"))
            digest.update(content)
        return digest.hexdigest()


def load_corpus(root: Path) -> Corpus:
    if not root.is_dir():
        raise UserError(f"{root}: the corpus folder is missing")
    try:
        # Names are read as UTF-8 whatever the locale, so that every machine shows the agent the same ones.
        paths = {
            os.fsencode(path.relative_to(root).as_posix()).decode(errors="replace"): path
            for path in _walk(root, root.resolve())
        }
        if not paths:
            raise UserError(f"{root}: the corpus folder is empty")
        if sum(path.stat().st_size for path in paths.values()) > MAX_CORPUS_BYTES:
            raise UserError(f"{root}: the corpus is larger than the limit of {MAX_CORPUS_BYTES // 2**20} MB")
        return Corpus(root, {name: _content(paths[name]) for name in sorted(paths)})
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}") from None


def _walk(folder: Path, inside: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name in _IGNORED:
            continue
        if path.is_symlink() and not (path.is_file() and path.resolve().is_relative_to(inside)):
            raise UserError(f"{path}: a link in a corpus must lead to a file of that corpus; use a copy")
        if path.is_dir():
            yield from _walk(path, inside)
        elif path.is_file():
            yield path


def _content(path: Path) -> bytes:
    content = path.read_bytes()
    if not (mimetypes.guess_type(path.name)[0] or "").startswith(("text/", "application/json")):
        return content
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").encode()
    except UnicodeDecodeError as error:
        # grep would miss its words, and the model would get the blame.
        raise not_utf8(path, error) from None
