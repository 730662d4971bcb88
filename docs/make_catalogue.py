"""Writes catalogue.md from the docstrings of the evals: python docs/make_catalogue.py"""

import ast
import re
from pathlib import Path
from typing import NamedTuple

from pytest_contextbench.records.attempt import CATEGORIES

PAGE = Path(__file__).with_name("catalogue.md")
EVALS = PAGE.parent.parent / "tests" / "evals"
INTRO = """\
# Catalogue of evals

The Python evals in `tests/evals`, written from their docstrings by `python docs/make_catalogue.py`.
To add one, see [Writing evals](writing-evals.md).

A `baseline` eval is meant as a regression gate, and a `hillclimb` eval to separate strong models. The
tiers are by design: they have not been measured on real models. `unit_tests` check the SDK's wiring, and
are left out of the capability score. Evals marked "judge" are skipped when there is no model judge.
"""


class Eval(NamedTuple):
    name: str
    path: Path
    category: str
    tier: str
    judged: bool
    measures: str


def evals():
    for path in sorted(EVALS.glob("*/test_*.py")):
        body = ast.parse(path.read_text(encoding="utf-8")).body
        shared = [n for n in body if isinstance(n, ast.Assign) and ast.unparse(n.targets[0]) == "pytestmark"]
        for node in body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test_"):
                source = " ".join(map(ast.unparse, [*shared, *node.decorator_list]))
                marks = dict(re.findall(r"eval_(category|tier)\('(\w+)'\)", source))
                measures, _, how = (ast.get_docstring(node) or "").partition("\n\n")
                if not how or marks.get("category") not in CATEGORIES:
                    raise SystemExit(f"{path}: {node.name} needs a category and a two-paragraph docstring")
                judged = any(argument.arg == "judge" for argument in node.args.args)
                tier = marks.get("tier", "baseline")
                yield Eval(node.name, path, marks["category"], tier, judged, measures)


def row(*cells):
    return "| " + " | ".join(" ".join(str(cell).split()).replace("|", r"\|") for cell in cells) + " |"


def page():
    found = list(evals())
    groups = {category: [each for each in found if each.category == category] for category in CATEGORIES}
    lines = [INTRO, row("Category", "Evals", "Of which hillclimb"), "|---|---|---|"]
    for name, group in {**groups, "all": found}.items():
        lines.append(row(name, len(group), sum(each.tier == "hillclimb" for each in group)))
    for category, group in groups.items():
        lines += [f"\n## {category}\n", row("Eval", "Tier", "What it measures"), "|---|---|---|"]
        for each in group:
            link = f"[`{each.name}`](../tests/evals/{each.path.relative_to(EVALS).as_posix()})"
            lines.append(row(link, each.tier + (", judge" if each.judged else ""), each.measures))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
