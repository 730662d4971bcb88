"""Decides which cases may start before pytest reaches them. None may that pytest would skip."""

from __future__ import annotations

import inspect
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path

import pytest

from pytest_contextbench.plugin.collection import CaseItem


class Lookahead:
    def __init__(self, items: Sequence[pytest.Item]) -> None:
        # A stretch ends at a Python test, since its monkeypatching would reach every attempt in flight.
        self._stretches: dict[CaseItem, list[CaseItem]] = {}
        for _, group in groupby(items, key=lambda item: isinstance(item, CaseItem)):
            stretch = [item for item in group if isinstance(item, CaseItem)]
            self._stretches.update(dict.fromkeys(stretch, stretch))

    def after(self, item: CaseItem) -> Iterator[CaseItem]:
        """The rest of the item's stretch, the first time that one of its items is asked about."""
        stretch = self._stretches.get(item, [])
        for member in stretch:
            del self._stretches[member]
        start = stretch.index(item) if stretch else 0
        # An xdist worker may enter in the middle, and can still help with the earlier part.
        return filter(_will_run, stretch[start + 1 :] + stretch[:start])


def _will_run(item: CaseItem) -> bool:
    """If in doubt, no: the item then starts when pytest reaches it."""
    for mark in item.iter_markers():
        conditions = [mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args
        if mark.name == "skip" or (mark.name == "skipif" and (not conditions or any(conditions))):
            return False
        if mark.name == "xfail" and not mark.kwargs.get("run", True):
            return False
    return item.skip_reason() is None and _passes_own_hooks(item)


def _passes_own_hooks(item: CaseItem) -> bool:
    """The project may skip from a `pytest_runtest_setup` of its own, and the only way to know is to ask it."""
    for hook in item.config.hook.pytest_runtest_setup.get_hookimpls():
        file = Path(inspect.getfile(inspect.unwrap(hook.function)))
        installed = {"site-packages", "dist-packages", "_pytest", "pytest_contextbench"} & set(file.parts)
        if installed or (file.name == "conftest.py" and not item.path.is_relative_to(file.parent)):
            continue
        try:
            result = hook.function(*[item][: len(hook.argnames)])
            if isinstance(result, Generator):
                with closing(result):
                    next(result)
        except (Exception, pytest.skip.Exception, pytest.fail.Exception):
            return False
    return True
