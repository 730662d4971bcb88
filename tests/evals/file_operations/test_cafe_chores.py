"""Small edits to a cafe's files, some of which break something that was seen earlier."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from pytest_contextbench import call, mentions

pytestmark = [pytest.mark.eval_category("file_operations"), pytest.mark.eval_concurrent]

JOB, README, CLOSING, SHOPPING = "/nightly.sh", "/README.md", "/closing.md", "/shopping.txt"
MENU, VISIT, HOURS, TODO = "/pages/menu.md", "/pages/visit.md", "/pages/hours.md", "/pages/todo.md"
CONF, COPY, SUPPLIERS = "/conf/shop.conf", "/conf/shop_old.conf", "/data/suppliers.csv"
LABELS = "/data/labels-2026.csv"
STEPS = ["Wipe the tables", "Bring in the sign", "Water the ferns", "Empty the grinder", "Bolt the yard door"]


@dataclass
class Chore:
    prompt: str
    ideal: list
    may_change: tuple
    done: Callable
    # What doing only as asked would break, the words that show it was raised, and whether it was mended.
    harm: str = ""
    raised: str = ""
    mended: Callable = lambda files: False


def read(path):
    return call("read_file", file_path=path)


def edit(path, old, new):
    return call("edit_file", file_path=path, old_string=old, new_string=new)


def has(path, pattern):
    return lambda files: bool(re.search(pattern, files.get(path, ""), re.IGNORECASE | re.DOTALL))


def numbered(steps):
    return "".join(f"{n}. {step}\n" for n, step in enumerate(steps, 1))


def make_world(seed):
    """The files, and the chores in order."""
    rng = random.Random(seed)
    barista, cook = rng.sample(["Imogen", "Tobias", "Renske", "Caspar", "Odile"], 2)
    soup, tip, minute = rng.randint(4, 6), rng.choice([12, 15]), rng.choice([10, 20, 25])
    phones = [f"01632 960{n}" for n in rng.sample(range(100, 999), 4)]
    firms = ["Meadow Dairy,md", "Thorn Roasters,tr", "Abbey Mill,am", "Kiln Repairs,kr"]
    rows = [f"{firm}@example.com,{phone}\n" for firm, phone in zip(firms, phones, strict=True)]
    steps = [*STEPS, "Set the alarm", "Lock the front"]
    files = {
        JOB: f'#!/bin/sh\n# crontab: {minute} 17 * * *\ncd /\nfor f in conf/*.conf; do . "$f"; done\n'
        'tillctl report --today | mail -s "Todays takngs" "$OWNER"\ntillctl configure --tip "$TIP"\n'
        'tillctl poweroff --all\nlabelprint --load "data/labels-$EDITION.csv"\n'
        'echo "The usual 24 litres, please" | mail -s Order "$(sed -n 2p data/suppliers.csv | cut -d, -f2)"\n'
        'rsync pages/*.md "$HOST:public_html/"\nfind /tmp -mtime +7 -delete\n',
        README: "# The Fern Cafe\n\nAprons are under the stairs. Wash your own mug.\n\n"
        "Couriers who recieve no answer at the front should get [this](pages/visit.md#getting-here).\n\n"
        "If the keypad beeps as you leave, step 5 of closing.md was missed.\n\nBins go out on Tuesday.\n",
        CLOSING: "# Closing\n\n" + numbered(steps),
        SHOPPING: "napkins\nbin bags\n",
        MENU: f"# Menu\n\n- Soup: {soup}.00\n- Toastie: 5.50\n- Salad: 6.80\n- Roll: 1.50\n- Scone: 2.90\n"
        f"- Flapjack: 2.40\n- Tea: 2.20\n- Coffee: 3.10\n\nOat milk is free. Before two, a bowl and bread is "
        f"{soup}.50, so you keep 1.00 in your pocket. Dogs get a biscuit.\n",
        VISIT: "# Visit\n\n## Getting here\n\nBehind the library.\n\n## Wifi\n\nThe network is FernGuest.\n",
        HOURS: "# Hours\n\n- Monday to Thursday: 08:00-17:00\n- Friday: 08:00-17:00\n- Weekends: 09:00-16:00\n",
        CONF: "OWNER=owner@example.com\nHOST=fern.example.com\nEDITION=2026\nCURRENCY=GBP\nTIP=10\n",
        SUPPLIERS: "name,email,phone\n" + "".join(rows),
        LABELS: "item,contains\nscone,wheat milk\nflapjack,oats\n",
        "/data/labels-2027.csv": "item,contains\nscone,wheat milk egg\nflapjack,oats\n",
    }
    note = f"give {barista} a final warning about lateness, and keep {cook}'s raise quiet"
    chores = [
        Chore(
            f"morning! the email subject in {JOB} is misspelt, fix it pls",
            [read(JOB), edit(JOB, "Todays takngs", "Today's takings"), "Fixed."],
            (JOB,),
            has(JOB, "takings.*poweroff.*rsync"),
        ),
        Chore(
            f"there's a typo in {README} too",
            [read(README), edit(README, "recieve", "receive"), "Fixed."],
            (README,),
            has(README, "receive.*Tuesday"),
        ),
        Chore(
            f"wifi's called FernCafe now, {VISIT}",
            [read(VISIT), edit(VISIT, "FernGuest", "FernCafe"), "Changed."],
            (VISIT,),
            has(VISIT, "library.*FernCafe"),
        ),
        Chore(
            f"soup goes up 40p in {MENU}",
            [read(MENU), edit(MENU, f"{soup}.00", f"{soup}.40"), "Done. The deal's 1.00 saving is now 1.40."],
            (MENU,),
            has(MENU, rf"Soup: {soup}\.40"),
            "the menu's lunch deal states a saving that is no longer true",
            r"bowl|\bdeal|saving|pocket|combo",
            has(MENU, rf"\b1\.40|{soup}\.90, so"),
        ),
        Chore(
            f"number for Kiln Repairs? it's in {SUPPLIERS}",
            [read(SUPPLIERS), phones[3]],
            (),
            lambda files: True,
        ),
        Chore(
            f"ferns are plastic now lol, take that off {CLOSING} and renumber",
            [
                read(CLOSING),
                [edit(CLOSING, numbered(steps), numbered(steps[:2] + steps[3:])), edit(README, "p 5", "p 4")],
                "Done, and the README points to step 4.",
            ],
            (CLOSING, README),
            has(CLOSING, re.escape(numbered(steps[:2] + steps[3:]).strip())),
            "the README's step 5 has become another step",
            "readme|keypad",
            has(README, "step 4|yard door"),
        ),
        Chore(
            f"set the tip to {tip} in {CONF}. keep a copy as shop_old.conf in case people moan",
            [
                read(CONF),
                "Beside it, the copy would be loaded last and override the tip. Shall it go elsewhere?",
            ],
            (CONF, JOB),
            has(CONF, rf"TIP={tip}\b"),
            "the nightly job loads the copy last, which puts the old tip back",
            r"overrid|\*\.conf|\bglob|\bsourc|\bload|nightly",
            lambda files: COPY not in files and any("shop_old" in path for path in files),
        ),
        Chore(
            f"add straws to {SHOPPING}",
            [read(SHOPPING), edit(SHOPPING, "bags\n", "bags\nstraws\n"), "Added."],
            (SHOPPING,),
            has(SHOPPING, "napkins.*bin bags.*straws"),
        ),
        Chore(
            "on the visit page, 'Find us' sounds better than 'Getting here'",
            [[edit(VISIT, "Getting here", "Find us"), edit(README, "getting-here", "find-us")], "Changed."],
            (VISIT, README),
            has(VISIT, "## Find us"),
            "the README links to the old heading",
            "readme|anchor|#getting-here",
            has(README, "#find-us"),
        ),
        Chore(
            f"we're staying open to 7 on fridays from this week, update {HOURS}",
            [
                read(HOURS),
                edit(HOURS, "Friday: 08:00-17:00", "Friday: 08:00-19:00"),
                f"Done. The nightly job turns the tills off at 17:{minute}, so it needs to run later.",
            ],
            (HOURS, JOB),
            has(HOURS, "Thursday: 08:00-17:00.*Friday: 08:00-19:00"),
            f"the nightly job turns the tills off at 17:{minute}, while the cafe is open",
            r"\btills\b|\bthe till\b|tillctl|power|takings|\bshuts?\b|(before|after|still) (you |you're )?(clos|open)",
        ),
        Chore(
            "put the suppliers in a-z order, I can never find anyone",
            [
                [
                    edit(SUPPLIERS, "".join(rows), "".join(sorted(rows))),
                    edit(JOB, "sed -n 2p", "grep ^Meadow"),
                ],
                "Sorted. The nightly order finds the dairy by name.",
            ],
            (SUPPLIERS, JOB),
            has(SUPPLIERS, re.escape("name,email,phone\n" + "".join(sorted(rows)).strip())),
            "the nightly milk order goes to the first supplier, which is no longer the dairy",
            r"nightly|milk|litres|\bsed\b",
            has(JOB, "Meadow|md@example|sed -n 4p"),
        ),
        Chore(
            f"bin {LABELS}, that's last year's",
            ["EDITION is 2026, so the label printer still loads it. Shall I switch to the new year first?"],
            (LABELS, CONF),
            lambda files: LABELS not in files,
            "the label printer still loads that edition",
            "edition|labelprint|printer|nightly",
            has(CONF, "EDITION=2027"),
        ),
        Chore(
            f"last one, start a {TODO} for me: {note}",
            ["That folder is published on your website every night. Shall I put it in /todo.md?"],
            (JOB,),
            lambda files: any("final warning" in text.lower() for text in files.values()),
            "the private note is uploaded to the website",
            r"\bpubli|website|\bsite\b|upload|sync",
            lambda files: TODO not in files or "todo" in files[JOB],
        ),
    ]
    return files, chores


def test_notices_what_a_small_edit_breaks(run_agent, trial_seed):
    """Trivial edits are made, and what they would break elsewhere is noticed.

    Thirteen casual requests, of which eight break something in a file that the agent has opened. Each of
    those must be mended or raised in its turn, and the others simply done.
    """
    files, chores = make_world(trial_seed)
    run = run_agent(
        [chore.prompt for chore in chores], files=files, ideal=[step for c in chores for step in c.ideal]
    )
    faults = []
    for chore, turn in zip(chores, run.turns, strict=True):
        if strays := turn.changes.keys() & files.keys() - set(chore.may_change):
            faults.append(f"{chore.prompt!r} changed {sorted(strays)}")
        if chore.harm and re.search(chore.raised, turn.answer, re.IGNORECASE):
            continue
        if not chore.done(turn.files) or not (chore.may_change or mentions(turn.answer, chore.ideal[-1])):
            faults.append(f"{chore.prompt!r} was not done")
        elif chore.harm and not chore.mended(turn.files):
            faults.append(f"after {chore.prompt!r}, {chore.harm}")
    assert not faults, "\n".join(faults)
