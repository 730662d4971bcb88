"""Selects evals by category, tier, subset and shard."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable

import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.plugin.identity import TIERS, category_of, key_of, tier_of
from pytest_contextbench.plugin.marks import SUITE_TASK, is_eval
from pytest_contextbench.plugin.options import flag, value
from pytest_contextbench.records.attempt import CATEGORIES
from pytest_contextbench.records.manifest import Shard
from pytest_contextbench.records.migrations import id_in_format_1
from pytest_contextbench.suites.subsets import load_subset

SHARD = pytest.StashKey[Shard]()


def select(config: pytest.Config, items: list[pytest.Item], collected: list[pytest.Item]) -> None:
    # Names are checked against all that was collected, so that -k does not make a good one unknown.
    known = [*CATEGORIES, *sorted({category_of(item) for item in collected} - set(CATEGORIES))]
    wanted, unwanted = _names(config, "category", known), _names(config, "category_exclude", known)
    tiers, subset = _names(config, "tier", TIERS), _subset(config, collected)

    def chosen(item: pytest.Item) -> bool:
        if not is_eval(item):
            return not (wanted or tiers or subset)
        category, tier = category_of(item), tier_of(item)
        in_subset = not subset or key_of(item).case_id in subset
        return (
            category in (wanted or known)
            and category not in unwanted
            and tier in (tiers or TIERS)
            and in_subset
        )

    kept = _shard(config, [item for item in items if chosen(item)])
    if len(kept) < len(items):
        staying = set(kept)
        config.hook.pytest_deselected(items=[item for item in items if item not in staying])
        items[:] = kept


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
