"""Makes a task of a pytest function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from traceback import walk_tb
from types import ModuleType

import pytest

from pytest_contextbench.errors import CannotRunError
from pytest_contextbench.plugin.identity import category_of, key_of, parameters_of, tier_of
from pytest_contextbench.plugin.marks import HINT_PREFIX
from pytest_contextbench.records.manifest import SuiteInfo
from pytest_contextbench.tasks.python.evaluation import Evaluation
from pytest_contextbench.tasks.python.exceptions import TestTimeoutError
from pytest_contextbench.tasks.python.sources import suite_info
from pytest_contextbench.tasks.python.task import PythonTask, start_in_thread


@dataclass
class FunctionState:
    """Passes an evaluation from the runner to whoever calls the function: pytest, or a thread of its own."""

    started: Future[Evaluation] = field(default_factory=Future)
    launch: Callable[[Evaluation], None] | None = None
    """Set for an eval that runs in a thread."""
    raised: list[BaseException] = field(default_factory=list)
    """By the function, its subtests and its fixtures."""
    was_called: bool = False

    def start(self, evaluation: Evaluation) -> None:
        self.started.set_result(evaluation)
        if self.launch:
            self.launch(evaluation)

    def note(self, error: BaseException) -> BaseException:
        """Returns the first thing that went wrong, in terms that need no pytest."""
        self.raised.append(error)
        return _translated(self.raised[0])

    @property
    def error(self) -> BaseException | None:
        return _translated(self.raised[0]) if self.raised else None


STATE = pytest.StashKey[FunctionState]()
_SUITE_INFO = pytest.StashKey[SuiteInfo]()


def python_task(item: pytest.Item) -> PythonTask:
    key, module = key_of(item), item.getparent(pytest.Module)
    assert module is not None
    if _SUITE_INFO not in module.stash:
        module.stash[_SUITE_INFO] = suite_info(module.obj, _plugins_of(item), item.config.rootpath)
    item.stash[STATE] = FunctionState()
    return PythonTask(
        id=key.case_id,
        suite=key.suite,
        suite_info=module.stash[_SUITE_INFO],
        category=category_of(item),
        tier=tier_of(item),
        difficulty=next((m.name for m in item.iter_markers() if m.name in ("easy", "medium", "hard")), None),
        start=item.stash[STATE].start,
    )


def run_in_thread(item: pytest.Function, fixtures: dict[str, object]) -> None:
    """Have the function called in a thread once its attempt starts. `fixtures` are those of wider scope."""
    state, values = item.stash[STATE], parameters_of(item) | fixtures
    arguments = {name: values[name] for name in inspect.signature(item.obj).parameters if name in values}
    backend = "trio" if values.get("anyio_backend") == "trio" else "asyncio"
    state.launch = partial(start_in_thread, item.obj, arguments, translate=state.note, async_backend=backend)


def is_timeout(error: BaseException) -> bool:
    frames = walk_tb(error.__traceback__)
    return isinstance(error, pytest.fail.Exception) and any(
        frame.f_code.co_name == "timeout_sigalrm" for frame, _ in frames
    )


def _translated(error: BaseException) -> BaseException:
    if isinstance(error, pytest.skip.Exception):
        return CannotRunError(str(error).removeprefix(HINT_PREFIX))
    if is_timeout(error):
        return TestTimeoutError(
            f"{error} It counts the provider's delays too; --eval-timeout limits the agent alone."
        )
    return error


def _plugins_of(item: pytest.Item) -> list[ModuleType]:
    """The modules that can give the item a fixture or a hook."""
    modules = [
        each for each in item.config.pluginmanager.get_plugins() if inspect.ismodule(each) and each.__file__
    ]
    folders = {str(folder / "conftest.py") for folder in item.path.parents}
    return [
        each for each in modules if each.__file__ in folders or not str(each.__file__).endswith("conftest.py")
    ]
