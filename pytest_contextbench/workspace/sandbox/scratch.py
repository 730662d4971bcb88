"""A temporary folder that goes away however this process ends."""

from __future__ import annotations

import os
import subprocess
import tempfile
import weakref
from pathlib import Path

# It waits for a line or for the end of its input, which even kill -9 brings about. Unlike shutil.rmtree,
# these tools cope with any depth. The second round is for a command that was still dying during the first.
_JANITOR = 'read -r _; for _ in 1 2; do chmod -R u+rwX "$1"; rm -rf "$1" && exit; sleep 1; done'


class Scratch:
    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="contextbench-")).resolve()
        janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "janitor", self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.defpath},
            start_new_session=True,
        )
        self.close = weakref.finalize(self, janitor.communicate, b"\n")
