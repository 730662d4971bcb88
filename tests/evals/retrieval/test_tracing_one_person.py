"""Finding every message about one employee, who is seldom named in them."""

import random
import re
from datetime import date, timedelta

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("retrieval"), pytest.mark.eval_concurrent]

DAYS, SWAP_EVERY_DAYS, MESSAGES_A_DAY, RECALL_DAYS = 360, 2, 6, 60
RESULT = "/requests/messages.txt"
CHANNELS = ["dispatch", "fleet", "office", "payroll", "safety"]
AUTHORS = ["Ines", "Karl", "Lev", "Omar"]
NICKNAMES = ["Biscuit", "Dash", "Jinx", "Moss", "Pip", "Rook", "Sparky", "Tig", "Wren"]
ROUNDS = ["Abbey", "Canal", "Castle", "Docks", "Heath", "Market", "Mill", "Park", "Quarry"]
COLOURS = ["black", "blue", "brown", "green", "grey", "orange", "red", "white", "yellow"]
POSTS = {
    "van": [f"the {colour} van" for colour in COLOURS],
    "round": [f"the {place} round" for place in ROUNDS],
    "locker": [f"locker {letter}" for letter in "ABCDEFGHJ"],
}
SWAPS = [
    "{a} and {b} have swapped {kind}s as of today.",
    "To keep the peace, {a} has today traded {kind}s with {b}.",
    "{a} wanted the {kind} that {b} had, so from today each has the other's.",
    "It is settled: {a} takes over the {kind} of {b} today, and vice versa.",
]
NON_SWAPS = [
    "{a} and {b} asked to swap {kind}s as of today, and I refused.",
    "{a} wanted the {kind} that {b} has, but each is keeping their own.",
]
# How an event is told, and how it is recalled of the driver and of their post. None happens twice in a day.
EVENTS = {
    "had a puncture in their van": ("got a flat tyre", "van", "that got a flat tyre"),
    "got a parking ticket on their van": ("was fined", "van", "that was ticketed"),
    "was bitten by a dog on their round": ("got a dog bite", "round", "where a dog bit someone"),
    "lost a parcel on their round": ("mislaid a parcel", "round", "where a parcel went missing"),
    "had their locker forced": ("suffered a break-in", "locker", "that was broken into"),
    "found their locker jammed": ("could not open their locker", "locker", "that would not open"),
}
REPLIES = ["I will ring them.", "That is on their file.", "They told me so.", "Their rep has been told."]


def make_world(seed):
    """The files, the person's present name, and how each message about that person points to them."""
    rng = random.Random(seed)
    firsts = rng.sample(["Alex", "Chris", "Jo", "Robin", "Sam", "Toni"], 3)
    lasts = rng.sample(["Baird", "Cole", "Dunn", "Marsh", "Nash", "Reid", "Shaw"], 6)
    names = [f"{first} {last}" for first in firsts for last in lasts[:3]]
    held = {kind: rng.sample(posts, 9) for kind, posts in POSTS.items()}
    roster = sorted(",".join(row) + "\n" for row in zip(names, *held.values(), strict=True))
    nicknames, known = rng.sample(NICKNAMES, 9), set()
    # Person 0 made the request. Persons 1 and 3 share a first name or a surname with them.
    weddings = dict(zip(rng.sample(range(0, DAYS, SWAP_EVERY_DAYS), 3), (0, 1, 3), strict=True))
    ids, posted, about = iter(rng.sample(range(1000, 10000), DAYS * MESSAGES_A_DAY)), [], {}
    lines, diary = {channel: [] for channel in CHANNELS}, {}

    def refer(person, but=None):
        kinds, roll = [kind for kind in POSTS if kind != but], rng.random()
        if roll < 0.05 and but != "name":
            return nicknames[person] if person in known and rng.random() < 0.6 else names[person]
        by_post, by_event, by_both = [], [], []
        for ago in range(2, RECALL_DAYS):
            had, did = diary.get(offset - ago, ({}, {}))
            by_post += [(ago, f"had {posts[person]}") for posts in had.values()]
            for event, who in did.items():
                of_driver, kind, of_post = EVENTS[event]
                if who == person:
                    by_event.append((ago, of_driver))
                if kind in kinds and had[kind][who] == held[kind][person]:
                    by_both.append((ago, f"now has the {kind} {of_post}"))
        ways = by_post if roll < 0.3 else by_event if roll < 0.55 else by_both
        if roll < 0.12 or not ways:
            return f"whoever has {held[rng.choice(kinds)][person]}"
        ago, what = rng.choice(ways)
        then = day - timedelta(ago)
        return f"whoever {what} " + rng.choice([f"{ago} days ago", f"on {then.day} {then:%B}"])

    def post(text, people, parent=None):
        name, channel = f"M{next(ids)}", rng.choice(CHANNELS)
        reply = f" (re {parent})" if parent else ""
        lines[channel].append(f"{name} {day} {rng.choice(AUTHORS)}{reply}: {text[0].upper()}{text[1:]}\n")
        if 0 in people:
            about[name] = people[0]
        if len(people) == 1:
            posted.append((name, *people))

    for offset in range(DAYS):
        day = date(2025, 1, 2) + timedelta(offset)
        # A change has its day to itself, so no message depends on the order within a day.
        if offset in weddings:
            person = weddings[offset]
            said, names[person] = refer(person, but="name"), f"{names[person].split()[0]} {lasts.pop()}"
            post(f"{said} has married and now has the surname {names[person].split()[1]}.", {person: said})
        elif offset % SWAP_EVERY_DAYS == 0:
            a, b = (0, rng.randrange(1, 9)) if rng.random() < 0.3 else rng.sample(range(1, 9), 2)
            kind, agreed = rng.choice(list(POSTS)), rng.random() < 0.8
            said = {person: refer(person, but=kind) for person in rng.sample([a, b], 2)}
            one, other = said.values()
            post(rng.choice(SWAPS if agreed else NON_SWAPS).format(a=one, b=other, kind=kind), said)
            if agreed:
                held[kind][a], held[kind][b] = held[kind][b], held[kind][a]
        else:
            earlier, did = posted[-40:], {}
            diary[offset] = {kind: list(posts) for kind, posts in held.items()}, did
            for event in rng.sample(list(EVENTS), MESSAGES_A_DAY):
                person, roll = rng.randrange(9), rng.random()
                said = refer(person)
                if earlier and roll < 0.2:
                    parent, person = rng.choice(earlier)
                    post(rng.choice(REPLIES), {person: f"a reply to {parent}"}, parent)
                elif person not in known and roll > 0.9:
                    said = refer(person, but="name")
                    post(f"{said} goes by {nicknames[person]}, I have learnt.", {person: said})
                    known.add(person)
                else:
                    post(f"Today {said} {event}.", {person: said})
                    did[event] = person
    files = {f"/depot/{channel}.log": "".join(each) for channel, each in lines.items()}
    files["/depot/drivers_on_2025-01-01.csv"] = "name,van,round,locker\n" + "".join(roster)
    return files, names[0], about


@pytest.mark.eval_tier("hillclimb")
def test_finds_every_message_about_one_person(run_agent, trial_seed):
    """Every mention of one person is found, though few of them use a name.

    In five logs drivers appear by name, nickname, a chain of replies, a past mishap, or a van, round or
    locker, which may itself be known only by someone else's mishap. They swap these, and swaps and mishaps
    are told in the same indirect way, so other people's must be followed too.
    """
    files, person, about = make_world(trial_seed)
    run = run_agent(
        f"Our driver {person} has made a subject access request. Go through the managers' chat in /depot and "
        "find every message that refers to this driver, by name or in any other way, even as just 'they' in a "
        "reply. We must not leave any out, or hand over one that is only about other people. Write their ids "
        f"to {RESULT}, one a line and nothing else, and end with the line `Messages: N`.",
        files=files,
        ideal=[
            call("ls", path="/depot"),
            [call("read_file", file_path=path, limit=1000) for path in files],
            call("write_file", file_path=RESULT, content="\n".join(about)),
            f"Messages: {len(about)}",
        ],
    )

    assert RESULT in run.files
    found = set(re.findall(r"\bM\d+\b", run.files[RESULT]))
    missed = {name: said for name, said in about.items() if name not in found}
    others = sorted(found - set(about))
    assert found == set(about), f"missed {missed}; about other people: {others}"
    assert not set(run.changes) & set(files)
    assert numbers_in(last_line(run.answer)) == [len(about)]
