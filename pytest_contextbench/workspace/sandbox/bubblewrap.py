"""The built-in sandbox: a folder for each attempt, and new namespaces for each command."""

from __future__ import annotations

import asyncio
import shutil
import subprocess
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from deepagents.backends.protocol import ExecuteResponse, SandboxBackendProtocol

from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.case import CORPUS_DIR
from pytest_contextbench.suites.corpus import Corpus
from pytest_contextbench.workspace.files import Workspace
from pytest_contextbench.workspace.sandbox.command import Command
from pytest_contextbench.workspace.sandbox.disk import DiskStore
from pytest_contextbench.workspace.sandbox.limits import Limits, SandboxError
from pytest_contextbench.workspace.sandbox.scratch import Scratch
from pytest_contextbench.workspace.sandbox.view import RESERVED, View

_ISOLATION = "--unshare-all --die-with-parent --new-session --as-pid-1 --cap-drop ALL --hostname sandbox"
_PARALLEL_COMMANDS = 16
_OR_YOUR_OWN = "Or name a sandbox of your own with --eval-sandbox MODULE:FACTORY."
_MISSING = (
    "--eval-tools shell needs bubblewrap, and there is no bwrap on PATH. On Linux, install it with "
    f"`apt install bubblewrap`, `dnf install bubblewrap` or from conda-forge. {_OR_YOUR_OWN}"
)
_NOT_PERMITTED = (
    "bubblewrap needs bash, and the right to make user namespaces. Ubuntu 24.04 and later grant that with "
    "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, and Docker with `--privileged`. "
    f"{_OR_YOUR_OWN}"
)
_TOOLS = "awk cat cut grep head sed sort tail tr uniq wc"
_LIST_MISSING = (
    "python3 -c 'import csv, json' >/dev/null 2>&1 || echo python3; "
    f"for tool in {_TOOLS}; do command -v $tool >/dev/null || echo $tool; done"
)


class Bubblewrap:
    def __init__(self, limits: Limits) -> None:
        """Raises UserError unless a command really runs here."""
        if (program := shutil.which("bwrap")) is None:
            raise UserError(_MISSING)
        self._limits = limits
        self._copies: dict[Corpus, Scratch] = {}
        self._copying = threading.Lock()
        try:
            self._bwrap = _isolating(Path(program).absolute())
            for lends_python in (False, True):
                self._view = View(lends_python)
                with self._shell({}, [], self._view.arguments([])) as shell:
                    missing = shell.execute(_LIST_MISSING).output.split()
                if "python3" not in missing:
                    break
        except (SandboxError, OSError) as error:
            raise UserError(f"--eval-tools shell cannot be used: {error}\n{_NOT_PERMITTED}") from None
        if missing:
            raise UserError(
                f"--eval-tools shell: the sandbox lacks {', '.join(missing)}. It sees only the programs in "
                "/usr/bin and /usr/local/bin, so install what it lacks with the system's package manager."
            )

    @contextmanager
    def open(self, corpus: Corpus) -> Iterator[SandboxBackendProtocol]:
        # A suite's key usually lies beside its corpus.
        view = self._view.arguments([corpus.root, corpus.root.parent])
        mount = ["--ro-bind", str(self._copy_of(corpus)), CORPUS_DIR]
        with self._shell(corpus.files, mount, view) as shell:
            yield shell

    @contextmanager
    def _shell(self, corpus: Mapping[str, bytes], mount: list[str], view: list[str]) -> Iterator[Shell]:
        with (
            closing(Scratch()) as scratch,
            closing(Shell(scratch.path, corpus, self._limits, [*self._bwrap, *view], mount)) as shell,
        ):
            yield shell

    def _copy_of(self, corpus: Corpus) -> Path:
        """One for all attempts. The user's folder may have changed, or hold more than the corpus."""
        with self._copying:
            if corpus not in self._copies:
                copy = Scratch()
                for name, content in corpus.files.items():
                    (copy.path / name).parent.mkdir(parents=True, exist_ok=True)
                    (copy.path / name).write_bytes(content)
                self._copies[corpus] = copy
            return self._copies[corpus].path


class Shell(Workspace, SandboxBackendProtocol):
    """The file tools of the `files` toolset, and `execute`, over the same files."""

    def __init__(
        self, root: Path, corpus: Mapping[str, bytes], limits: Limits, bwrap: list[str], mount: list[str]
    ) -> None:
        """`bwrap` sets up all but the attempt's files, and `mount` then adds the corpus."""
        self._store = DiskStore(root, limits, reserved=RESERVED)
        super().__init__(self._store, corpus)
        self._root = root
        self._limits = limits
        self._bwrap = bwrap
        self._mount = mount
        self._closed = threading.Event()
        # Its own threads, so that no command waits for another attempt's.
        self._threads = ThreadPoolExecutor(_PARALLEL_COMMANDS, "contextbench-shell")
        (root / CORPUS_DIR.lstrip("/")).mkdir(parents=True)
        (root / "tmp").mkdir()

    @property
    def id(self) -> str:
        return self._root.name

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return self._threads.submit(self._run, command, timeout, threading.Event()).result()

    async def aexecute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        abandoned = threading.Event()
        try:
            return await asyncio.wrap_future(self._threads.submit(self._run, command, timeout, abandoned))
        finally:
            abandoned.set()

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(cancel_futures=True)

    def _run(self, text: str, timeout: int | None, abandoned: threading.Event) -> ExecuteResponse:
        if "\0" in text:
            return ExecuteResponse("A command cannot contain a NUL character.", 2)
        command = Command(
            self._limits,
            is_full=self._store.is_full,
            cancelled=lambda: abandoned.is_set() or self._closed.is_set(),
        )
        try:
            self._restore_folders()
            response = command.run(self._arguments(), text, timeout or self._limits.seconds)
            self._store.check_room(response.output)
            self._restore_folders()
        except OSError as error:
            raise SandboxError(f"the sandbox did not work: {error}") from error
        return response

    def _restore_folders(self) -> None:
        """Deleting or locking these must neither look like a sandbox fault nor hide the answer."""
        with self._changing:
            for folder in (self._root / "app", self._root / "tmp"):
                if not folder.is_dir():
                    folder.unlink(missing_ok=True)
                    folder.mkdir()
                folder.chmod(0o755)

    def _arguments(self) -> list[str]:
        arguments = [*self._bwrap, "--proc", "/proc", "--dev", "/dev"]
        # / is read-only, so only the file tools make names in it, and none of these is a link.
        for entry in self._root.iterdir():
            arguments += ["--bind-try", str(entry), f"/{entry.name}"]
        arguments += ["--bind", str(self._root / "tmp"), "/dev/shm", *self._mount]
        return [*arguments, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/app"]


def _isolating(program: Path) -> list[str]:
    usage = subprocess.run([program, "--help"], capture_output=True, check=False).stdout
    # Since bubblewrap 0.8. In a namespace of its own, a command could mount memory past its limit.
    nesting = ["--unshare-user", "--disable-userns"] if b"--disable-userns" in usage else []
    return [str(program), *_ISOLATION.split(), *nesting]
