"""Reads the text and JSON files that users write."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

from pytest_contextbench.errors import UserError

MAX_FILE_BYTES = 256 * 2**20


def read_text(path: Path) -> str:
    """The file's text, without a BOM and with every line ending as `\\n`."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise not_utf8(path, error) from None
    if "\0" in text:
        raise UserError(f"{path}:1: not UTF-8 text (it looks like UTF-16); save the file as UTF-8")
    return text


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` that refuses a repeated key, where `json` would keep the last value."""
    data = dict(pairs)
    if len(data) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return data


def not_utf8(path: Path, error: UnicodeDecodeError) -> UserError:
    line = error.object.count(b"\n", 0, error.start) + 1
    return UserError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8")
