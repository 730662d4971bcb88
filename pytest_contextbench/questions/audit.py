"""Checks each key of a suite against what its plan gives under every reasonable reading."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal

from pytest_contextbench.errors import UserError
from pytest_contextbench.questions.known import plan_of
from pytest_contextbench.questions.outcomes import Outcome, all_hops
from pytest_contextbench.questions.plans import Find, Plan, PlanError
from pytest_contextbench.questions.solver import check_fit, solve_all
from pytest_contextbench.questions.tables import People, Tables
from pytest_contextbench.suites.case import Case, Suite

Status = Literal["confirmed", "ambiguous", "wrong", "unplanned"]

NOBODY = "nobody"
CAUSES = {
    "anchor": "several people match the anchor",
    "values": "someone has several values of what is shared",
    "several": "someone has several records, to take as the highest, the sum or the latest",
    "tie": "the question does not break a tie",
    "many": "several people fit",
}
_AMOUNT = re.compile(r"(?<![\w.])(-?)[$€£]?(\d+(?:,\d{3})*(?:\.\d+)?)")
_LONGEST_NAME = 6


@dataclass(frozen=True, kw_only=True)
class Finding:
    status: Status
    answers: tuple[str, ...] = ()
    """Every answer that a reading gives, the default reading's first."""
    causes: tuple[str, ...] = ()
    """Why there are several: keys of CAUSES."""
    note: str = ""
    """Empty for a confirmed key, and for a question that has no plan at all."""


class Audit:
    """Making one checks the suite's plans, which is quick. A key is checked when it is first asked about."""

    def __init__(self, suite: Suite) -> None:
        self.tables = Tables(suite.corpus.files)
        self._plans: dict[str, Plan | None] = {}
        self._findings: dict[str, Finding] = {}
        for case in suite.cases:
            try:
                plan = self._plans[case.id] = plan_of(case)
                if plan and case.plan:
                    check_fit(plan, self.tables)
            except PlanError as error:
                raise UserError(f"{suite.dataset}:{case.line}: `plan`: {error}") from None

    def plan(self, case: Case) -> Plan | None:
        """None if there is none that can be run on this corpus."""
        return None if self.finding(case).status == "unplanned" else self._plans[case.id]

    def finding(self, case: Case) -> Finding:
        if case.id not in self._findings:
            plan = self._plans[case.id]
            try:
                finding = self._check(plan, case.ground_truth) if plan else Finding(status="unplanned")
            except PlanError as error:
                finding = Finding(status="unplanned", note=f"Its plan cannot be used: {error}.")
            self._findings[case.id] = finding
        return self._findings[case.id]

    def readings(self, plan: Plan) -> list[Outcome]:
        """One outcome for each answer, the default first."""
        default, *others = solve_all(plan, self.tables)
        for hop in all_hops(default.trace):
            if isinstance(hop.step, Find) and not hop.people:
                raise PlanError(f"{hop.files[0]} has no record with {hop.step.where[0][1]!r}")
        outcomes = {default.answer: default}
        # A question takes for granted that it has an answer, which rules out a reading that leaves none.
        for outcome in others:
            if outcome.answer:
                outcomes.setdefault(outcome.answer, outcome)
        return list(outcomes.values())

    def people_in(self, key: str) -> People:
        """Whom a key names, whatever else it says."""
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

    def _check(self, plan: Plan, key: str) -> Finding:
        outcomes = self.readings(plan)
        if plan.total:
            amount = _amount(key)
            exact = partly = [outcome.total == amount for outcome in outcomes]
        else:
            names = set(map(self.tables.name, self.people_in(key)))
            exact = [bool(names) and names == set(outcome.names) for outcome in outcomes]
            partly = [bool(names) and names <= set(outcome.names) for outcome in outcomes]
        answers = tuple(outcome.answer or NOBODY for outcome in outcomes)
        if all(exact):
            return Finding(status="confirmed", answers=answers)

        found: set[str] = {c.cause for outcome in outcomes[1:] for c in outcome.choices if not c.default}
        if any(some and not whole for some, whole in zip(partly, exact, strict=True)):
            found.add("many")
        causes = tuple(cause for cause in CAUSES if cause in found)
        listed = _shortened("; ".join(answers))
        if any(partly):
            note = f"The corpus supports {listed}, as {' and '.join(CAUSES[cause] for cause in causes)}."
            return Finding(status="ambiguous", answers=answers, causes=causes, note=note)
        note = f"No reading of the question gives the key. The corpus supports {listed}."
        return Finding(status="wrong", answers=answers, causes=causes, note=note)


def _amount(key: str) -> Decimal:
    # Working goes in brackets or before an equals sign.
    numbers = _AMOUNT.findall(re.sub(r"\([^()]*\)", "", key).rpartition("=")[2])
    if len(numbers) != 1:
        raise PlanError("it gives a number, and the key is not one number in digits")
    return Decimal("".join(numbers[0]).replace(",", ""))


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.casefold()))


def _shortened(text: str) -> str:
    return text if len(text) <= 300 else text[:297] + "..."
