"""Selects evals by category, tier, subset and shard."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable

import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.plain import inert
from pytest_contextbench.plugin.identity import TIERS, category_of, key_of, tier_of
from pytest_contextbench.plugin.marks import SUITE_TASK, is_eval
from pytest_contextbench.plugin.missing_data import MissingSuite
from pytest_contextbench.plugin.options import flag, value
from pytest_contextbench.plugin.ordering import order
from pytest_contextbench.records.attempt import CATEGORIES
from pytest_contextbench.records.manifest import Shard
from pytest_contextbench.records.migrations import id_in_format_1
from pytest_contextbench.suites.subsets import load_subset

SHARD = pytest.StashKey[Shard]()


def select(
    config: pytest.Config, items: list[pytest.Item], collected: list[pytest.Item], missing: list[pytest.Item]
) -> list[str]:
    """Narrow `items`, and return a notice for each category that was asked for in vain.

    `collected` are the evals, and `missing` the suites without their data, from before -k and -m.
    """
    unfetched = [item for item in missing if isinstance(item, MissingSuite)]
    present = {category_of(item) for item in collected} | {s.category for s in unfetched if s.category}
    # Names are checked against all that was collected, so that -k does not make a good one unknown.
    known = [*CATEGORIES, *sorted(present - set(CATEGORIES))]
    wanted, unwanted = _names(config, "category", known), _names(config, "category_exclude", known)
    tiers, subset = _names(config, "tier", TIERS), _subset(config, collected)

    def has_tags(category: str | None, tier: str) -> bool:
        in_category = category is None or category in (wanted or set(known)) - unwanted
        return in_category and tier in (tiers or TIERS)

    def chosen(item: pytest.Item) -> bool:
        if isinstance(item, MissingSuite):
            return has_tags(item.category, item.tier) and not subset
        if not is_eval(item):
            return not (wanted or tiers or subset)
        return has_tags(category_of(item), tier_of(item)) and (not subset or key_of(item).case_id in subset)

    selected = [item for item in items if chosen(item)]
    runnable = [item for item in selected if not isinstance(item, MissingSuite)]
    # -k may name a case that only the data holds, so a command that selects nothing hears of the data too.
    skipped = [suite for suite in unfetched if (suite in selected if selected else chosen(suite))]
    for suite in skipped:
        suite.report_skipped()
    kept = _shard(config, runnable)
    staying = {*kept, *skipped}
    if deselected := [item for item in items if item not in staying]:
        config.hook.pytest_deselected(items=deselected)
    items[:] = kept
    order(config, items)

    served = {category_of(item) for item in runnable} | {suite.category for suite in skipped}
    return [_selects_nothing(name, present) for name in sorted(wanted - unwanted - served)]


def _selects_nothing(category: str, present: set[str]) -> str:
    if category in present:
        why = "the other filters leave out all its evals"
    else:
        why = f"the paths given hold {'only ' + ', '.join(sorted(present)) if present else 'no evals'}"
        if category in CATEGORIES:
            why += "; `contextbench init` writes the built-in evals"
    return inert(f"--eval-category {category} selects nothing: {why}")


def _names(config: pytest.Config, option: str, known: Iterable[str]) -> set[str]:
    names = {
        name.strip() for given in value(config, option) or () for name in given.split(",") if name.strip()
    }
    if unknown := sorted(names - set(known)):
        raise pytest.UsageError(
            f"{flag(option)}: unknown value {unknown[0]!r}; the known ones are {', '.join(known)}"
        )
    return names


def _subset(config: pytest.Config, collected: list[pytest.Item]) -> set[str]:
    if not (name := value(config, "subset")):
        return set()
    try:
        ids = set(load_subset(name))
    except UserError as error:
        raise pytest.UsageError(f"--eval-subset: {error}") from None
    suites = Counter(case_id for _, case_id in {key_of(item)[1:3] for item in collected})
    if shared := sorted(case_id for case_id in ids if suites[case_id] > 1):
        raise pytest.UsageError(f"--eval-subset: {shared[0]} is in several suites; give the path of one")
    if missing := sorted(ids - suites.keys()):
        raise pytest.UsageError(
            f"--eval-subset: {len(missing)} of its {len(ids)} tasks were not found, such as {missing[0]}; "
            "check the paths given, and that the data is fetched"
        )
    return ids


def _shard(config: pytest.Config, items: list[pytest.Item]) -> list[pytest.Item]:
    if not (given := value(config, "shard")):
        return items
    match = re.fullmatch(r"(\d+)/(\d+)", given.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise pytest.UsageError(f"--eval-shard must be I/N with I from 1 to N, such as 1/4, not {given!r}")
    number, of = int(match[1]), int(match[2])
    # Sorted and without the model, so that neither the order of collection nor the matrix changes the split.
    # The ids are those of format 1, so that a shard of that format keeps its evals when it is resumed.
    keys = {item: key_of(item) for item in items if is_eval(item)}
    units = {
        item: (key.suite, key.case_id if SUITE_TASK in item.stash else id_in_format_1(key.case_id), key.trial)
        for item, key in keys.items()
    }
    ordered = sorted(set(units.values()))
    digest = hashlib.sha256(json.dumps(ordered).encode()).hexdigest()
    config.stash[SHARD] = Shard(number=number, of=of, selection=digest)
    ours = set(ordered[number - 1 :: of])
    return [item for item in items if item not in units or units[item] in ours]
