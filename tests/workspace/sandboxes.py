"""What the tests of the shell toolset share."""

import shutil
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import pytest

from pytest_contextbench.suites.corpus import Corpus
from pytest_contextbench.workspace.sandbox.bubblewrap import Bubblewrap
from pytest_contextbench.workspace.sandbox.limits import Limits

needs_bubblewrap = pytest.mark.skipif(shutil.which("bwrap") is None, reason="needs bubblewrap")

FILES = {"lockers.txt": b"locker 1: Ada\nlocker 2: Bo\n", "old/lockers.txt": b"locker 1: Cy\n"}


def corpus(files=FILES, root=Path("/nowhere/files")):
    return Corpus(root, files)


def shell_with(**limits):
    return Bubblewrap(Limits(**limits)).open(corpus())


class Sleeper:
    """A command that sleeps under a name of its own, so that a test can look for it among all processes."""

    def __init__(self):
        self._name = f"sleeper-{uuid4().hex}"
        self.command = f"(exec -a {self._name} sleep 300)"

    def count(self):
        found = 0
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                found += path.read_bytes().startswith(self._name.encode())
        return found
