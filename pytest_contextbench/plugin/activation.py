"""Registers the parts that a run with --model needs in this process."""

from __future__ import annotations

import pytest

from pytest_contextbench.plugin import progress
from pytest_contextbench.plugin.collection import EXECUTOR
from pytest_contextbench.plugin.controller import CHANNEL, Controller
from pytest_contextbench.plugin.execution import Executor
from pytest_contextbench.plugin.langsmith import langsmith_watchers
from pytest_contextbench.plugin.options import value
from pytest_contextbench.plugin.settings import SETTINGS, read_settings
from pytest_contextbench.plugin.summary import Summary
from pytest_contextbench.runner.coordinator import Books


def activate(config: pytest.Config) -> None:
    settings = config.stash[SETTINGS] = read_settings(config)
    register = config.pluginmanager.register
    books: Books
    if workerinput := getattr(config, "workerinput", None):
        from pytest_contextbench.plugin.remote_coordinator import RemoteLedger

        books, worker = RemoteLedger(workerinput[CHANNEL]), workerinput["workerid"]
    else:
        controller = Controller(config, settings)
        controller.watchers += langsmith_watchers(controller)
        books, worker = controller.ledger, "main"
        # Among trylast wrappers the last registered is innermost, so the controller finishes first.
        register(Summary(config, settings, controller))
        register(controller)
        if progress.wanted(config):
            register(progress.Progress(controller.ledger))
    executor = Executor(settings, books, worker=worker, experiment=value(config, "experiment"))
    config.stash[EXECUTOR] = executor
    register(executor)
