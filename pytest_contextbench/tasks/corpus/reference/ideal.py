"""The reference model's route for a question, and its size, measured without running an agent."""

from __future__ import annotations

from functools import cached_property

from pytest_contextbench.suites.case import IDEAL_RULE, AnswerPlace, Ideal
from pytest_contextbench.tasks.corpus.audit import NOBODY
from pytest_contextbench.tasks.corpus.plans import Plan
from pytest_contextbench.tasks.corpus.reference import sizes
from pytest_contextbench.tasks.corpus.reference.needs import groups_of
from pytest_contextbench.tasks.corpus.reference.route import Route
from pytest_contextbench.tasks.corpus.reference.search import READ_BUDGET, Cost, Search
from pytest_contextbench.tasks.corpus.reference.ways import Source
from pytest_contextbench.tasks.corpus.solver import solve
from pytest_contextbench.tasks.corpus.tables import Tables


class Ideals:
    def __init__(self, tables: Tables, answer: AnswerPlace = "file", budget: int = READ_BUDGET) -> None:
        self._tables = tables
        self._writes = int(answer == "file")
        self._budget = budget
        self._sources: dict[str, Source] = {}
        self._routes: dict[Plan, tuple[Route, Cost] | tuple[None, None]] = {}

    def measure(self, plan: Plan, *, shell: bool) -> Ideal | None:
        """None if the reference model cannot read the files."""
        cost = self._with_shell(plan) if shell else self._with_files(plan)[1]
        if cost is None:
            return None
        return Ideal(
            steps=cost.steps, tool_calls=cost.calls, read_chars=cost.chars, source="measured", rule=IDEAL_RULE
        )

    def route(self, plan: Plan) -> Route | None:
        """With file tools."""
        return self._with_files(plan)[0]

    def search(self, plan: Plan) -> Search:
        groups = groups_of(plan, solve(plan, self._tables), self._tables)
        for table in {need.table for group in groups for need in group.needs} - self._sources.keys():
            self._sources[table] = Source(table, self._tables)
        # `ls` and any `write_file` are each a step and a call, and the closing message is a step.
        fixed = Cost(2 + self._writes, 1 + self._writes, self._listing + self._writes * sizes.WRITTEN_CHARS)
        return Search(groups, self._sources, fixed, self._budget)

    def _with_files(self, plan: Plan) -> tuple[Route, Cost] | tuple[None, None]:
        if plan not in self._routes:
            search = self.search(plan)
            best = search.best() if self._listing < sizes.RESULT_CHARS else None
            self._routes[plan] = search.route(best) if best else (None, None)
        return self._routes[plan]

    def _with_shell(self, plan: Plan) -> Cost | None:
        """A command that shows the start of each table, a program that answers, and the closing message."""
        printed = sizes.command_chars(f"{solve(plan, self._tables).answer or NOBODY}\n")
        return Cost(3, 2, self._heads + printed) if max(self._heads, printed) < sizes.RESULT_CHARS else None

    @cached_property
    def _listing(self) -> int:
        return sizes.listing_chars(self._tables.files)

    @cached_property
    def _heads(self) -> int:
        files = self._tables.files
        tables = (name for name in files if name.endswith(".txt") and "/" not in name and name[0] != ".")
        return sizes.heads_chars({name: files[name] for name in tables})
