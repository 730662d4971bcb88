"""Python evals that are marked `eval_concurrent`."""

import signal
import threading
from collections import Counter
from xml.etree import ElementTree

import pytest

from tests.doubles.provider import play, verdict
from tests.harness import MODEL
from tests.processes import wait_until

MARKED = """
import asyncio, logging, os, sys, time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

pytestmark = pytest.mark.eval_concurrent
"""


def echo_together(provider, count):
    """Echo each prompt, or answer a case, but only once `count` conversations are waiting."""
    together, answer = threading.Barrier(count), provider.agent

    def agent(request):
        if request.step == 0:
            together.wait(timeout=30)
        return answer(request) if "locker" in request.prompt else request.prompt

    provider.agent = agent


EVERY_SHAPE = """
@pytest.fixture(scope="module")
def greeting():
    print("set up once")
    return "hello"

@pytest.mark.parametrize("n", [1, -1])
def test_sync(run_agent, greeting, n):
    assert run_agent(f"sync {n}").answer == f"sync {n}"

async def test_async(run_agent, judge):
    assert await judge((await run_agent("async")).answer, "It says async.")

@pytest.mark.anyio
async def test_own_call(model):
    assert (await model.ainvoke("own")).text == "own"

def test_wide_fixture(run_agent, greeting):
    assert run_agent(greeting).answer == "hello"

class TestGroup:
    def test_method(self, run_agent):
        assert run_agent("method").answer == "method"
"""


def test_sync_async_and_parametrized_evals_with_a_module_fixture_run_at_once(project, provider):
    project.write("test_shapes.py", MARKED + EVERY_SHAPE)
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef anyio_backend(): return 'asyncio'")
    echo_together(provider, 6)
    provider.judge = lambda request: verdict(1.0)

    result = project.evaluate("-rP")

    result.assert_outcomes(passed=6)
    assert result.stdout.str().count("set up once") == 1
    assert all((a.steps, a.answer) == (1, a.question) for a in project.attempts())


def test_they_run_beside_cases_and_never_beyond_the_concurrency(project, provider):
    project.suite(2)
    project.write(
        "test_many.py",
        MARKED + "@pytest.mark.parametrize('n', range(6))\ndef test_n(run_agent, n): run_agent(str(n))",
    )
    echo_together(provider, 4)

    # With faker's plugin, whose autouse fixture every user has.
    project.evaluate("--eval-concurrency=4", "-p", "faker").assert_outcomes(passed=8)

    assert provider.most_at_once == 4


OWN_THINGS = """
@pytest.mark.parametrize("name", ["ash", "elm", "oak", "yew"])
def test_tree(run_agent, model, name):
    print("before", name)
    run = run_agent(name)
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: print("thread", model.invoke(f"again {name}").text)).result()
    print("after", name, file=sys.stderr)
    logging.warning("logged %s", name)
    assert run.answer not in ("elm", "yew"), f"wrong {name}"
"""


@pytest.mark.parametrize("workers", ["0", "2"])
def test_each_failure_output_and_model_call_stays_with_its_own_eval(project, provider, workers):
    project.write("test_trees.py", MARKED + OWN_THINGS)
    echo_together(provider, 4)

    result = project.evaluate("-n", workers, "--junitxml=junit.xml", "-o", "junit_logging=all")

    result.assert_outcomes(passed=2, failed=2)
    names = ["ash", "elm", "oak", "yew"]
    for case in ElementTree.parse(project.path / "junit.xml").iter("testcase"):
        name, text = case.get("name")[-4:-1], "".join(case.itertext())
        assert [each for each in names if f"before {each}" in text or f"logged {each}" in text] == [name]
        assert all(f"{word} {name}" in text for word in ("before", "thread again", "after", "logged"))
        assert (f"wrong {name}" in text) == ("assert run.answer not in" in text) == (name in ("elm", "yew"))
    for name, attempt in zip(names, project.attempts(), strict=True):
        prompts = [turn.prompt for turn in project.saved().trajectory(attempt).turns]
        assert (prompts, attempt.answer) == ([name, f"again {name}"], name)
    assert set(Counter(provider.started).values()) == {1}


UNSAFE = """
@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"

@pytest.fixture(scope="module")
async def session():
    yield

def ask(run_agent, expected=None):
    run_agent("hi")
    assert os.environ.get("PATCHED") == expected

def test_first(run_agent): ask(run_agent)
def test_fixture(run_agent, monkeypatch): monkeypatch.setenv("PATCHED", "a"); ask(run_agent, "a")
def test_second(run_agent): ask(run_agent)
def test_in_body(run_agent):
    with mock.patch.dict(os.environ, PATCHED="b"): ask(run_agent, "b")
@mock.patch.dict(os.environ, PATCHED="c")
def test_dict(run_agent): ask(run_agent, "c")
@mock.patch("os.getlogin")
def test_decorated(getlogin, run_agent): ask(run_agent)
@pytest.mark.anyio
async def test_loop(run_agent, session): ask(run_agent)
"""


def test_one_that_cannot_run_safely_runs_alone_and_a_line_says_why(project, provider):
    project.write("test_unsafe.py", MARKED + UNSAFE)
    provider.agent, provider.delay = play(), 0.1

    result = project.evaluate()

    result.assert_outcomes(passed=7)
    assert provider.most_at_once == 1
    result.stdout.fnmatch_lines(
        [
            "test_fixture is marked eval_concurrent but ran alone: *function-scoped fixture `monkeypatch`",
            "test_in_body (and 2 more) is marked * `patch`, which is shared by the whole process",
            "test_loop is marked * async fixture `session`*",
        ]
    )


def test_unmarked_evals_keep_their_order_and_have_the_process_to_themselves(project, provider):
    marked = "@pytest.mark.eval_concurrent\n@pytest.mark.parametrize('n', [1, 2])\n"
    tests = [
        f"{marked}def test_a(run_agent, n): run_agent('a')",
        "def test_b(run_agent): run_agent('b')",
        "def test_c(run_agent): run_agent('c')",
        f"{marked}def test_d(run_agent, n): run_agent('d')",
    ]
    project.write("test_order.py", "\n".join(["import pytest", *tests]))
    events = []

    def agent(request):
        events.append(request.prompt)
        provider.closing.wait(0.2)
        events.append(request.prompt.upper())
        return "Done."

    provider.agent = agent

    project.evaluate().assert_outcomes(passed=6)

    assert "".join(events) == "aaAAbBcCddDD"


def scoped(value):
    return f"""
@pytest.fixture(scope="module", params=["x", "y"], autouse=True)
def patched(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATCHED", "{value}" + request.param)
        yield request.param

@pytest.mark.parametrize("n", range(3))
def test_sees_its_own(run_agent, patched, n):
    run_agent("hi")
    assert os.environ["PATCHED"] == "{value}" + patched
"""


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_fixture_lasts_while_its_evals_run_and_reaches_no_other_module(project, provider, workers):
    project.write("test_a.py", MARKED + scoped("a"))
    project.write(
        "test_b.py", MARKED + "def test_b(run_agent): run_agent('hi'); assert 'PATCHED' not in os.environ"
    )
    project.write("test_c.py", MARKED + scoped("c"))
    provider.agent, provider.delay = play(), 0.2

    project.evaluate("-n", workers).assert_outcomes(passed=13)

    assert (len(provider.started), provider.most_at_once >= 3) == (13, True)


INDIRECT = """
@pytest.fixture(scope="module")
def city(request): return getattr(request, "param", "Oslo")

@pytest.mark.parametrize("city", ["Paris"], indirect=True)
def test_a(run_agent, city): run_agent(city)
@pytest.mark.parametrize("city", ["Rome"], indirect=True)
def test_b(run_agent, city): run_agent(city)
def test_c(run_agent, city): run_agent(city)
@pytest.mark.parametrize(("city", "n"), [("Bern", 1), ("Riga", 2)], indirect=["city"])
def test_d(run_agent, city, n): run_agent(city)
"""


def test_an_eval_gets_a_shared_fixture_only_with_its_own_parameter(project):
    project.write("test_cities.py", MARKED + INDIRECT)

    result = project.evaluate(model="idle")

    assert [attempt.question for attempt in project.attempts()] == ["Paris", "Rome", "Oslo", "Bern", "Riga"]
    result.stdout.fnmatch_lines(["test_d is marked * its parameters give the fixture `city` function scope"])


EXPECTED = """
@pytest.mark.xfail(raises=AssertionError)
def test_a_marked(run_agent): assert not run_agent("first")
def test_b_imperative(run_agent): run_agent("first"); pytest.xfail("known")
@pytest.mark.parametrize("n", range(4))
def test_c(run_agent, n): run_agent("later")
"""


def test_an_expected_failure_does_not_slow_dash_x_and_is_still_expected_on_resume(project, provider):
    project.write("test_known.py", MARKED + EXPECTED)
    together = threading.Barrier(2)
    provider.agent = lambda request: str(request.prompt == "later" and together.wait(timeout=30))

    project.evaluate("-x", "--eval-concurrency=2").assert_outcomes(passed=4, xfailed=2)
    project.evaluate("--eval-resume").assert_outcomes(passed=4, xfailed=2)


SKIPS = """
@pytest.fixture(scope="module")
def broken(): raise OSError("no database")

def test_runs(run_agent): run_agent("runs")
@pytest.mark.skip
def test_marked(run_agent): run_agent("never")
def test_deselected(run_agent): run_agent("never")
def test_in_body(run_agent): pytest.skip("not today")
def test_no_judge(run_agent, judge): run_agent("never")
@pytest.mark.xfail(raises=AssertionError)
def test_known(run_agent): assert not run_agent("known")
def test_broken(run_agent, broken): run_agent("never")
"""


def test_nothing_is_paid_for_that_pytest_would_not_run(project, provider):
    project.write("test_skips.py", MARKED + SKIPS)
    provider.agent = play()

    result = project.evaluate("-k", "not deselected", "--eval-judge=rules")

    result.assert_outcomes(passed=1, skipped=3, xfailed=1, errors=1, deselected=1)
    assert sorted(provider.started) == ["known", "runs"]
    assert Counter(a.status for a in project.attempts()) == {
        "passed": 1,
        "failed": 1,
        "skipped": 3,
        "error": 1,
    }


TWO_TURNS = """
@pytest.mark.parametrize("n", range({count}))
def test_n(run_agent, n):
    run_agent(f"first {{n}}")
    assert run_agent(f"second {{n}}").answer == "Done."
"""


def test_dash_x_starts_nothing_after_a_failure(project, provider):
    project.write("test_many.py", MARKED + TWO_TURNS.format(count=40))
    provider.agent = play("No.")

    result = project.evaluate("-x", "--eval-concurrency=2")

    result.assert_outcomes(failed=1)
    assert len(provider.started) <= 6


def test_after_ctrl_c_a_resume_runs_only_what_was_cut_off(project, provider):
    project.write("test_many.py", MARKED + TWO_TURNS.format(count=4))
    provider.agent = lambda request: "Done." if request.prompt != "first 0" or provider.closing.wait() else ""
    process = project.start("pytest", f"--model={MODEL}", "--eval-run=run")
    wait_until(lambda: len(provider.started) == 7 and len(project.attempts()) == 3)

    process.signal(signal.SIGINT)

    assert process.wait().ret == pytest.ExitCode.INTERRUPTED
    assert len(provider.started) == 7
    provider.agent = play()
    project.evaluate("--eval-resume").assert_outcomes(passed=4)
    assert provider.started[7:] == ["first 0", "second 0"]


def test_what_the_budget_cuts_off_has_no_verdict(project, provider):
    project.write("test_many.py", MARKED + TWO_TURNS.format(count=6))

    result = project.evaluate(
        f"--eval-price={MODEL}=1000,0,1000", "--eval-budget=0.5", "--eval-concurrency=3"
    )

    assert (result.ret, project.attempts(), len(provider.started)) == (pytest.ExitCode.INTERRUPTED, [], 1)
