"""Factories such as a user would write for --eval-sandbox, on deepagents' real BaseSandbox."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox

from pytest_contextbench.workspace.sandbox.mounts import ENVIRONMENT, host_mounts


class Box(BaseSandbox):
    """Stands in for a container. Like some real backends, it takes no time-out."""

    id = "box"

    def __init__(self, folder):
        self._folder = Path(folder)

    def execute(self, command):
        mounts = [*host_mounts([], mount_python=False), "--dev", "/dev", "--bind", self._folder, "/app"]
        ran = subprocess.run(
            [shutil.which("bwrap"), "--unshare-all", *mounts, "sh", "-c", command],
            env=ENVIRONMENT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return ExecuteResponse(ran.stdout, ran.returncode)

    def upload_files(self, files):
        for path, content in files:
            self._local(path).write_bytes(content)
        return [FileUploadResponse(path) for path, _ in files]

    def download_files(self, paths):
        return [
            FileDownloadResponse(path, self._local(path).read_bytes())
            if self._local(path).exists()
            else FileDownloadResponse(path, error="file_not_found")
            for path in paths
        ]

    def _local(self, path):
        return self._folder / Path(path).relative_to("/app")


@contextmanager
def box():
    with TemporaryDirectory() as folder:
        yield Box(folder)
