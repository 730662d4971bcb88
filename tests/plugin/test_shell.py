import shutil
import signal

import pytest

from tests.doubles.provider import play, tool
from tests.harness import MODEL, number_in
from tests.processes import wait_until
from tests.workspace import own_sandbox
from tests.workspace.sandboxes import Sleeper, needs_bubblewrap


def solving(request):
    search = f"awk '/^locker {number_in(request)}:/ {{print $3}}' /app/files/lockers.txt >/app/answer.txt"
    return play(tool("execute", command=search), tool("read_file", file_path="/app/answer.txt"))(request)


def outcomes(project):
    return [(attempt.status, attempt.reason) for attempt in project.attempts()]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    return lambda: list((tmp_path / "scratch").glob("contextbench-*"))


@needs_bubblewrap
def test_an_agent_works_through_the_shell_and_the_run_records_it(project, provider, scratch):
    key = project.suite(4)
    agents = {
        2: play(tool("execute", command=f"ln -s {key} answer.txt")),
        3: play(tool("execute", command="seq 30000"), tool("execute", command="wc -l /large_tool_results/*")),
    }
    provider.agent = lambda request: agents.get(number_in(request), solving)(request)

    project.evaluate("--eval-tools=shell").assert_outcomes(passed=2, failed=2)

    assert outcomes(project) == [("passed", None)] * 2 + [("failed", "no_answer")] * 2
    results = {number_in(request): request.results for request in provider.agent_requests}
    assert "owner-1" in results[1][1]
    assert results[3][1].startswith("3000")
    assert all("execute" in request.tools for request in provider.agent_requests)
    assert project.saved().manifest.models[MODEL].toolset == "shell"
    wait_until(lambda: not scratch(), timeout=30)

    resumed = project.evaluate("--eval-resume")
    assert resumed.ret == pytest.ExitCode.USAGE_ERROR
    resumed.stderr.fnmatch_lines(["*toolset*"])


def test_without_bubblewrap_no_model_is_called(project, provider, monkeypatch):
    project.suite()
    monkeypatch.setenv("PATH", str(project.path))

    result = project.evaluate("--eval-tools=shell")

    assert (result.ret, provider.requests) == (pytest.ExitCode.USAGE_ERROR, [])
    result.stderr.fnmatch_lines(["*needs bubblewrap*apt install bubblewrap*--eval-sandbox*"])


@needs_bubblewrap
def test_a_sandbox_that_stops_starting_is_an_error(project, provider, monkeypatch):
    project.suite(1)
    bwrap = project.write("bin/bwrap", f'#!/bin/sh\nexec {shutil.which("bwrap")} "$@"\n')
    bwrap.chmod(0o755)
    monkeypatch.setenv("PATH", str(bwrap.parent), prepend=":")

    def breaking(request):
        bwrap.write_text("#!/bin/sh\necho 'bwrap: out of namespaces'; exit 1\n")
        return solving(request)

    provider.agent = breaking

    project.evaluate("--eval-tools=shell")

    (attempt,) = project.attempts()
    assert (attempt.status, attempt.steps) == ("error", 1)
    assert "the sandbox did not start: bwrap: out of namespaces" in attempt.message


@needs_bubblewrap
@pytest.mark.parametrize("ending", ["time limit", signal.SIGINT, signal.SIGKILL], ids=str)
def test_nothing_is_left_however_an_attempt_ends(project, provider, scratch, ending):
    project.suite(1)
    sleeper = Sleeper()
    provider.agent = play(tool("execute", command=sleeper.command, timeout=300))
    limit = 4 if ending == "time limit" else 300
    process = project.start(
        "pytest", f"--model={MODEL}", "--eval-run=run", "--eval-tools=shell", f"--eval-timeout={limit}"
    )
    if ending != "time limit":
        wait_until(sleeper.count)
        assert scratch()
        process.signal(ending)
    process.wait(timeout=60)

    wait_until(lambda: not sleeper.count() and not scratch(), timeout=30)
    assert outcomes(project) == ([("failed", "time_limit")] if ending == "time limit" else [])


@needs_bubblewrap
def test_the_users_own_sandbox_is_used_and_its_outage_is_an_error(project, provider):
    project.suite(3)
    shutil.copy(own_sandbox.__file__, project.path / "boxes.py")
    project.write(
        "mine.py",
        "from boxes import box\nworks = iter([True, True, False, True])\n"
        "def make():\n    if not next(works):\n"
        "        raise ConnectionError('no capacity')\n    return box()\n",
    )
    provider.agent = solving

    project.evaluate("--eval-tools=shell", "--eval-sandbox=mine:make", "--eval-concurrency=1")

    assert [status for status, _ in outcomes(project)] == ["passed", "error", "passed"]
    assert "ConnectionError: no capacity" in project.attempts()[1].message
    assert len(provider.started) == 2
    assert project.saved().manifest.models[MODEL].toolset == "shell:mine:make"
