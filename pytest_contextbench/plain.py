"""Keeps text from models and users from acting on a terminal."""

from __future__ import annotations

import re

# Control characters but tab and newline, and the marks that reverse the direction of text.
ACTIVE_RANGES = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_ACTIVE = re.compile(f"[{ACTIVE_RANGES}]")


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int) -> str:
    line = " ".join(text[: 4 * limit].split())
    return inert(line if len(line) <= limit else line[: limit - 3] + "...")
