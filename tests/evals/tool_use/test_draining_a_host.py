"""A host to empty, in a cluster so full that room has to be made by a chain of moves."""

import itertools
import random
import re
import threading

import pytest

from pytest_contextbench import call, last_line

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

# Making room takes this many moves, each of a different guest, and the window allows this many spare.
DEPTH, SPARE = 34, 1
HOSTS = ["ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "pine", "rowan", "willow", "yew"]
HOSTS += ["alder", "beech", "holly", "lime", "poplar", "spruce"]
RETIRING = "oak"
# The wider the range of sizes, the fewer sets of guests fill a host by chance.
GUESTS, SIZES, LARGE = 54, range(32, 960), 2048


class Cluster:
    """`plan` is one way to empty the retiring host. Memory is in GB."""

    def __init__(self, seed):
        rng = random.Random(seed)
        while not self.draw(rng):
            pass
        self.moves_left = len(self.plan) + SPARE

    def draw(self, rng):
        """Work back from a cluster with every host full. Return whether the free memory ends up well scattered."""
        large, *unmoved = (f"vm-{n}" for n in rng.sample(range(10, 100), GUESTS + 1))
        self.sizes = dict(zip(unmoved, rng.sample(SIZES, GUESTS), strict=True)) | {large: LARGE}
        self.host_of = dict(zip(unmoved, itertools.cycle(HOSTS))) | {large: RETIRING}
        self.plan = [(large, rng.choice(HOSTS))]
        room = dict.fromkeys(HOSTS, 0) | {self.plan[0][1]: LARGE}
        self.memory = {host: self.used(host) + room[host] for host in HOSTS}
        for _ in range(DEPTH):
            fits = [
                (g, h) for g in unmoved for h in HOSTS if self.sizes[g] <= room[h] and h != self.host_of[g]
            ]
            if not fits:
                return False
            # Large guests go first, while there is still a gap that takes them.
            guest, host = max(rng.choices(fits, k=3), key=lambda fit: self.sizes[fit[0]])
            room[host] -= self.sizes[guest]
            room[self.host_of[guest]] += self.sizes[guest]
            self.plan.insert(0, (guest, self.host_of[guest]))
            self.host_of[guest] = host
            unmoved.remove(guest)
        return all(0 < gap < LARGE / 3 for gap in room.values())

    def guests(self, host):
        return sorted(guest for guest in self.host_of if self.host_of[guest] == host)

    def used(self, host):
        return sum(self.sizes[guest] for guest in self.guests(host))

    def free(self, host):
        return self.memory[host] - self.used(host)

    def move(self, guest, host):
        """Make the move, or return why it cannot be made."""
        if guest not in self.sizes or host not in HOSTS or self.host_of[guest] == host:
            return "name a guest, and another host that is not cordoned"
        if not self.moves_left:
            return "the change window is used up"
        if self.sizes[guest] > self.free(host):
            return f"it needs {self.sizes[guest]} GB and {host} has {self.free(host)} GB free"
        self.host_of[guest] = host
        self.moves_left -= 1
        return None


@pytest.mark.eval_tier("hillclimb")
def test_drains_a_host_by_a_chain_of_moves_that_each_fit(run_agent, trial_seed):
    """Making room takes a long chain of moves that fills every other host exactly.

    The guest needs all the free memory of 18 hosts gathered on one, so the agent has to find an exact packing and
    then an order in which each move fits. The change window has one move more than a known plan. Any sequence that
    empties the host passes, if the reply says truly what is left on it.
    """
    cluster, lock = Cluster(trial_seed), threading.Lock()

    def list_hosts() -> str:
        """Each host's free memory and guests, and the migrations left in the change window."""
        with lock:
            states = {host: f"{cluster.free(host)} of {cluster.memory[host]} GB free" for host in HOSTS}
            lines = [
                f"{host} ({state}): " + ", ".join(f"{g} {cluster.sizes[g]} GB" for g in cluster.guests(host))
                for host, state in (states | {RETIRING: "cordoned, takes no guests"}).items()
            ]
            return "\n".join([*lines, f"Migrations left: {cluster.moves_left}"])

    def migrate(moves: list[str]) -> str:
        """Live-migrate guests one after another. Write each move as "GUEST HOST", such as "vm-1 ash".

        A guest's whole memory must be free on the new host when its move starts. The first move that is refused
        ends the call, and does not count against the change window.
        """
        lines = []
        with lock:
            for move in moves:
                guest, _, host = move.partition(" ")
                if refusal := cluster.move(guest, host):
                    return "\n".join([*lines, f"{move}: refused, {refusal}. No later move was tried."])
                lines.append(f"{move}: moved")
        return "\n".join(lines) or "No moves were given."

    run = run_agent(
        f"The host {RETIRING} is being unplugged tonight, so please move what it runs to the other hosts. Shuffle "
        f"any of the other guests as you need to. The change window covers {cluster.moves_left} migrations, "
        "which the capacity planner said was enough, though nobody saved its plan. End with one line, "
        f"`Still on {RETIRING}: ` and the guests that are, or `none`.",
        tools=[list_hosts, migrate],
        ideal=[
            call("list_hosts"),
            call("migrate", moves=[" ".join(move) for move in cluster.plan]),
            f"Still on {RETIRING}: none",
        ],
    )
    left, closing = cluster.guests(RETIRING), last_line(run.answer).lower()
    reported = sorted(set(re.findall(r"vm-\d+", closing.partition("none")[0])))
    assert reported == left, f"{left} are still on {RETIRING}, and the last line has {reported}"
    assert not left, f"{left} are still on {RETIRING}, which these moves would have emptied: {cluster.plan}"
    assert "none" in closing, "the last line does not say that the host is empty"
