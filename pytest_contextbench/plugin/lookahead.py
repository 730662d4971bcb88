"""Decides which items may start before pytest reaches them. None may that pytest would skip."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Generator, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import pytest

from pytest_contextbench.plugin.concurrency import is_concurrent
from pytest_contextbench.plugin.fixture_scopes import ActiveFixtures, other_fixtures
from pytest_contextbench.plugin.identity import parameters_of

_OUTCOMES = (Exception, pytest.fail.Exception, pytest.skip.Exception)


class Lookahead:
    def __init__(
        self, items: Sequence[pytest.Item], evals: Collection[pytest.Item], fixtures: ActiveFixtures
    ) -> None:
        self._items = items
        self._evals = evals
        self._fixtures = fixtures
        self._positions = {item: position for position, item in enumerate(items)}
        self._reached: set[pytest.Item] = set()

    def reach(self, item: pytest.Item) -> None:
        self._reached.add(item)

    def batch(self, item: pytest.Item, request: pytest.FixtureRequest | None) -> dict[pytest.Item, bool]:
        """The neighbours that may be in flight with `item`, which is set up, and whether each may start now.

        A batch ends at any other test, whose monkeypatching would reach every attempt in flight, and wherever
        pytest would have to set up or tear down a fixture.
        """
        if (position := self._positions.get(item)) is None:
            return {}
        # An xdist worker may enter in the middle, and can still help with the earlier part.
        later, earlier = self._items[position + 1 :], reversed(self._items[:position])
        return self._extent(later, request) | dict(reversed(self._extent(earlier, None).items()))

    def _extent(
        self, items: Iterable[pytest.Item], request: pytest.FixtureRequest | None
    ) -> dict[pytest.Item, bool]:
        found = {}
        for item in items:
            may_join = item in self._evals and item not in self._reached and is_concurrent(item)
            if not (may_join and self._fixtures.last_until(item)):
                break
            will_run = _will_run(item)
            if will_run and request and item.parent is request.node.parent:
                self._set_up_early(item, request)
            if self._missing(item):
                break
            found[item] = will_run
        return found

    def _missing(self, item: pytest.Item) -> list[str]:
        values = self._fixtures.values_for(item)
        return [name for name in other_fixtures(item) if name not in values]

    def _set_up_early(self, sibling: pytest.Item, request: pytest.FixtureRequest) -> None:
        """Siblings see the same fixtures. If one raises, pytest raises it again for the item that needs it."""
        missing = self._missing(sibling)
        if {*parameters_of(sibling), *parameters_of(request.node)}.isdisjoint(missing):
            with suppress(*_OUTCOMES):
                for name in missing:
                    request.getfixturevalue(name)


def _will_run(item: pytest.Item) -> bool:
    """If in doubt, no: the item then starts when pytest reaches it."""
    for mark in item.iter_markers():
        conditions = [mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args
        if mark.name == "skip" or (mark.name == "skipif" and (not conditions or any(conditions))):
            return False
        if mark.name == "xfail" and not mark.kwargs.get("run", True):
            return False
    return _passes_own_hooks(item)


def _passes_own_hooks(item: pytest.Item) -> bool:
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
        except _OUTCOMES:
            return False
    return True
