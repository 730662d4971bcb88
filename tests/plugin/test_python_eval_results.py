"""Every pytest item is its own attempt, and its record says what happened in it."""

import pytest

from tests.doubles.provider import play

PARAMETERS = """
import pytest

@pytest.mark.parametrize("n", [1, -1])
def test_sign(run_agent, n):
    run_agent("hi")
    assert n > 0

@pytest.mark.parametrize("b", ["y-z", "z"])
@pytest.mark.parametrize("a", ["x", "x-y"])
def test_same_id(run_agent, a, b):
    run_agent("hi")
    assert (a, b) != ("x-y", "z")
"""


def test_parameters_that_look_alike_are_separate_attempts(project):
    project.write("test_parameters.py", PARAMETERS)

    project.evaluate("--eval-trials=2", model="idle").assert_outcomes(passed=8, failed=4)

    failed = [(a.case_id, a.trial) for a in project.attempts() if a.status == "failed"]
    assert failed == [
        (name, trial) for name in ("test_same_id[x-y-z]#2", "test_sign[-1]") for trial in (1, 2)
    ]
    assert len(project.attempts()) == 12


ASSERTIONS = """
import asyncio
import pytest

def test_wrong_in_a_subtest(run_agent, subtests):
    run = run_agent("hi")
    for word in ("Done", "blue", "."):
        with subtests.test(word):
            assert word in run.answer

def test_right_with_a_skipped_subtest(run_agent, subtests):
    with subtests.test("skipped"):
        pytest.skip("not today")
    run_agent("hi")

def test_wrong_in_a_task_group(run_agent):
    async def check(answer): assert answer == "blue"
    async def main():
        async with asyncio.TaskGroup() as group:
            group.create_task(check(run_agent("hi").answer))
    asyncio.run(main())

@pytest.fixture
def answers():
    yield (given := [])
    assert given == ["blue"]

def test_wrong_in_a_teardown(run_agent, answers): answers.append(run_agent("hi").answer)

@pytest.fixture
def untidy():
    yield
    raise OSError("cannot clean up")

def test_right_with_a_broken_teardown(run_agent, untidy): run_agent("hi")
def test_wrong_in_a_finalizer(run_agent, request):
    run_agent("hi")
    request.addfinalizer(lambda: pytest.fail("no"))
def test_wrong_softly(run_agent): run_agent("hi")
"""
# As pytest-check does it.
SOFT_ASSERTIONS = """
import pytest

@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if "softly" in item.name and call.when == "call":
        report.outcome, report.longrepr = "failed", "FAILURE: check"
        call.excinfo = pytest.CallInfo.from_call(lambda: pytest.fail("check"), "call").excinfo
    return report
"""


def test_a_wrong_answer_is_a_failure_however_it_is_asserted(project):
    project.write("test_assertions.py", ASSERTIONS)
    project.write("conftest.py", SOFT_ASSERTIONS)

    project.evaluate(model="idle")
    forgiven = project.evaluate("-k", "not broken", "--eval-min-correctness=0.1", model="idle", run="bar")

    due = {"wrong": ("failed", "assertion", 1), "right": ("passed", None, 1)}
    attempts = project.attempts()
    assert [(a.status, a.reason, a.steps) for a in attempts] == [
        due[a.case_id.split("_")[1]] for a in attempts
    ]
    assert (len(attempts), forgiven.ret) == (7, pytest.ExitCode.OK)


@pytest.mark.parametrize("mark", ["", "@pytest.mark.eval_concurrent"])
def test_pytest_timeout_gives_an_error_and_not_a_wrong_answer(project, provider, mark):
    project.write(
        "test_slow.py",
        f"import pytest, time\n{mark}\ndef test_a_stall(run_agent): run_agent('stall')\n"
        f"{mark}\ndef test_b_sleep(run_agent): run_agent('hi'); time.sleep(60)",
    )
    provider.agent = lambda request: "Done." if request.prompt == "hi" or provider.closing.wait() else ""

    result = project.evaluate("--timeout=1")

    result.assert_outcomes(errors=2)
    assert [(a.status, a.reason, a.steps) for a in project.attempts()] == [
        ("error", "provider", 0),
        ("error", "setup", 1),
    ]
    assert "pytest-timeout" in project.attempts()[0].message


def test_a_kill_during_teardown_does_not_lose_the_attempt(project):
    project.write(
        "test_one.py",
        "import os, pytest\n@pytest.fixture\ndef fatal():\n    yield\n    os._exit(1)\n"
        "def test_one(run_agent, fatal): run_agent('a')",
    )

    project.evaluate(model="idle")

    assert [(attempt.status, attempt.steps) for attempt in project.attempts()] == [("passed", 1)]


def test_a_resume_is_refused_once_the_data_behind_a_parameter_has_changed(project):
    project.write(
        "test_rows.py",
        "import json, pytest\n@pytest.mark.parametrize('row', json.load(open('rows.json')))\n"
        "def test_row(run_agent, row): run_agent(row['question'])",
    )
    project.write("rows.json", '[{"question": "a"}, {"question": "b"}]')
    project.evaluate("-k", "row0", model="idle")
    project.evaluate("-k", "row1", "--eval-resume", model="idle").assert_outcomes(passed=1, deselected=1)

    project.write("rows.json", '[{"question": "edited"}, {"question": "b"}]')
    refused = project.evaluate("--eval-resume", model="idle")

    refused.stderr.fnmatch_lines(["*depends on the parameters of test_row?row0?, which changed"])


@pytest.mark.parametrize("changed", ["conftest.py", "evals/conftest.py", "wording.py"])
def test_a_resume_is_refused_once_a_fixture_or_its_helper_has_changed(project, provider, changed):
    project.write("wording.py", "EXPECTED = 'Done.'")
    project.write(
        "conftest.py",
        "import pytest\n@pytest.fixture\ndef expected(): from wording import EXPECTED; return EXPECTED",
    )
    project.write(
        "evals/test_one.py", "def test_one(run_agent, expected): assert run_agent('a').answer == expected"
    )
    provider.agent = play()
    project.evaluate().assert_outcomes(passed=1)
    project.write("other/conftest.py", "# It does not apply to the eval.")
    project.evaluate("--eval-resume").assert_outcomes(passed=1)

    with (project.path / changed).open("a") as file:
        file.write("\nEXPECTED = 'Something else.'")
    refused = project.evaluate("--eval-resume")

    refused.stderr.fnmatch_lines([f"*test_one depends on *{changed.split('/')[-1]}, which changed"])
    assert len(provider.started) == 1


def test_a_fixture_that_let_no_eval_finish_may_be_mended_before_a_resume(project):
    project.write("test_one.py", "def test_one(run_agent, database): run_agent('a')")
    fixture = "import pytest\n@pytest.fixture\ndef database(): {}"
    project.write("conftest.py", fixture.format("raise OSError"))
    project.evaluate(model="idle").assert_outcomes(errors=1)

    project.write("conftest.py", fixture.format("return 'mended'"))

    project.evaluate("--eval-resume", model="idle").assert_outcomes(passed=1)
