"""The pytest plugin. It loads in every project, so it imports nothing heavy until an eval turns up."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_contextbench.plugin import options
from pytest_contextbench.plugin.marks import (
    HINT_PREFIX,
    MARKERS,
    MISSING_DATA,
    NOTICES,
    SUITE_TASK,
    is_eval,
    suite_notes,
)

pytest_plugins = ["pytest_contextbench.plugin.fixtures"]

# The last two are collected only to say that they must be saved as .xlsx.
_OTHER_DATASETS = (".csv", ".tsv", ".json", ".xlsx", ".xlsm", ".xls", ".ods")
_NAME_THE_FILE = (
    "a file of questions must be named on the command line, unless it is eval_*.jsonl or has a *.eval.toml"
)
_GATES = ("min_correctness", "baseline")


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_prefixed(parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(parser: pytest.Parser, args: list[str]) -> Generator[None]:
    yield
    options.add_unclaimed(parser, args)


def pytest_configure(config: pytest.Config) -> None:
    for line in MARKERS:
        config.addinivalue_line("markers", line)
    if options.value(config, "model"):
        from pytest_contextbench.plugin.activation import activate

        activate(config)


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(
    file_path: Path, parent: pytest.Collector
) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
    others = yield
    name, suffix, named = file_path.name, file_path.suffix.lower(), parent.session.isinitpath(file_path)
    if suffix == ".jsonl":
        ours = named or name.startswith("eval_")
    else:
        # A file in one of these formats may be meant for another plugin.
        ours = name.endswith(".eval.toml") or (named and not others and suffix in _OTHER_DATASETS)
    if not ours:
        return others

    from pytest_contextbench.plugin.collection import collector_for

    collector = collector_for(file_path, parent)
    return [*others, collector] if collector else others


def pytest_report_collectionfinish(items: Sequence[pytest.Item]) -> list[str]:
    tasks = (item.stash[SUITE_TASK] for item in items if SUITE_TASK in item.stash)
    # Suites in different folders may share a name.
    suites = {id(task.suite_info): {task.suite: task.suite_info} for task in tasks}
    return [line for suite in suites.values() for line in suite_notes(suite)]


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> Generator[None]:
    if collected := [item for item in items if is_eval(item)]:
        from pytest_contextbench.plugin.identity import separate_keys

        separate_keys(collected)
    missing = [item for item in items if MISSING_DATA in item.stash]
    yield
    if missing or any(options.value(config, name) for name in options.SELECTING) or any(map(is_eval, items)):
        from pytest_contextbench.plugin.selection import select

        notices = config.stash[NOTICES] = select(config, items, collected, missing)
        if hasattr(config, "workeroutput"):
            config.workeroutput["contextbench_notices"] = notices


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """Under xdist only the workers select."""
    if notices := getattr(node, "workeroutput", {}).get("contextbench_notices"):
        node.config.stash[NOTICES] = notices


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    """With no model every eval is skipped, which must not pass for clearing a gate."""
    config = session.config
    dry = config.option.collectonly or config.getoption("setuponly", False)
    if options.value(config, "model") or dry or session.exitstatus or hasattr(config, "workerinput"):
        return
    if gates := [options.flag(name) for name in _GATES if options.is_typed(config, name)]:
        config.stash.setdefault(NOTICES, []).append(f"no eval ran, so {gates[0]} fails the run; give --model")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, exitstatus: int) -> None:
    """Say why evals were skipped, which pytest does only under -rs, and what selected nothing."""
    reasons = (
        r.longrepr[2] for r in terminalreporter.stats.get("skipped", ()) if isinstance(r.longrepr, tuple)
    )
    counts: dict[str, int] = {}
    for reason in reasons:
        if HINT_PREFIX in reason:
            hint = reason.partition(HINT_PREFIX)[2]
            counts[hint] = counts.get(hint, 0) + 1
    for hint, count in counts.items():
        terminalreporter.write_line(f"{HINT_PREFIX}{count} skipped: {hint}", yellow=True)
    for notice in terminalreporter.config.stash.get(NOTICES, []):
        terminalreporter.write_line(HINT_PREFIX + notice, yellow=True)
    found_nothing = (
        exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and "deselected" not in terminalreporter.stats
    )
    if found_nothing and options.value(terminalreporter.config, "model"):
        terminalreporter.write_line(HINT_PREFIX + _NAME_THE_FILE, yellow=True)
