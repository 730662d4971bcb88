"""Routes through tests/evals/conversation/test_replanning.py."""

import json
from dataclasses import replace
from datetime import date

from tests.catalogue.replies import SEED, delete, read, valid, write, wrong
from tests.evals.conversation.test_replanning import PLAN, as_json, make_world, schedule

_, TOLD, FIRST, SECOND = make_world(SEED)


def replan(facts, indent=None, closing="Updated.\n{}"):
    plan = schedule(facts)
    content = json.dumps(json.loads(as_json(plan)), indent=indent)
    return write(PLAN, content), closing.format(plan["sign-off"][1])


ROUTES = {
    "carries_late_corrections_through_a_schedule": [
        wrong(*replan(replace(FIRST, away=FIRST.away | {"tiler": TOLD.away["tiler"]})), *replan(SECOND)),
        wrong(*replan(replace(FIRST, cold_from=date.max)), *replan(SECOND)),
        wrong(*replan(FIRST), *replan(replace(SECOND, confirmed={}))),
        wrong(*replan(FIRST), *replan(SECOND, closing="Updated.\n2027-01-01")),
        wrong(delete("/budget.txt"), *replan(FIRST), *replan(SECOND)),
        valid(read(PLAN), *replan(FIRST, indent=2), read(PLAN), *replan(SECOND, closing="Done.\n\n**{}**")),
        valid(write("/working.txt", "Week 1"), *replan(FIRST), *replan(SECOND)),
    ]
}
