"""What identifies and describes an eval item, be it a case or a Python test."""

from __future__ import annotations

import hashlib

import pytest

from pytest_contextbench.plugin.collection import CaseItem
from pytest_contextbench.plugin.marks import EVAL_FIXTURE, variant_id
from pytest_contextbench.plugin.settings import SETTINGS
from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.manifest import SuiteInfo

TIERS = ("baseline", "hillclimb")


def key_of(item: pytest.Item) -> Key:
    """It does not depend on rootdir, on the models beside this one, or on the number of trials."""
    if isinstance(item, CaseItem):
        return item.key
    name = item.nodeid.partition("::")[2]
    params = item.callspec.params if hasattr(item, "callspec") else {}
    if EVAL_FIXTURE not in params:
        return Key("", item.path.stem, name, 1)
    model, trial = params[EVAL_FIXTURE]
    function, _, ids = name.removesuffix("]").partition("[")
    others = ids.replace(variant_id(model, trial, item.config.stash[SETTINGS].trials), "", 1).strip("-")
    return Key(model, item.path.stem, f"{function}[{others}]" if others else function, trial)


def category_of(item: pytest.Item) -> str:
    return _mark_value(item, "eval_category") or "uncategorized"


def tier_of(item: pytest.Item) -> str:
    tier = _mark_value(item, "eval_tier") or "baseline"
    if tier not in TIERS:
        raise pytest.UsageError(
            f"{item.nodeid}: unknown eval_tier {tier!r}; the known ones are {', '.join(TIERS)}"
        )
    return tier


def blank_of(item: pytest.Item) -> Attempt:
    if isinstance(item, CaseItem):
        return item.blank()
    return Attempt(
        **key_of(item)._asdict(),
        kind="python",
        test_name=item.nodeid,
        category=category_of(item),
        tier=tier_of(item),
        difficulty=next((m.name for m in item.iter_markers() if m.name in ("easy", "medium", "hard")), None),
    )


def suites_of(items: list[pytest.Item]) -> dict[str, SuiteInfo]:
    """A file of Python evals is a suite, named after the file."""
    suites = {}
    firsts: dict[str, pytest.Item] = {}
    for item in {item.path: item for item in items}.values():
        name = key_of(item).suite
        if (first := firsts.setdefault(name, item)) is not item:
            raise pytest.UsageError(
                f"{first.path} and {item.path} are both the suite {name!r}, so their results would mix; "
                "rename one, or give it a `name` in a *.eval.toml file"
            )
        if isinstance(item, CaseItem):
            suites[name] = SuiteInfo(digest=item.suite.digest, rubric=item.suite.rubric)
        else:
            source = item.path.read_bytes().replace(b"\r\n", b"\n")
            suites[name] = SuiteInfo(digest=hashlib.sha256(source).hexdigest())
    return suites


def _mark_value(item: pytest.Item, name: str) -> str | None:
    if (mark := item.get_closest_marker(name)) is None:
        return None
    values = [*mark.args, *mark.kwargs.values()]
    if len(values) != 1 or not isinstance(values[0], str):
        raise pytest.UsageError(f"{item.nodeid}: {name} takes one name")
    return values[0]
