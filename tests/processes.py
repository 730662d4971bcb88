"""Runs pytest or `contextbench` in a real process, forked from one that has the slow imports done.

That saves about two seconds a run, and unlike an in-process run it can be signalled and leaks no state.
"""

# pytester forgets the modules that a test imports, which would start a new fork server for every test.
import multiprocessing.forkserver
import multiprocessing.popen_forkserver
import os
import signal
import sys
import time
from contextlib import suppress

import pytest

_PRELOADED = [
    "pytest",
    "deepagents",
    "langchain_openai",
    "langchain_anthropic",
    "openai.resources",
    "genai_prices.data",
    "faker",
    "xdist.plugin",
    "openai.resources.responses.responses",
    "openai.resources.chat.completions",
    "pytest_contextbench.cli",
    "pytest_contextbench.plugin.activation",
    "pytest_contextbench.plugin.python_evals",
    "pytest_contextbench.runner.evaluate",
    "pytest_contextbench.tasks.corpus.task",
]


def _enter(program, args, folder, environment, out, err, prepare):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = [program, *args]
    # Without its cache, pytest would rewrite the plugin's asserts anew in every process.
    sys.dont_write_bytecode = False
    if prepare:
        prepare()
    if program == "pytest":
        sys.exit(int(pytest.main(args)))
    from pytest_contextbench.cli import main

    main()


class Process:
    def __init__(self, program, args, folder, logs, prepare=None):
        """`prepare` is an importable function to call in the process first."""
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOADED)
        self._out, self._err = logs.with_suffix(".out"), logs.with_suffix(".err")
        arguments = (
            program,
            [str(arg) for arg in args],
            folder,
            dict(os.environ),
            self._out,
            self._err,
            prepare,
        )
        self._process = context.Process(target=_enter, args=arguments)
        self._began = time.monotonic()
        self._process.start()

    def signal(self, number):
        """To the whole process group, as a terminal sends it."""
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)

    def wait(self, timeout=240):
        self._process.join(timeout)
        hung = self._process.exitcode is None
        self.signal(signal.SIGKILL)
        self._process.join()
        out, err = (path.read_text(encoding="utf-8", errors="replace") for path in (self._out, self._err))
        print(out, err)
        assert not hung, f"still running after {timeout} s"
        return pytest.RunResult(
            self._process.exitcode, out.splitlines(), err.splitlines(), time.monotonic() - self._began
        )


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
