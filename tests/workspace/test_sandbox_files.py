"""The file tools and the clean-up, faced with what a shell can make."""

import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_contextbench.workspace.sandbox.limits import SandboxError
from tests.harness import ROOT
from tests.workspace.sandboxes import needs_bubblewrap, shell_with

pytestmark = needs_bubblewrap

DEEP = "python3 -c \"import os\nfor _ in range(1200): os.mkdir('deep'); os.chdir('deep')\""


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


@pytest.fixture
def host(tmp_path):
    (tmp_path / "host").mkdir()
    (tmp_path / "host/key").write_text("the key")
    yield tmp_path / "host"
    assert {path.name: path.read_text() for path in (tmp_path / "host").iterdir()} == {"key": "the key"}


def test_the_file_tools_and_the_shell_see_the_same_files():
    with shell_with() as shell:
        for path in ("/app/a b.py", "/tmp/a", "/large_tool_results/1", "/conversation_history/c.md", "/note"):
            assert shell.write(path, "tool\n").error is None
            assert shell.execute(f"cat '{path}'; echo shell >>'{path}'").output == "tool\n"
            assert shell.read(path).file_data["content"] == "tool\nshell\n"
        shell.execute("mkdir empty")

        assert [e["path"] for e in shell.ls("/app").entries] == ["/app/a b.py", "/app/empty/", "/app/files/"]
        assert (shell.ls("/app/empty").entries, shell.ls("/app/empty").error) == ([], None)
        assert shell.delete("/large_tool_results").error is None
        assert shell.execute("test -e /large_tool_results").exit_code == 1
        assert "Read-only" in shell.write("/usr/bin/awk", "x").error


@pytest.mark.parametrize(
    "making",
    [
        "ln -s {host}/key answer.txt",
        "ln -s {host}/new answer.txt",
        "ln -s answer.txt answer.txt",
        "mkfifo answer.txt",
        "python3 -c \"import socket; socket.socket(socket.AF_UNIX).bind('answer.txt')\"",
        "mkdir answer.txt",
    ],
)
def test_only_a_regular_file_is_opened(host, making):
    with shell_with() as shell:
        assert shell.execute(making.format(host=host)).exit_code == 0

        assert shell.download_files(["/app/answer.txt"])[0].content is None
        assert shell.read("/app/answer.txt").error
        assert shell.write("/app/answer.txt", "x").error
        assert shell.edit("/app/answer.txt", "the", "x").error
        assert shell.grep("key").matches == []
        assert shell.delete("/app/answer.txt").error is None
        assert shell.write("/app/answer.txt", "x").error is None


def test_a_link_to_a_folder_is_not_entered_even_while_a_command_swaps_it(host):
    swap = f"while :; do mkdir d; echo mine >d/key; rm -r d; ln -s {host} d; rm -r d; done 2>/dev/null"
    with shell_with() as shell, ThreadPoolExecutor() as threads:
        shell.execute(f"ln -s {host} still")
        swapping, seen = threads.submit(shell.execute, swap, timeout=2), set()
        while not swapping.done():
            for folder in ("/app/d", "/app/still"):
                seen.add(shell.download_files([f"{folder}/key"])[0].content)
                seen.update(match["text"] for match in shell.grep("the key", folder).matches)
                shell.write(f"{folder}/new", "x")
                shell.delete(f"{folder}/key")

    assert seen <= {None, b"", b"mine\n"}


def test_huge_files_are_named_and_not_loaded():
    with shell_with() as shell:
        shell.execute("truncate -s 200M answer.txt; truncate -s 30M /tmp/{1..20}")

        assert "over 32 MB" in shell.read("/app/answer.txt").error
        assert "over 32 MB" in shell.download_files(["/app/answer.txt"])[0].error
        result = shell.grep("Ada")
        assert len(result.matches) == 1
        assert result.error.startswith("16 file(s) could not be searched, such as /app/answer.txt")


def test_deep_and_crowded_folders_give_partial_results_and_are_cleaned_up(scratch):
    with shell_with(entries=100) as shell:
        assert shell.execute(DEEP).exit_code == 0
        shell.execute("touch /tmp/{1..200}")

        assert shell.glob("*", "/app").truncated
        assert shell.grep("Ada").truncated
        assert len(shell.grep("Ada").matches) == 1
        assert "too large" in shell.ls("/tmp").error
        assert shell.ls("/app").error is None
        assert shell.delete("/app/deep").error

    assert list(scratch.glob("*/app")) == []


def test_odd_names_are_errors_or_plain_text():
    with shell_with() as shell:
        shell.execute(r"touch $'caf\xe9'")

        assert shell.glob("caf*").matches == [{"path": "/app/caf\ufffd", "is_dir": False}]
        for path in ("/app/a\0b", "/app/\ud800", "/app/" + "x" * 300):
            assert shell.write(path, "x").error
            assert shell.read(path).error
            assert shell.ls(path).error


AS_AN_ORDINARY_USER = """
import json, os, sys, tempfile
from pathlib import Path
from tests.workspace.sandboxes import shell_with

if os.getuid() == 0:
    os.setgid(65534), os.setuid(65534)
with tempfile.TemporaryDirectory(dir="/tmp") as tempfile.tempdir:
    with shell_with() as shell:
        shell.execute("mkdir -p locked/in; touch locked/in/a; chmod 0 locked/in locked /app")
        shell.execute("python3 -c 'print(6 * 7)' >answer.txt; chmod 0 /app")
        answer = shell.download_files(["/app/answer.txt"])[0].content
        partial = shell.grep("Ada").truncated
    print(json.dumps([answer and answer.decode(), partial, len(list(Path(tempfile.tempdir).glob("*/app")))]))
"""


def test_an_ordinary_user_gets_the_answer_and_a_clean_up_despite_locked_folders():
    ran = subprocess.run(
        [sys.executable, "-c", AS_AN_ORDINARY_USER], cwd=ROOT, capture_output=True, text=True
    )

    assert ran.stdout == '["42\\n", true, 0]\n', ran.stderr


@pytest.mark.parametrize("spare", [0, 1, 2])
def test_running_out_of_descriptors_is_not_taken_for_a_missing_file(spare):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with shell_with() as shell:
        shell.write("/app/answer.txt", "Ada")
        free = [os.open(os.devnull, os.O_RDONLY) for _ in range(spare + 1)]
        for descriptor in free:
            os.close(descriptor)
        resource.setrlimit(resource.RLIMIT_NOFILE, (free[-1], limits[1]))
        try:
            with pytest.raises(SandboxError, match="Too many open files"):
                shell.download_files(["/app/answer.txt"]) if spare < 2 else shell.grep("Ada")
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)


ON_A_SMALL_DISK = """
import pytest, tempfile
from pathlib import Path
from pytest_contextbench.workspace.sandbox.limits import SandboxError
from tests.workspace.sandboxes import shell_with

with shell_with() as shell:
    assert "No space left" in shell.execute("echo Ada >/dev/full").output
    with pytest.raises(OSError):
        Path(tempfile.gettempdir(), "another program's").write_bytes(bytes(2**23))
    with pytest.raises(SandboxError, match="No space left.*TMPDIR"):
        shell.write("/app/answer.txt", "Ada")
    with pytest.raises(SandboxError, match="No space left"):
        shell.execute("echo Ada >answer.txt")
"""


def test_a_full_disk_on_the_host_is_not_the_failure_reason(tmp_path):
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(2**22), "--tmpfs", tmp_path]
    python = ["--setenv", "TMPDIR", tmp_path, sys.executable, "-c", ON_A_SMALL_DISK]

    ran = subprocess.run([*small, *python], cwd=ROOT, capture_output=True, text=True)

    if "Unknown option --size" in ran.stderr:
        pytest.skip("needs bubblewrap 0.7")
    assert ran.returncode == 0, ran.stderr
