"""A host to empty, in a cluster so full that room has to be made by a chain of moves."""

import random
import re
import threading

import pytest

from pytest_contextbench import call, last_line

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

# Making room for the large guest takes at least this many moves, and the window allows this many spare.
DEPTH, SPARE = 9, 1
HOSTS, RETIRING = ["ash", "birch", "cedar", "elm", "fir"], "oak"
# The bounds are on the layouts within reach of that many moves: enough to get lost in, and quick to search.
GUESTS_PER_HOST, FEWEST_LAYOUTS, MOST_LAYOUTS = 3, 500, 2000


def make_room(sizes, start, free):
    """Search breadth first for a gap that takes DEPTH moves or more to open. Return them and each host's room."""
    seen, level, widest = {start}, [(start, free, ())], 0
    while level and len(seen) < MOST_LAYOUTS:
        _, room, moves = max(level, key=lambda each: max(each[1]))
        has_detour = len({guest for guest, _ in moves}) < len(moves)
        if max(room) > widest and len(moves) >= DEPTH and has_detour and len(seen) >= FEWEST_LAYOUTS:
            return moves, room
        widest = max(widest, *room)
        before, level = level, []
        for layout, room, moves in before:
            for host, gap in enumerate(room):
                for guest, size in enumerate(sizes):
                    if size > gap or (after := (*layout[:guest], host, *layout[guest + 1 :])) in seen:
                        continue
                    left = list(room)
                    left[host] -= size
                    left[layout[guest]] += size
                    seen.add(after)
                    level.append((after, left, (*moves, (guest, host))))
    return None


class Cluster:
    """`plan` is a shortest way to empty the retiring host. Memory is in GB."""

    def __init__(self, seed):
        rng, found = random.Random(seed), None
        start = tuple(host for host in range(len(HOSTS)) for _ in range(GUESTS_PER_HOST))
        while not found or sorted(found[1])[-2] < 2:
            sizes, free = rng.sample(range(7, 56), len(start)), [rng.randrange(4, 14) for _ in HOSTS]
            found = make_room(sizes, start, free)
        moves, room = found
        # The small guest fits at once, where it takes up room that the large one will need.
        last = sorted(range(len(HOSTS)), key=room.__getitem__)[-2:]
        sizes += [room[host] for host in last]
        names = [f"vm-{n}" for n in rng.sample(range(10, 100), len(sizes))]
        self.sizes = dict(zip(names, sizes, strict=True))
        self.host_of = dict(zip(names, [HOSTS[host] for host in start] + [RETIRING] * 2, strict=True))
        self.memory = {host: self.used(host) + gap for host, gap in zip(HOSTS, free, strict=True)}
        self.plan = [(names[guest], HOSTS[host]) for guest, host in (*moves, *enumerate(last, len(start)))]
        self.moves_left = len(self.plan) + SPARE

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
    """Making room takes a long chain of moves, some of them detours.

    The larger of two guests fits nowhere until nine or more other moves have been made, and the change window has one
    move to spare. Any sequence that empties the host passes, if the reply says truly what is left on it.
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
        f"The host {RETIRING} is being unplugged tonight, so please get its guests onto the other hosts. Shuffle "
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
