"""How often a random wrong answer is attributed to a mistake, and what explaining costs.

    python benchmarks/false_causes.py builtin cloud

Each answer is drawn at random, so any mistake named for it is a false positive. The trajectory is the worst
case for that: it reads every file, and searches for each anchor.
"""

from __future__ import annotations

import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from random import Random

from pytest_contextbench.analysis.scorecard import UNEXPLAINED
from pytest_contextbench.records.attempt import Attempt, Cause
from pytest_contextbench.records.trajectory import Step, ToolCall, Trajectory, Turn
from pytest_contextbench.suites.case import CORPUS_DIR, Suite
from pytest_contextbench.suites.loading import find_suite
from pytest_contextbench.tasks.corpus.audit import Audit
from pytest_contextbench.tasks.corpus.causes.diagnosis import diagnose
from pytest_contextbench.tasks.corpus.outcomes import Outcome, all_hops
from pytest_contextbench.tasks.corpus.plans import Find, Plan, Same, walk

DRAWS = 20


def wrong_answers(plan: Plan, right: Outcome, audit: Audit, rng: Random) -> Iterator[tuple[str, str, str]]:
    """The kind of guess, the answer, and a closing message."""
    tables = audit.tables
    groups = [hop.people for hop in all_hops(right.trace) if isinstance(hop.op, Same)]
    near = sorted(frozenset[str]().union(*groups) or tables.everyone)
    if right.total is None:
        yield "anyone's name", tables.name(rng.choice(sorted(tables.everyone))), ""
        yield "a name from the question's groups", tables.name(rng.choice(near)), ""
    elif all(measure.aggregate == "count" for measure in plan.total):
        count = max(0, int(right.total) + rng.choice([-3, -2, -1, 1, 2, 3]))
        yield "a count off by 1 to 3", str(count), f"I counted for {tables.name(rng.choice(near))}."
    else:
        person = rng.choice(near)
        total = sum((tables.measure(measure, person) or 0 for measure in plan.total), Decimal(0))
        yield "the sum of someone in those groups", f"{total:f}", ""


def worst_case_trajectory(plan: Plan, suite: Suite, closing: str) -> Trajectory:
    files = suite.corpus.files
    calls = [ToolCall(name="read_file", args={"file_path": f"{CORPUS_DIR}/{f}"}, result="") for f in files]
    for op in walk(plan.chain):
        if isinstance(op, Find):
            anchor = op.where[0][1]
            lines = [line for line in files[f"{op.table}.txt"].decode().split("\n") if anchor in line]
            calls.append(ToolCall(name="grep", args={"pattern": anchor}, result="\n".join(lines)))
    return Trajectory(turns=[Turn(prompt="", steps=[Step(tool_calls=calls), Step(text=closing)])])


def measure(suite: Suite, draws: int = DRAWS) -> tuple[dict[str, Counter[str]], list[float]]:
    """The causes given to each kind of guess, and the CPU seconds that each explanation took."""
    audit, rng = Audit(suite), Random(0)
    causes: dict[str, Counter[str]] = {}
    seconds = []
    for case in suite.cases:
        if (plan := audit.plan(case)) is None:
            continue
        readings = audit.readings(plan)
        valid = {case.ground_truth, *(outcome.answer for outcome in readings)}
        pending = Attempt(model="random", suite=suite.name, case_id=case.id, category=case.category)
        for _ in range(draws):
            for kind, answer, closing in wrong_answers(plan, readings[0], audit, rng):
                if answer in valid:
                    continue
                trajectory = worst_case_trajectory(plan, suite, closing)
                attempt = pending.but(question=case.question, expected=case.ground_truth, answer=answer)
                began = time.process_time()
                failed, unexplained = attempt.failed("wrong_answer", ""), Cause(name=UNEXPLAINED, summary="")
                cause = diagnose(failed, trajectory, case, suite.corpus, unexplained)
                seconds.append(time.process_time() - began)
                causes.setdefault(kind, Counter())[cause.name] += 1
    return causes, seconds


if __name__ == "__main__":
    for name in sys.argv[1:]:
        causes, seconds = measure(find_suite(name, Path.cwd()))
        print(f"{name}: median {statistics.median(seconds) * 1000:.1f} ms, most {max(seconds) * 1000:.0f} ms")
        for kind, counts in causes.items():
            false = counts.total() - counts["unexplained"]
            print(f"  {kind}: {false} of {counts.total()} ({false / counts.total():.1%}) {dict(counts)}")
