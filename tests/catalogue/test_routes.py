"""The shipped evals reject plausible mistakes, and accept valid ways that are not the ideal."""

from collections import deque
from importlib import import_module
from pathlib import Path

import pytest

from tests.catalogue.replies import SEED
from tests.doubles.provider import verdict

MODULES = sorted(path.stem for path in Path(__file__).with_name("routes").glob("*.py"))

# Trial N of an eval takes its Nth route. The provider learns from a file which one is running,
# and the fixture that writes it makes them run one at a time.
CONFTEST = """
import pytest

def route_of(item):
    return item.originalname.removeprefix("test_"), int(item.name.rpartition("trial")[2][:-1])

def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if route_of(item)[1] <= {counts}.get(route_of(item)[0], 0)]

@pytest.fixture
def trial_seed():
    return {seed}

@pytest.fixture(autouse=True)
def running(request):
    (request.config.rootpath / "running.txt").write_text("%s %d" % route_of(request.node))
"""


@pytest.mark.parametrize("module", MODULES)
def test_each_route_gets_the_verdict_it_deserves(shipped, provider, module):
    by_eval = import_module(f"tests.catalogue.routes.{module}").ROUTES
    counts = {name: len(routes) for name, routes in by_eval.items()}
    routes = {f"{name} {n}": route for name in by_eval for n, route in enumerate(by_eval[name], 1)}
    left = {name: deque(replies) for name, (_, replies) in routes.items()}
    running = shipped.path / "running.txt"
    shipped.write("conftest.py", CONFTEST.format(counts=counts, seed=SEED))
    provider.agent = lambda request: left[running.read_text()].popleft() if request.tools else "A summary."
    provider.judge = lambda request: verdict(float("You are right" not in request.prompt))

    shipped.evaluate("tests/evals", f"--eval-trials={max(counts.values())}", "--tb=no")

    attempts = {f"{a.case_id.removeprefix('test_')} {a.trial}": a for a in shipped.attempts()}
    assert {name: a.status for name, a in attempts.items()} == {
        name: due for name, (due, _) in routes.items()
    }
    assert {a.reason for a in attempts.values()} == {None, "assertion"}
    assert [name for name, replies in left.items() if replies] == []
    assert all(any(due == "failed" for due, _ in each) for each in by_eval.values())
    # A mistake must fail for itself, not because its route happened to avoid compaction.
    assert [name for name, a in attempts.items() if "compacted(" in a.message] == []
