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

A `baseline` eval is a regression check that a strong model should pass. A `hillclimb` eval leaves room to improve,
draws its world from the trial's seed, and takes a model far more time and tokens; `--eval-tier baseline` leaves
those out. `unit_tests` check the SDK's wiring, and are left out of the capability score. Evals marked "judge" are
skipped when there is no model judge. Most evals read only the last line of a reply, or look for English keywords,
so a false statement elsewhere in it can pass.

## A blind trial

One strong reasoning model attempted each eval once, through a local relay, without seeing the source or running
code. This is one model's trial and no model's score. It passed all 57 baseline evals and 9 of the 13 hillclimb ones.

| It failed | How |
|---|---|
| `test_reconciles_pledges_across_duplicate_contacts` | It missed a link, and got one of 32 totals wrong |
| `test_undoes_its_change_beneath_other_peoples` | It declined to replay 316 changes, and said so |
| `test_prices_jobs_as_the_lost_system_did` | It found no formula, and said so |
| `test_drains_a_host_by_a_chain_of_moves_that_each_fit` | It found no plan, and said so |

It passed smaller versions of all four, which were enlarged until it failed, so another trial may fail fewer. The last
three have an answer, but have not been solved without code at their present size. In the hillclimb evals, each
subagent, later session and compacted conversation was played by a fresh instance of the model.

## The evals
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
        lines += [f"\n### {category}\n", row("Eval", "Tier", "What it measures"), "|---|---|---|"]
        for each in group:
            link = f"[`{each.name}`](../tests/evals/{each.path.relative_to(EVALS).as_posix()})"
            lines.append(row(link, each.tier + (", judge" if each.judged else ""), each.measures))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
