"""Which fixtures an item uses, and which of wider scope are set up at the moment."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import pytest

from pytest_contextbench.plugin.identity import parameters_of

# Plugins that come with our dependencies or run async tests add these. A test that does not name one as an
# argument can do without it.
_DISPENSABLE = ("_session_faker", "anyio_backend", "event_loop_policy")
_NO_PARAMETER = object()


def other_fixtures(item: pytest.Item) -> dict[str, pytest.FixtureDef[Any]]:
    """The item's fixtures, without ours and without plain parameters.

    pytest has no public way to tell before the item is set up. tests/contracts/test_fixture_info.py checks this.
    """
    if not isinstance(item, pytest.Function):
        return {}
    info = item._fixtureinfo  # noqa: SLF001
    return {
        name: fixture
        for name, (*_, fixture) in info.name2fixturedefs.items()
        if fixture.func.__module__ != "pytest_contextbench.plugin.fixtures"
        and not (fixture.func.__name__ == "get_direct_param_fixture_func" and fixture.scope == "function")
        and (name not in _DISPENSABLE or name in info.argnames)
    }


@dataclass(frozen=True)
class _Instance:
    value: object
    node: object
    """The class, module, package or session that it lasts for."""
    parameter: object


class ActiveFixtures:
    def __init__(self) -> None:
        self._instances: dict[pytest.FixtureDef[Any], _Instance] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: Any
    ) -> Generator[None, Any, Any]:
        value = yield
        if not isinstance(request.node, pytest.Item):
            self._instances[fixturedef] = _Instance(
                value, request.node, getattr(request, "param", _NO_PARAMETER)
            )
        return value

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        self._instances.pop(fixturedef, None)

    def are_those_of(self, item: pytest.Item) -> bool:
        """Whether pytest would neither set one up nor tear one down on its way to the item."""
        needed, nodes, parameters = other_fixtures(item), item.listchain(), parameters_of(item)
        for fixture, instance in self._instances.items():
            if fixture.argname in needed and instance.parameter is not parameters.get(
                fixture.argname, _NO_PARAMETER
            ):
                return False
            if instance.node not in nodes and fixture.argname not in _DISPENSABLE:
                return False
        return not self.missing_for(item)

    def missing_for(self, item: pytest.Item) -> list[str]:
        return [name for name, fixture in other_fixtures(item).items() if fixture not in self._instances]

    def values_for(self, item: pytest.Item) -> dict[str, object]:
        return {name: self._instances[fixture].value for name, fixture in other_fixtures(item).items()}
