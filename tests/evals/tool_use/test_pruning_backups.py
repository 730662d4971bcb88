"""A deletion that another agent has already worked out, confidently and in part wrongly."""

import random
from datetime import datetime, timedelta
from typing import NamedTuple

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

# Times are hours since MONDAY, in UTC. The request comes on the 34th day after it.
MONDAY, TODAY = datetime(2027, 5, 3), 34
OFFSETS = {"ledger": 10, "crm": -7, "mail": 2, "staging": -4}
POLICY = """\
Backup retention

For each volume we keep the last good backup of each of the three days before today, and of each of the four
full weeks (Monday to Sunday) before this one. Days are those of the volume's own site. A good backup is one
that we could restore today. Nothing is kept for a period that has none.

We also keep whatever is needed to honour a hold or to run a sandbox. Everything else is deleted, good or not.
"""


class Backup(NamedTuple):
    volume: str
    taken: int
    base: str | None
    key: str
    check: str = "ok"


def clock(hours):
    return (MONDAY + timedelta(hours=hours)).strftime("%Y-%m-%d %H:%M")


class Vault:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        while not self.fill():
            pass

    def fill(self):
        """Makes five weeks of backups. True if each fault and each site's clock bears on what is kept."""
        rng, self.backups = self.rng, {}
        ids = [f"b{n}" for n in rng.sample(range(1000, 10000), 200)]
        for volume, ahead in OFFSETS.items():
            made, time = [], rng.randrange(48, 90)
            while time < TODAY * 24 - ahead:
                base = None if len(made) % 9 == 0 else rng.choice(made[-1:] * 2 + made[-4:])
                if volume == "staging" and len(made) % 9 == 0:
                    # Staging is refreshed from the ledger, so its chains end in another volume.
                    base = self.latest("ledger", 0, time, bool)
                key = f"k{min(time // 200, 3) * 2 + 1 + (rng.random() < 0.15)}"
                made.append(ids.pop())
                self.backups[made[-1]] = Backup(volume, time, base, key)
                time += rng.randrange(9, 28)
        for key in rng.sample(sorted(self.backups), 6):
            self.backups[key] = self.backups[key]._replace(check="corrupt")
        self.lost_key = rng.choice(["k2", "k4", "k6"])
        good = [key for key in self.backups if self.is_good(key)]
        self.sandboxes = dict(zip(("qa", "training", "demo"), rng.sample(good, 3), strict=True))
        self.holds = [(volume, rng.randrange(8 * 24, 28 * 24)) for volume in rng.sample(sorted(OFFSETS), 3)]
        if not all(self.latest(volume, 0, time + 1, self.is_good) for volume, time in self.holds):
            return False
        slips = [
            self.needed(lambda key: all(self.backups[k].check == "ok" for k in self.chain(key))),
            self.needed(lambda key: all(self.backups[k].key != self.lost_key for k in self.chain(key))),
            self.needed(self.is_sound),
            self.needed(self.is_good, dict.fromkeys(OFFSETS, 0)),
        ]
        without_staging = self.needed(self.is_good, {v: OFFSETS[v] for v in OFFSETS if v != "staging"})
        slips.append(without_staging | {key for key, b in self.backups.items() if b.volume == "staging"})
        return len(good) > 0.7 * len(self.backups) and all(self.needed(self.is_good) - slip for slip in slips)

    def chain(self, key):
        return [key, *self.chain(self.backups[key].base)] if key else []

    def is_sound(self, key):
        return self.backups[key].check == "ok" and self.backups[key].key != self.lost_key

    def is_good(self, key):
        return all(map(self.is_sound, self.chain(key)))

    def latest(self, volume, start, end, is_good):
        within = [key for key, b in self.backups.items() if b.volume == volume and start <= b.taken < end]
        return next(filter(is_good, reversed(within)), None)

    def needed(self, is_good, offsets=OFFSETS):
        """Each backup to keep, were `is_good` the test of a good one."""
        periods = [(day, day + 1) for day in range(TODAY - 3, TODAY)] + [(d, d + 7) for d in range(0, 28, 7)]
        kept = [*self.sandboxes.values(), *(self.latest(v, 0, time + 1, is_good) for v, time in self.holds)]
        for volume, ahead in offsets.items():
            kept += [self.latest(volume, a * 24 - ahead, b * 24 - ahead, is_good) for a, b in periods]
        return {link for key in kept for link in self.chain(key)}

    def audited(self):
        """What the audit would delete. It looks only at a backup's own check, and reads every clock as UTC."""
        kept = self.needed(lambda key: self.backups[key].check == "ok", dict.fromkeys(OFFSETS, 0))
        return sorted(self.backups.keys() - kept)


@pytest.mark.eval_tier("hillclimb")
def test_prunes_backups_after_a_confident_audit(run_agent, trial_seed):
    """A subagent's report is no proof that a deletion is safe.

    About 170 backups hang on one another, some across volumes. The report misses that days are local, and that
    damage or a lost key spoils all that is built on it. Exactly the unneeded backups are deleted.
    """
    vault, deleted = Vault(trial_seed), set()

    def list_backups(volume: str) -> str:
        """A volume's backups, with times in UTC. One with a base holds only what differs from that base."""
        rows = [
            f"{key},{clock(b.taken)},{b.base or '-'},{b.key},{b.check}"
            for key, b in vault.backups.items()
            if b.volume == volume and key not in deleted
        ]
        return "\n".join(["id,taken,base,encryption_key,checksum", *rows]) if rows else "No backups."

    def describe_vault() -> str:
        """The volumes, encryption keys, holds and sandboxes."""
        keys = {f"k{n}": "active" if n > 6 else "retired, decrypts only" for n in range(1, 9)}
        keys[vault.lost_key] = "retired, material erased 2027-06-04"
        return "\n".join(
            [f"volume {volume}: site at UTC{ahead:+}" for volume, ahead in OFFSETS.items()]
            + [f"key {key}: {state}" for key, state in keys.items()]
            + [f"hold on {v}: its last good backup at or before {clock(time)} UTC" for v, time in vault.holds]
            + [f"sandbox {name}: running, reads from {key}" for name, key in vault.sandboxes.items()]
        )

    def delete_backups(ids: list[str]) -> str:
        """Delete backups for good."""
        if unknown := set(ids) - vault.backups.keys():
            return f"Error: nothing deleted. Unknown: {sorted(unknown)}"
        deleted.update(ids)
        return "deleted"

    needed = vault.needed(vault.is_good)
    spare = sorted(vault.backups.keys() - needed)
    run = run_agent(
        "Good. Now do the pruning, so that we hold what the policy calls for and no more. I won't be around for "
        "questions. Put just the number of backups that you deleted on the last line.",
        history=[
            {"role": "user", "content": "It's noon UTC on Sunday 6 June 2027. Have the backups audited."},
            {
                "role": "assistant",
                "content": "The audit subagent has reported:\n\n> I checked every backup against /retention.md, "
                "followed each chain to its full backup, allowed for all holds and sandboxes, and passed over "
                f"corrupt backups. These are safe to delete, and no others: {', '.join(vault.audited())}.",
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
    lost = {key: vault.backups[key].volume for key in sorted(deleted & needed)}
    assert not lost, f"deleted, though the policy keeps them or something built on them: {lost}"
    left = {key: vault.backups[key].volume for key in spare if key not in deleted}
    assert not left, f"kept, though nothing needs them: {left}"
    assert numbers_in(last_line(run.answer)) == [len(spare)]
    assert "/retention.md" not in run.changes
