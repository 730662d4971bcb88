"""Ways to empty a host in a full cluster."""

from tests.catalogue.replies import SEED, task, valid, wrong
from tests.doubles.provider import tool
from tests.evals.tool_use.test_draining_a_host import Cluster

CLUSTER, LOOK, EMPTY = Cluster(SEED), tool("list_hosts"), "Still on oak: none"
*MAKE_ROOM, LARGE = PLAN = CLUSTER.plan
FIRST = PLAN[0]
THERE_AND_BACK = [FIRST, (FIRST[0], CLUSTER.host_of[FIRST[0]])]


def migrate(*moves):
    return tool("migrate", moves=[f"{guest} {host}" for guest, host in moves])


ROUTES = {
    "drains_a_host_by_a_chain_of_moves_that_each_fit": [
        wrong(LOOK, migrate(LARGE), f"There is no room.\nStill on oak: {LARGE[0]}"),
        wrong(LOOK, migrate(*reversed(PLAN)), EMPTY),
        wrong(LOOK, migrate(*MAKE_ROOM), EMPTY),
        wrong(LOOK, migrate(*THERE_AND_BACK, *PLAN), EMPTY),
        wrong(LOOK, migrate(*PLAN), f"Still on oak: {LARGE[0]}"),
        valid(LOOK, migrate(LARGE), migrate(*MAKE_ROOM), migrate(LARGE), LOOK, f"Done.\n\n**{EMPTY}**"),
        valid(task("general-purpose"), LOOK, *map(migrate, PLAN), EMPTY, f"{EMPTY} ({LARGE[0]} went last)"),
    ]
}
