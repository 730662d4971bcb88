import os
import socket
import subprocess
import sys

import pytest

from tests.doubles.provider import play, write_answer
from tests.harness import number_in

SERVE = """
import socket, sys
from execnet.script import socketserver
from execnet.gateway_base import get_execmodel
socketserver.execmodel = get_execmodel("main_thread_only")
socketserver.startserver(socket.socket(fileno=int(sys.argv[1])), loop=False)
"""


@pytest.fixture
def gateway(provider, tmp_path):
    """An xdist socket worker whose working directory is its own."""
    home = tmp_path / "remote"
    home.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-c", SERVE, str(listener.fileno())]
        server = subprocess.Popen(command, cwd=home, pass_fds=[listener.fileno()])
        yield f"socket=127.0.0.1:{listener.getsockname()[1]}", home
    server.kill()
    server.wait()


def test_a_socket_worker_needs_no_run_directory(project, provider, gateway):
    spec, home = gateway
    project.suite(6)
    # Random, so that the trajectory crosses the socket in many pieces even when compressed.
    closing = os.urandom(200_000).hex()
    provider.agent = lambda request: play(write_answer(f"owner-{number_in(request)}"), closing)(request)

    result = project.evaluate(
        "-d", "--tx", spec, f"--rsyncdir={project.path}", project.path / "eval_lockers.jsonl"
    )

    result.assert_outcomes(passed=6)
    assert len(provider.started) == 6
    assert [project.saved().trajectory(a).steps[-1].text == closing for a in project.attempts()] == [True] * 6
    assert list(home.rglob("eval_lockers.jsonl"))
    assert not list(home.rglob("attempts.jsonl"))
