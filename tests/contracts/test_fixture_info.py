"""What plugin/fixture_scopes.py relies on in pytest."""

import pytest

from pytest_contextbench.plugin.fixture_scopes import other_fixtures


@pytest.fixture(scope="module")
def indirect():
    pass


@pytest.fixture
def shadowed():
    pass


@pytest.fixture(autouse=True)
def _implicit(indirect):
    pass


@pytest.mark.parametrize("shadowed", [1])
def test_an_items_fixtures_are_known_without_its_plain_parameters(request, shadowed):
    scopes = {name: fixture.scope for name, fixture in other_fixtures(request.node).items()}

    assert scopes == {"indirect": "module", "_implicit": "function"}
