import asyncio
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from deepagents.backends import LocalShellBackend, StateBackend
from deepagents.backends.protocol import FileDownloadResponse, FileUploadResponse

from pytest_contextbench.errors import UserError
from pytest_contextbench.workspace.sandbox.limits import SandboxError
from pytest_contextbench.workspace.toolsets import Toolset
from tests.workspace.own_sandbox import Box, box
from tests.workspace.sandboxes import corpus, needs_bubblewrap


@pytest.fixture
def toolset_of(monkeypatch):
    def build(factory, tools="shell"):
        monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(make=factory))
        return Toolset(tools, "mine:make")

    return build


async def run(toolset, command):
    async with toolset.workspace(corpus()) as sandbox:
        with toolset.backend.use(sandbox):
            return (await toolset.backend.aexecute(command, timeout=30)).output


@pytest.mark.parametrize(
    ("factory", "said"),
    [
        (StateBackend, "returned StateBackend, not a deepagents sandbox"),
        (lambda: LocalShellBackend(virtual_mode=True), "LocalShellBackend is no sandbox"),
        (lambda: {}["API_KEY"], "raised KeyError: 'API_KEY'"),
    ],
)
def test_a_factory_that_gives_no_sandbox_is_refused(toolset_of, factory, said):
    with pytest.raises(UserError, match=f"--eval-sandbox mine:make.*{said}"):
        toolset_of(factory)


def test_a_sandbox_without_the_shell_toolset_is_refused(toolset_of):
    with pytest.raises(UserError, match="needs --eval-tools shell"):
        toolset_of(box, tools="files")


@needs_bubblewrap
def test_each_attempt_gets_a_new_sandbox_with_the_corpus(toolset_of):
    toolset = toolset_of(box)

    assert toolset.name == "shell:mine:make"
    assert asyncio.run(run(toolset, "touch /app/a; cat /app/files/old/*")) == "locker 1: Cy\n"
    assert asyncio.run(run(toolset, "ls /app")) == "files\n"


@needs_bubblewrap
def test_a_sandbox_is_never_used_twice(toolset_of, tmp_path):
    toolset = toolset_of(lambda: Box(tmp_path))

    with pytest.raises(SandboxError, match="each call must give a new sandbox"):
        asyncio.run(run(toolset, "true"))


@needs_bubblewrap
@pytest.mark.parametrize(
    ("error", "said"), [("quota", "could not be uploaded: quota"), (None, "does not see")]
)
def test_a_corpus_that_did_not_arrive_is_noticed(toolset_of, tmp_path, error, said):
    class Lossy(Box):
        def upload_files(self, files):
            return [FileUploadResponse(path, error) for path, _ in files]

    with pytest.raises(UserError, match=said):
        toolset_of(lambda: Lossy(tmp_path))


@needs_bubblewrap
def test_a_failure_to_close_loses_no_work(toolset_of, caplog):
    @contextmanager
    def leaky():
        with box() as made:
            yield made
        raise ConnectionError

    assert asyncio.run(run(toolset_of(leaky), "echo done")) == "done\n"
    assert "ConnectionError while closing a sandbox" in caplog.text


@needs_bubblewrap
def test_a_sandbox_that_was_still_starting_is_closed_after_a_cancellation(toolset_of):
    may_start, events = threading.Event(), []

    @contextmanager
    def slow():
        may_start.wait(60)
        with box() as made:
            yield made
        events.append("closed")

    async def cancel_early():
        attempt = asyncio.ensure_future(run(toolset, "true"))
        await asyncio.sleep(0.05)
        attempt.cancel()
        await asyncio.sleep(0.05)
        may_start.set()
        await asyncio.wait([attempt])
        return attempt.cancelled(), list(events)

    may_start.set()
    toolset = toolset_of(slow)
    may_start.clear()

    assert asyncio.run(cancel_early()) == (True, ["closed", "closed"])


@needs_bubblewrap
def test_a_failed_download_is_not_taken_for_a_missing_answer(toolset_of, tmp_path_factory):
    class Unreachable(Box):
        def download_files(self, paths):
            return [FileDownloadResponse(path, error="file_not_found") for path in paths]

    toolset = toolset_of(lambda: Unreachable(tmp_path_factory.mktemp("box")))

    async def answer_after(command):
        async with toolset.workspace(corpus()) as sandbox:
            sandbox.execute(command)
            return sandbox.download_files(["/app/answer.txt"])[0].content

    assert asyncio.run(answer_after("mkfifo /app/answer.txt")) is None
    with pytest.raises(SandboxError, match="could not be fetched"):
        asyncio.run(answer_after("echo Ada >/app/answer.txt"))
