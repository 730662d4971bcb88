"""The solver against SQLite, on random plans and corpora full of ties, gaps and repeated values.

The SQL side shares no code with the solver. It reads plans as JSON and rows as they were before
being written as text, holds money in cents, and ranks with window functions.
"""

import random
import re
import sqlite3
from collections import Counter
from contextlib import closing
from decimal import Decimal
from itertools import combinations, product

import pytest

from pytest_contextbench.tasks.corpus.notation import parse_plan
from pytest_contextbench.tasks.corpus.solver import solve, solve_all
from pytest_contextbench.tasks.corpus.tables import Tables
from tests.tasks.corpus.towns import corpus

PEOPLE = 8
DAYS = ["1999-12-31", "2000-02-01", "2000-11-01"]
# As text, 9.00 would beat 10.10 and 12/25 would beat 01/27. As floats, 0.10 + 0.20 would beat 0.30.
MONEY = ["-5.25", "0.10", "0.20", "0.30", "9.00", "10.10"]
SCHEMA = {
    "addresses": {"state": ["Ohio", "Utah", "Iowa"]},
    "pets": {"name": ["Rex", "Rexy", "Pip", "Moss", "Tiny"], "species": ["Cat", "Dog"]},
    "accounts": {"balance": MONEY},
    "cards": {"expire": ["01/27", "12/25", "06/26"]},
    "jobs": {"salary": MONEY, "start_date": DAYS},
}
COUNTS = [f"count({table})" for table in SCHEMA]
TOTALS = [*COUNTS, "count(people)", "sum(accounts.balance)", "sum(jobs.salary)"]
BOUNDS = {
    **dict.fromkeys(COUNTS, ("0", "1", "2")),
    **dict.fromkeys(["sum(accounts.balance)", "min(accounts.balance)", "accounts.balance"], MONEY),
    **dict.fromkeys(["jobs.salary", "max(jobs.salary)"], MONEY),
    **dict.fromkeys(["people.dob", "jobs.start_date", "min(jobs.start_date)"], DAYS),
    **dict.fromkeys(["min(cards.expire)", "cards.expire"], ("2026-01-01", "2026-06-01")),
}
SHARED = ["addresses.state", "pets.species", "pets.name"]
SEEKS_LOW = re.compile(r"'lowest (?!people)\w+\.|'keep': '(?!people)\w+\.[^}]*'max'")


def random_rows(rng):
    return {
        table: [
            (owner, *map(rng.choice, fields.values()))
            for owner in range(1, PEOPLE + 1)
            for _ in range(rng.randint(0, 3))
        ]
        for table, fields in SCHEMA.items()
    }


def random_chain(rng, nesting=0):
    def where():
        fields = rng.sample(list(SCHEMA["pets"]), rng.randint(1, 2))
        return {field: rng.choice(SCHEMA["pets"][field]) for field in fields}

    def orders():
        return [
            f"{rng.choice(['highest', 'lowest'])} {m}" for m in rng.sample(list(BOUNDS), rng.randint(1, 3))
        ]

    def keep():
        measure = rng.choice(list(BOUNDS))
        chosen = rng.choice(ends)
        bounds = sorted(rng.choices(BOUNDS[measure], k=len(chosen)), key=cents_or_text)
        return {"keep": measure, **dict(zip(chosen, bounds, strict=True))}

    def inner():
        return random_chain(rng, nesting + 1)

    ends = [["min"], ["max"], ["min", "max"]]
    anywhere = [
        lambda: {rng.choice(["has", "lacks"]): rng.choice(list(SCHEMA))},
        lambda: {rng.choice(["has", "lacks"]): "pets", **where()},
        keep,
        lambda: {"rank": orders()},
        lambda: {"rank": orders(), "top": rng.randint(2, 4)},
        lambda: {"rank": orders(), "top": rng.randint(1, 2), "per": "addresses.state"},
    ]
    first = [*anywhere, *[lambda: {"find": "pets", **where()}] * 4]
    later = [*anywhere, *[lambda: {"same": rng.choice(SHARED)}] * 4]
    if nesting < 2:
        first += [
            lambda: {"union": [inner(), inner()]},
            lambda: {"compare": [inner(), inner()], "by": orders()},
        ]
        later += [lambda: {"within": inner()}]
    return [rng.choice(first)(), *(rng.choice(later)() for _ in range(rng.randint(0, 3 - nesting)))]


def random_plan(rng):
    return random_chain(rng) + [{"total": rng.sample(TOTALS, rng.randint(1, 2))}] * (rng.random() < 0.3)


def cents_or_text(text):
    if re.fullmatch(r"\d\d/\d\d", text):
        return f"20{text[3:]}-{text[:2]}-01"
    return int(text.replace(".", "")) if re.fullmatch(r"-?\d+(\.\d\d)?", text) else text


def load(db, births, rows):
    for table, fields in {**SCHEMA, "people": ["dob"]}.items():
        db.execute(f"CREATE TABLE {table} (owner, {', '.join(fields)})")
        for owner, *values in rows.get(table, enumerate(births, 1)):
            db.execute(
                f"INSERT INTO {table} VALUES (?{', ?' * len(values)})", [owner, *map(cents_or_text, values)]
            )


def among(people):
    return f"({', '.join(map(str, people))})"


class Sql:
    """One reading of "salary", and either the default way through every other choice or all the ways."""

    def __init__(self, db, several="highest", *, every_way=False):
        self.db, self.several, self.every_way = db, several, every_way

    def column(self, query, *values):
        return frozenset(value for (value,) in self.db.execute(query, values))

    def outcomes(self, plan):
        totals = plan[-1].get("total")
        chains = self.chain(plan[:-1] if totals else plan)
        return {(people, self.total(totals, people) if totals else None) for people in chains}

    def total(self, measures, people):
        if not people and measures != ["count(people)"]:
            return None
        cents = " + ".join(self.measure(m) + " * 100" * m.startswith("count") for m in measures)
        (total,) = self.column(
            f"SELECT coalesce(sum({cents}), 0) FROM people p WHERE owner IN {among(people)}"
        )
        return Decimal(total) / 100

    def measure(self, text):
        how, table, field = re.fullmatch(r"(?:(\w+)\()?(\w+)\.?(\w*)\)?", text).groups()
        theirs = f"FROM {table} WHERE owner = p.owner"
        if how == "count":
            return f"(SELECT count(*) {theirs})"
        if how == "sum":
            return f"(SELECT coalesce(sum({field}), 0) {theirs})"
        if not how and self.several == "summed" and field in ("salary", "balance"):
            how = "sum"
        if not how and self.several == "lowest":
            how = "min"
        if not how and self.several == "latest" and table == "jobs":
            return f"(SELECT {field} {theirs} ORDER BY start_date DESC, {field} DESC LIMIT 1)"
        return f"(SELECT {how or 'max'}({field}) {theirs})"

    def chain(self, steps):
        ways = {self.column("SELECT owner FROM people")}
        for step in steps:
            ways = {after for before in ways for after in self.step(step, before)}
        return ways

    def step(self, step, people):
        (operator, subject), *rest = step.items()
        these = f"SELECT owner FROM people p WHERE owner IN {among(people)}"
        match operator:
            case "find" | "has" | "lacks":
                test = "".join(f" AND {field} = '{value}'" for field, value in rest)
                exists = f"EXISTS (SELECT 1 FROM {subject} WHERE owner = p.owner{test})"
                found = self.column(f"{these} AND {'NOT ' * (operator == 'lacks')}{exists}")
                alone = operator == "find" and self.every_way
                return [found, *(frozenset([owner]) for owner in found if alone)]
            case "same":
                table, field = subject.split(".")
                join = f"FROM {table} a JOIN {table} b USING ({field}) WHERE a.owner IN {among(people)}"
                values = self.column(f"SELECT {field} {join}") if self.every_way else ()
                each = (self.column(f"SELECT b.owner {join} AND {field} = ?", value) for value in values)
                return [self.column(f"SELECT b.owner {join}"), *each]
            case "keep":
                tests = "".join(
                    f" AND {self.measure(subject)} {'>=' if end == 'min' else '<='} ?" for end, _ in rest
                )
                return [self.column(these + tests, *(cents_or_text(bound) for _, bound in rest))]
            case "rank":
                return self.rank(people, subject, step.get("top", 1), step.get("per"))
            case "within":
                return [self.column(f"{these} AND owner IN {among(other)}") for other in self.chain(subject)]
        pairs = list(product(*map(self.chain, subject)))
        if operator == "union":
            return [one | other for one, other in pairs]
        finals = (one | other if one and other else () for one, other in pairs)
        return [winner for final in finals for winner in self.rank(final, step["by"], 1, None)]

    def rank(self, people, orders, top, per):
        by = [(self.measure(order.split()[1]), "DESC" if "highest" in order else "ASC") for order in orders]
        keys = ", ".join(f"{measure} {way} NULLS LAST" for measure, way in by)
        groups = (
            f"SELECT DISTINCT owner, {per} AS g FROM addresses" if per else "SELECT owner, 0 AS g FROM people"
        )
        ranked = self.db.execute(
            f"""SELECT g, owner, rank() OVER w, count(*) OVER w FROM ({groups}) p
            WHERE owner IN {among(people)} AND {by[0][0]} IS NOT NULL
            WINDOW w AS (PARTITION BY g ORDER BY {keys}{"" if self.every_way else ", owner"})"""
        ).fetchall()
        # People who tie share the first and the last place that any of them could take.
        sure = frozenset(owner for _, owner, _, last in ranked if last <= top)
        ties = {}
        for group, owner, first, last in ranked:
            if first <= top < last:
                ties.setdefault((group, top - first + 1), []).append(owner)
        picks = product(*(combinations(tied, places) for (_, places), tied in ties.items()))
        return [sure.union(*pick) for pick in picks]


def plain(outcome):
    return frozenset(int(person.removeprefix("pers-")) for person in outcome.people), outcome.total


@pytest.mark.parametrize("seed", range(12))
def test_the_solver_agrees_with_sql_under_the_default_reading_and_under_all(seed):
    rng = random.Random(seed)
    births, rows = [rng.choice(DAYS) for _ in range(PEOPLE)], random_rows(rng)
    written = {table: (" ".join(SCHEMA[table]), rows[table]) for table in SCHEMA}
    tables = Tables(corpus([(f"Name{n} Family", dob) for n, dob in enumerate(births, 1)], **written))
    seen = Counter()
    with closing(sqlite3.connect(":memory:")) as db:
        load(db, births, rows)
        for _ in range(80):
            steps = random_plan(rng)
            default, every = solve(parse_plan(steps), tables), solve_all(parse_plan(steps), tables)
            assert {plain(default)} == Sql(db).outcomes(steps), steps
            assert plain(every[0]) == plain(default), steps
            ways = ["highest", "summed", "latest"] + ["lowest"] * bool(SEEKS_LOW.search(str(steps)))
            readings = (Sql(db, way, every_way=True).outcomes(steps) for way in ways)
            assert set(map(plain, every)) == set().union(*readings), steps
            seen.update(answered=bool(default.people), open=len(every) > 1)
    assert seen["answered"] > 30, "agreeing that nobody fits proves little"
    assert seen["open"] > 15
