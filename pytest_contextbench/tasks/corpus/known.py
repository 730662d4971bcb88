"""Finds a case's plan: the record's own, or the one kept here for a Context-Bench question."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pytest_contextbench.suites.case import Case
from pytest_contextbench.tasks.corpus.notation import parse_plan
from pytest_contextbench.tasks.corpus.plans import Plan

KNOWN_PLANS = Path(__file__).with_name("known_plans.json")


def plan_of(case: Case) -> Plan | None:
    """Raises PlanError if the record's own plan is malformed."""
    written = case.plan
    # A spreadsheet export writes an empty cell as "".
    if written is None or written == "":
        written = _known().get(fingerprint(case.input))
    return None if written is None else parse_plan(written)


def fingerprint(question: str) -> str:
    """A hash of the question's words that ignores its preamble, spacing and punctuation."""
    words = re.findall(r"\w+", question.rpartition("Question:")[2])
    return hashlib.sha256(" ".join(words).encode(errors="replace")).hexdigest()[:16]


@cache
def _known() -> Mapping[str, object]:
    plans: dict[str, object] = json.loads(KNOWN_PLANS.read_bytes())
    return plans
