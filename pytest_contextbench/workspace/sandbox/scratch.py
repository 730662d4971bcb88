"""A temporary folder that is removed however this process ends."""

from __future__ import annotations

import os
import subprocess
import tempfile
import weakref
from pathlib import Path

# Removes the folder once its stdin gets a line or closes, which happens even after kill -9. Unlike
# shutil.rmtree, rm copes with any depth. It tries twice in case a command was still exiting.
_CLEANUP = 'read -r _; for _ in 1 2; do chmod -R u+rwX "$1"; rm -rf "$1" && exit; sleep 1; done'


class Scratch:
    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="contextbench-")).resolve()
        cleanup = subprocess.Popen(
            ["/bin/sh", "-c", _CLEANUP, "cleanup", self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.defpath},
            start_new_session=True,
        )
        self.close = weakref.finalize(self, cleanup.communicate, b"\n")
