"""What a scripted model is told to do. Evals import this as they are collected, so it loads no library."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Call:
    name: str
    args: Mapping[str, Any]


def call(tool: str, /, **args: Any) -> Call:
    """One tool call in an ideal trajectory."""
    return Call(tool, args)
