"""The key and the tags of an eval item."""

from __future__ import annotations

from collections import Counter
from typing import Any

import pytest

from pytest_contextbench.plugin.marks import EVAL_FIXTURE, SUITE_TASK
from pytest_contextbench.plugin.variants import parameter_id
from pytest_contextbench.records.attempt import Key

TIERS = ("baseline", "hillclimb")
KEY = pytest.StashKey[Key]()


def key_of(item: pytest.Item) -> Key:
    """It does not depend on rootdir, on the variants beside this one, or on the number of trials."""
    if KEY not in item.stash:
        item.stash[KEY] = _python_key(item)
    return item.stash[KEY]


def separate_keys(evals: list[pytest.Item]) -> None:
    """Stacked parameters can give two items one id, as "a-b", "c" and "a", "b-c" do. Number the later ones."""
    seen: Counter[tuple[object, Key]] = Counter()
    for item in evals:
        key = key_of(item)
        seen[item.path, key] += 1
        if SUITE_TASK not in item.stash and (count := seen[item.path, key]) > 1:
            item.stash[KEY] = key._replace(case_id=f"{key.case_id}#{count}")


def parameters_of(item: pytest.Item) -> dict[str, Any]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def category_of(item: pytest.Item) -> str:
    return _mark_value(item, "eval_category") or "uncategorized"


def tier_of(item: pytest.Item) -> str:
    tier = _mark_value(item, "eval_tier") or "baseline"
    if tier not in TIERS:
        raise pytest.UsageError(
            f"{item.nodeid}: unknown eval_tier {tier!r}; the known ones are {', '.join(TIERS)}"
        )
    return tier


def _python_key(item: pytest.Item) -> Key:
    """A file of Python evals is a suite, named after the file."""
    name = item.nodeid.partition("::")[2]
    if (parameter := parameters_of(item).get(EVAL_FIXTURE)) is None:
        return Key("", item.path.stem, name, 1)
    variant, trial = parameter
    function, _, ids = name.removesuffix("]").partition("[")
    ours = parameter_id(item.config, variant, trial)
    if ids.startswith(f"{ours}-"):
        function += f"[{ids.removeprefix(f'{ours}-')}]"
    elif ids != ours:  # Another plugin put its parameters first.
        function += f"[{ids.replace(ours, '', 1).removesuffix('-')}]"
    return Key(variant, item.path.stem, function, trial)


def _mark_value(item: pytest.Item, name: str) -> str | None:
    if (mark := item.get_closest_marker(name)) is None:
        return None
    values = [*mark.args, *mark.kwargs.values()]
    if len(values) != 1 or not isinstance(values[0], str):
        raise pytest.UsageError(f"{item.nodeid}: {name} takes one name")
    return values[0]
