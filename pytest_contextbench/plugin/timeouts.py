"""What an eval makes of pytest-timeout, if that is installed."""

from __future__ import annotations

from traceback import walk_tb

import pytest


def is_timeout(error: BaseException) -> bool:
    functions = (frame.f_code.co_name for frame, _ in walk_tb(error.__traceback__))
    return isinstance(error, pytest.fail.Exception) and "timeout_sigalrm" in functions


def timeout_of(item: pytest.Item) -> float | None:
    if (plugin := item.config.pluginmanager.get_plugin("timeout")) is None:
        return None
    mark = item.get_closest_marker("timeout")
    marked = mark and next(iter(mark.args), mark.kwargs.get("timeout"))
    seconds = float((plugin.get_env_settings(item.config).timeout if marked is None else marked) or 0)
    return seconds if seconds > 0 else None


def cancel_timer(item: pytest.Item) -> None:
    """For an eval that runs in a thread, perhaps of another worker. pytest's timer would see only the wait."""
    if item.config.pluginmanager.has_plugin("timeout"):
        item.config.hook.pytest_timeout_cancel_timer(item=item)
