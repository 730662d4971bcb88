"""Checks each key of a suite against what its plan gives under every reasonable reading."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import get_args

from pytest_contextbench.errors import UserError
from pytest_contextbench.records.attempt import KeyStatus
from pytest_contextbench.suites.case import Case, Suite
from pytest_contextbench.tasks.corpus.known import plan_of
from pytest_contextbench.tasks.corpus.outcomes import Outcome
from pytest_contextbench.tasks.corpus.plans import Find, Lookup, Plan, PlanError, file_of, walk
from pytest_contextbench.tasks.corpus.solver import check_columns, solve_all
from pytest_contextbench.tasks.corpus.tables import People, Tables, comparable

NOBODY = "nobody"
CAUSES = {
    "anchor": "several people match the record that the question starts from",
    "values": "someone has several values of the field to match on",
    "several": "someone has several records, and the question does not say whether to use one or their sum",
    "tie": "the question does not break a tie",
    "many": "several people match and the key names only some",
}
_AMOUNT = re.compile(r"(?<![\w.])(-?)[$€£]?(\d+(?:,\d{3})*(?:\.\d+)?)")
_LONGEST_NAME = 6
_NO_NAMES = {(NOBODY,), ("no", "one"), ("none",)}


@dataclass(frozen=True, kw_only=True)
class Finding:
    status: KeyStatus
    answers: tuple[str, ...] = ()
    """Every answer that a reading gives, the default reading's first."""
    causes: tuple[str, ...] = ()
    """Why there are several answers, as keys of CAUSES."""
    note: str = ""
    """Empty for a confirmed key, and for a question that has no plan at all."""


class Audit:
    """Validates the suite's plans on construction, which is quick. Keys are checked lazily."""

    def __init__(self, suite: Suite) -> None:
        self.tables = Tables(suite.corpus.files)
        self._plans: dict[str, Plan | None] = {}
        self._findings: dict[str, Finding] = {}
        for case in suite.cases:
            try:
                plan = self._plans[case.id] = plan_of(case)
                if plan and case.plan:
                    check_columns(plan, self.tables)
            except PlanError as error:
                raise UserError(f"{suite.dataset}:{case.line}: `plan`: {error}") from None

    def plan(self, case: Case) -> Plan | None:
        """None if the case has no plan that can be run on this corpus."""
        return None if self.finding(case).status == "unplanned" else self._plans[case.id]

    def finding(self, case: Case) -> Finding:
        if case.id not in self._findings:
            plan = self._plans[case.id]
            try:
                findings = [self._check(plan, key) for key in case.keys] if plan else []
                # Of several keys, the one that fits best. The others may be spellings that the audit cannot read.
                finding = min(
                    findings,
                    key=lambda each: get_args(KeyStatus).index(each.status),
                    default=Finding(status="unplanned", note="It has no key to check." if plan else ""),
                )
            except PlanError as error:
                finding = Finding(status="unplanned", note=f"Its plan cannot be used: {error}.")
            self._findings[case.id] = finding
        return self._findings[case.id]

    def readings(self, plan: Plan, key: str = "") -> list[Outcome]:
        """One outcome for each answer, the default first."""
        default, *others = solve_all(plan, self.tables)
        self._check_values(plan)
        outcomes = {default.answer: default}
        for outcome in others:
            if not _is_ruled_out(outcome, key):
                outcomes.setdefault(outcome.answer, outcome)
        return list(outcomes.values())

    def ruled_out(self, plan: Plan, key: str) -> list[Outcome]:
        """The readings that `readings` drops because nobody fits them."""
        return [outcome for outcome in solve_all(plan, self.tables)[1:] if _is_ruled_out(outcome, key)]

    def people_in(self, key: str) -> People:
        """The people whose full names occur in the text."""
        words, start, named = _words(key), 0, set[str]()
        while start < len(words):
            ends = range(min(start + _LONGEST_NAME, len(words)), start, -1)
            end = next((end for end in ends if words[start:end] in self._by_name), start + 1)
            named.update(self._by_name.get(words[start:end], ()))
            start = end
        return frozenset(named)

    @cached_property
    def _by_name(self) -> dict[tuple[str, ...], list[str]]:
        people: dict[tuple[str, ...], list[str]] = {}
        for person in self.tables.everyone:
            people.setdefault(_words(self.tables.name(person)), []).append(person)
        return people

    def _check_values(self, plan: Plan) -> None:
        """A mistyped value would otherwise match nobody, and look like a wrong key."""
        for op in walk(plan.chain):
            if not isinstance(op, Lookup) or self.tables[op.table].owners(op.where):
                continue
            for field, text in op.where:
                spelt = self.tables[op.table].index(field)
                if text not in spelt and (meant := next((v for v in spelt if _alike(v, text)), None)):
                    raise PlanError(f"{file_of(op.table)} writes the {field} {text!r} as {meant!r}")
            if isinstance(op, Find):
                sought = " and ".join(f"{field} {text!r}" for field, text in op.where)
                raise PlanError(f"{file_of(op.table)} has no record with {sought}")

    def _check(self, plan: Plan, key: str) -> Finding:
        outcomes = self.readings(plan, key)
        if plan.total:
            amount = _amount(key)
            exact = partly = [outcome.total == amount for outcome in outcomes]
        elif _words(key) in _NO_NAMES:
            exact = partly = [not outcome.names for outcome in outcomes]
        else:
            names = set(map(self.tables.name, self.people_in(key)))
            exact = [bool(names) and names == set(outcome.names) for outcome in outcomes]
            partly = [bool(names) and names <= set(outcome.names) for outcome in outcomes]
        answers = tuple(outcome.answer or NOBODY for outcome in outcomes)
        if all(exact):
            return Finding(status="confirmed", answers=answers)

        found: set[str] = {c.cause for outcome in outcomes[1:] for c in outcome.assumptions if not c.default}
        if any(some and not whole for some, whole in zip(partly, exact, strict=True)):
            found.add("many")
        causes = tuple(cause for cause in CAUSES if cause in found)
        listed = _shortened("; ".join(answers))
        if any(partly):
            note = f"The corpus supports {listed}, because {' and '.join(CAUSES[cause] for cause in causes)}."
            return Finding(status="ambiguous", answers=answers, causes=causes, note=note)
        note = f"No reading of the question gives the key. The corpus supports {listed}."
        return Finding(status="wrong", answers=answers, causes=causes, note=note)


def _is_ruled_out(outcome: Outcome, key: str) -> bool:
    """A question presupposes an answer, so a reading under which nobody fits is not what it means.

    Ties are exempt, because they come from the data and not from the wording.
    """
    by_a_tie = any(assumption.cause == "tie" and not assumption.default for assumption in outcome.assumptions)
    return not (outcome.answer or by_a_tie or _words(key) in _NO_NAMES)


def _alike(one: str, other: str) -> bool:
    if (value := comparable(one)) is not None:
        return value == comparable(other)
    return _folded(one).split() == _folded(other).split()


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def _amount(key: str) -> Decimal:
    # Skip any calculation, which stands in brackets or before an equals sign.
    numbers = _AMOUNT.findall(
        re.sub(r"\([^()]*\)", "", key).rpartition("=")[2].replace("\N{MINUS SIGN}", "-")
    )
    if len(numbers) != 1:
        raise PlanError("it gives a number, and the key is not one number in digits")
    return Decimal("".join(numbers[0]).replace(",", ""))


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", _folded(text)))


def _shortened(text: str) -> str:
    return text if len(text) <= 300 else text[:297] + "..."
