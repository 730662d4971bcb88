"""The solver that the reference model runs in the shell. Its arguments are FOLDER ANSWER_FILE PLAN.

The sandbox has only the standard library, so this repeats `solver.solve`. A test checks that they agree.
"""

from __future__ import annotations

import json
import re
import sys
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any


class Solver:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tables: dict[str, dict[str, list[dict[str, str]]]] = {}

    def records(self, table: str) -> dict[str, list[dict[str, str]]]:
        if table not in self.tables:
            owned = self.tables[table] = defaultdict(list)
            record: dict[str, str] = {}
            for line in (self.folder / f"{table}.txt").read_bytes().decode(errors="replace").split("\n"):
                if line.startswith("### "):
                    record = {}
                    if header := re.fullmatch(r"### (.+) \((owner|ID): (\S+)\)", line.rstrip()):
                        record = {"name": header[1]} if header[2] == "ID" else {}
                        owned[header[3]].append(record)
                else:
                    pairs = (part.split(": ", 1) for part in line.split(" | ") if ": " in part)
                    record.update((name.strip().lower(), value.strip()) for name, value in pairs)
        return self.tables[table]

    def values(self, column: str, person: str) -> list[str]:
        table, field = column.split(".")
        return [record[field] for record in self.records(table).get(person, []) if field in record]

    def measure(self, text: str, person: str) -> Decimal | None:
        aggregate, _, subject = text.rstrip(")").rpartition("(")
        if aggregate == "count":
            return Decimal(len(self.records(subject).get(person, [])))
        values = [number(value) for value in self.values(subject, person)]
        if aggregate == "sum":
            return sum(values, Decimal(0))
        return (min if aggregate == "min" else max)(values) if values else None

    def best(self, people: set[str], by: list[str], top: int) -> set[str]:
        def place(person: str) -> list[Any]:
            scores = [(order.startswith("highest"), self.measure(order.split()[1], person)) for order in by]
            return [Decimal("Infinity") if v is None else -v if high else v for high, v in scores] + [person]

        return {row[-1] for row in sorted(map(place, people))[:top] if row[0].is_finite()}

    def chain(self, ops: list[dict[str, Any]]) -> set[str]:
        people = set(self.records("people"))
        for op in ops:
            people = self.apply(people, dict(op))
        return people

    def apply(self, people: set[str], op: dict[str, Any]) -> set[str]:
        for operator in {"find", "has", "lacks"} & op.keys():
            owned = self.records(op.pop(operator))
            owners = {p for p in owned if any(op.items() <= record.items() for record in owned[p])}
            return {"find": owners, "has": people & owners, "lacks": people - owners}[operator]
        if column := op.get("same"):
            shared = {value for person in people for value in self.values(column, person)}
            return {p for p in self.records(column.split(".")[0]) if shared & set(self.values(column, p))}
        if "keep" in op:
            low, high = (number(op[key]) if key in op else None for key in ("min", "max"))
            found = {p: value for p in people if (value := self.measure(op["keep"], p)) is not None}
            return {p for p, v in found.items() if (low is None or v >= low) and (high is None or v <= high)}
        if "rank" in op:
            groups = defaultdict(set)
            for person in people:
                for place in self.values(op["per"], person) if "per" in op else [""]:
                    groups[place].add(person)
            return {p for group in groups.values() for p in self.best(group, op["rank"], op.get("top", 1))}
        if "within" in op:
            return people & self.chain(op["within"])
        sides = [self.chain(chain) for chain in op.get("union") or op["compare"]]
        finalists = {person for side in sides for person in side}
        if "union" in op:
            return finalists
        return self.best(finalists, op["by"], 1) if all(sides) else set()

    def answer(self, plan: list[dict[str, Any]]) -> str:
        total = plan[-1].get("total")
        people = self.chain(plan[:-1] if total else plan)
        if not total:
            return ", ".join(sorted((self.values("people.name", p) or [p])[0] for p in people)) or "nobody"
        if not people and total != ["count(people)"]:
            return "nobody"
        return f"{sum((self.measure(m, p) or 0 for m in total for p in people), Decimal(0)):f}"


def number(text: str) -> Decimal:
    """Parses a number, or turns a date into a number that sorts in date order."""
    text = re.sub(r"^(\d\d)/(\d\d)$", r"20\2-\1-01", text)
    return Decimal(re.sub(r"(?<=\d)-", "", text))


if __name__ == "__main__":
    folder, answer_file, plan = sys.argv[1:]
    answer = Solver(Path(folder)).answer(json.loads(plan))
    Path(answer_file).write_text(answer, encoding="utf-8")
    print(answer)
