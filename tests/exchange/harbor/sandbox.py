"""Stands in for a task's container: the host's /usr, and a folder for everything else.

Harbor's own Python imports this too, so it uses only the standard library.
"""

import shutil
import subprocess
from functools import cache
from pathlib import Path

FOLDERS = ("app", "logs", "solution", "tests", "tmp")


def command(root, script, environment=None):
    """It shares the host's network, so that it can reach a judge on loopback."""
    arguments = ["bwrap", "--unshare-all", "--share-net", "--die-with-parent", "--clearenv"]
    for path in map(Path, ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives")):
        arguments += ["--ro-bind-try", path, path]
    for name in FOLDERS:
        (root / name).mkdir(parents=True, exist_ok=True)
        arguments += ["--bind", root / name, f"/{name}"]
    for name, value in {"PATH": "/usr/bin:/bin", **(environment or {})}.items():
        arguments += ["--setenv", name, value]
    return [*arguments, "--dev", "/dev", "--chdir", "/app", "bash", "-c", script]


def run(root, script, environment=None):
    return subprocess.run(command(root, script, environment), capture_output=True, text=True, timeout=120)


@cache
def available():
    probe = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "/usr/bin/python3", "-c", "pass"]
    return bool(shutil.which("bwrap")) and subprocess.run(probe, capture_output=True).returncode == 0
