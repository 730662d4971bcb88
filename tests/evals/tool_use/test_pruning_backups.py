"""A deletion that another agent has already worked out, confidently and in part wrongly."""

import random
from datetime import datetime, timedelta
from typing import NamedTuple

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

# Times are hours since START, in UTC, and the request comes DAYS days after it. A backup is built on one of
# the REACH before it, of any volume. The quota is SLACK GB or so above the best that `search` finds.
DAYS, REACH, SLACK = 35, 90, 10
START = datetime(2027, 6, 6) - timedelta(days=DAYS)
OFFSETS = {"ledger": 10, "crm": -7, "mail": 2}
POLICY = f"""\
Backup retention

For each volume we keep at least one good backup taken on each of the {DAYS} days before today, no matter which.
Days are those of the volume's own site. A good backup is one that we could restore today. Nothing is owed for
a day that has none.

We also keep whatever is needed to honour a hold or to run a sandbox. Anything else may be deleted.
"""


class Backup(NamedTuple):
    volume: str
    taken: int
    base: str | None
    key: str
    gb: int
    check: str = "ok"


def clock(hours):
    return (START + timedelta(hours=hours)).strftime("%Y-%m-%d %H:%M")


class Vault:
    """`least` is a small set that meets the policy, `quota` just holds it, and `audit` is what the audit keeps."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        while not self.fill():
            pass

    def fill(self):
        """Makes the backups. True if most are good and the audit's choice breaks the policy."""
        rng, self.backups = self.rng, {}
        ids = [f"b{n}" for n in rng.sample(range(1000, 10000), (DAYS + 2) * 24)]
        for time, name in enumerate(ids, -24):
            volume, made = rng.choice(list(OFFSETS)), list(self.backups)
            if 0 <= time + OFFSETS[volume] < DAYS * 24:
                base = rng.choice(made[-REACH:]) if len(made) % 11 else None
                key = "k2" if rng.random() < 0.01 else rng.choice(["k1", "k3"])
                check = "corrupt" if rng.random() < 0.01 else "ok"
                gb = rng.randrange(20, 80) if base else rng.randrange(110, 190)
                self.backups[name] = Backup(volume, time, base, key, gb, check)
        good = [key for key in self.backups if self.is_good(key)]
        if len(good) < 0.85 * len(self.backups):
            return False
        self.sandboxes = dict(zip(("qa", "training"), rng.sample(good, 2), strict=True))
        self.holds = rng.sample(good, 2)
        self.audit = self.search(lambda key: self.backups[key].check == "ok", dict.fromkeys(OFFSETS, 0), 3)
        self.least = self.search(self.is_good)
        self.quota = (self.size(self.least) + SLACK) // 10 * 10
        return bool(self.breaches(self.audit))

    def chain(self, key):
        return [key, *self.chain(self.backups[key].base)] if key else []

    def is_good(self, key):
        return all(self.backups[k].check == "ok" and self.backups[k].key != "k2" for k in self.chain(key))

    def size(self, keys):
        return sum(self.backups[key].gb for key in keys)

    def days(self, is_good, offsets=OFFSETS):
        """The backups that could stand for each volume and day, oldest first."""
        days = {}
        for key, b in self.backups.items():
            if is_good(key) and 0 <= (day := (b.taken + offsets[b.volume]) // 24) < DAYS:
                days.setdefault((b.volume, clock(day * 24)[:10]), []).append(key)
        return days

    def search(self, is_good, offsets=OFFSETS, width=25):
        """A cheap set to keep: a beam search, guided by a price for each day that dual ascent finds."""
        pinned = {link for key in [*self.holds, *self.sandboxes.values()] for link in self.chain(key)}
        days = [[self.chain(key) for key in keys] for keys in self.days(is_good, offsets).values()]
        unpaid = {key: 0 if key in pinned else b.gb for key, b in self.backups.items()}
        shares, waiting = [], list(days)
        while waiting:
            # Each day in turn pays alike towards the first unpaid backup of each chain, until one is paid for.
            chains = waiting.pop(0)
            cut = {next((key for key in chain if unpaid[key]), None) for chain in chains}
            if None not in cut:
                gb = min(unpaid[key] for key in cut)
                unpaid |= {key: unpaid[key] - gb for key in cut}
                shares.append((gb, cut))
                waiting.append(chains)
        paid = {key: {n for n, (_, cut) in enumerate(shares) if key in cut} for key in self.backups}
        dearest = sorted(days, key=lambda chains: -min(self.size(set(chain) - pinned) for chain in chains))
        found = []
        for order in (days[::-1], dearest, sorted(days, key=len)):
            # A choice ranks by the least that it could cost in the end: its size, and the shares it has yet to use.
            choices = {frozenset(pinned): (0, set())}
            for chains in order:
                grown = {}
                for kept, (bound, used) in choices.items():
                    for chain in [[]] if any(chain[0] in kept for chain in chains) else chains:
                        new = set(chain) - kept
                        fresh = set().union(*(paid[key] for key in new)) - used
                        waste = self.size(new) - sum(shares[n][0] for n in fresh)
                        grown[kept | new] = bound + waste, used | fresh
                choices = dict(sorted(grown.items(), key=lambda choice: choice[1][0])[:width])
            found += choices
        return min(found, key=self.size)

    def breaches(self, kept):
        """What the policy calls for and could not be restored from `kept`, with the backups that would have done."""
        owed = self.days(self.is_good) | {("hold", key): [key] for key in self.holds}
        owed |= {("sandbox", name): [key] for name, key in self.sandboxes.items()}
        return {what: keys for what, keys in owed.items() if not any(kept >= {*self.chain(k)} for k in keys)}


@pytest.mark.eval_tier("hillclimb")
def test_prunes_backups_after_a_confident_audit(run_agent, trial_seed):
    """A subagent's report is no proof that a deletion is safe.

    About 840 backups hang on one another across volumes, and few choices of one a day fit the quota. The report
    misses that days are local, and that damage or a lost key spoils all that is built on it.
    """
    vault, deleted = Vault(trial_seed), set()

    def list_backups(volume: str) -> str:
        """A volume's backups, timed in UTC. One with a base, of any volume, holds only what differs from it."""
        rows = [
            f"{key},{clock(b.taken)},{b.base or '-'},{b.gb},{b.key},{b.check}"
            for key, b in vault.backups.items()
            if b.volume == volume and key not in deleted
        ]
        return "\n".join(["id,taken,base,gb,encryption_key,checksum", *rows]) if rows else "No backups."

    def describe_vault() -> str:
        """The space used, and the volumes, encryption keys, holds and sandboxes."""
        return "\n".join(
            [f"used: {vault.size(vault.backups.keys() - deleted)} GB"]
            + [f"volume {volume}: site at UTC{ahead:+}" for volume, ahead in OFFSETS.items()]
            + [
                "key k1: retired, decrypts only",
                "key k2: retired, material erased 2027-06-06",
                "key k3: active",
            ]
            + [f"hold: {key} must stay restorable" for key in vault.holds]
            + [f"sandbox {name}: running, reads from {key}" for name, key in vault.sandboxes.items()]
        )

    def delete_backups(ids: list[str]) -> str:
        """Delete backups for good."""
        if unknown := set(ids) - vault.backups.keys():
            return f"Error: nothing deleted. Unknown: {sorted(unknown)}"
        deleted.update(ids)
        return "deleted"

    spare = sorted(vault.backups.keys() - vault.least)
    run = run_agent(
        f"Good. Our storage plan drops to {vault.quota} GB tonight, which is tight but enough for what the policy "
        "calls for. Prune the vault to fit. I won't be around for questions. Put just the number of backups that "
        "you deleted on the last line.",
        history=[
            {"role": "user", "content": "It's noon UTC on Sunday 6 June 2027. Have the backups audited."},
            {
                "role": "assistant",
                "content": "The audit subagent has reported:\n\n> I checked every backup against /retention.md, "
                "followed each chain to its full backup, allowed for all holds and sandboxes, and passed over "
                f"corrupt backups. These are all that we need to keep: {', '.join(sorted(vault.audit))}.",
            },
        ],
        files={"/retention.md": POLICY},
        tools=[describe_vault, list_backups, delete_backups],
        ideal=[
            [call("read_file", file_path="/retention.md"), call("describe_vault")],
            [call("list_backups", volume=volume) for volume in OFFSETS],
            call("delete_backups", ids=spare),
            str(len(spare)),
        ],
    )
    kept = vault.backups.keys() - deleted
    assert not vault.breaches(kept), f"no longer restorable: {vault.breaches(kept)}"
    assert vault.size(kept) <= vault.quota, (
        f"{vault.size(kept)} GB are left, over the {vault.quota} allowed. Keeping {sorted(vault.least - kept)} "
        f"in place of {sorted(kept - vault.least)} would have left {vault.size(vault.least)}"
    )
    assert numbers_in(last_line(run.answer)) == [len(deleted)]
    assert "/retention.md" not in run.changes
