import os
import pty
import subprocess
import sys
from contextlib import suppress

from pytest_contextbench.plugin.progress import status_line
from pytest_contextbench.runner.coordinator import Progress
from tests.harness import MODEL


def test_time_left_goes_by_this_sessions_pace_and_an_unknown_spend_is_not_zero():
    counts = {"planned": 100, "done": 60, "done_earlier": 50, "in_flight": 8, "scored": 58, "passed": 40}

    priced, unpriced = (
        Progress(**counts, spent_usd=12.5, unpriced_calls=0),
        Progress(**counts, spent_usd=0, unpriced_calls=3),
    )

    assert status_line(priced, 30) == "60/100 done, 8 running, 40/58 correct, spend $12.50, 0:02:00 left"
    assert "spend unknown" in status_line(unpriced, 30)


def test_a_terminal_shows_progress_while_attempts_run(project, provider, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    project.suite(2)
    provider.delay = 0.3
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "pytest", f"--model={MODEL}", "--eval-concurrency=1"]

    with subprocess.Popen(command, cwd=project.path, stdout=terminal, stdin=subprocess.DEVNULL):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux's way to say that the other end has closed.
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)

    assert b"1/2 done, 1 running, 1/1 correct, spend $0.00" in shown
