"""Taking back a change to a price list that other people have built on since."""

import csv
import random

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("file_operations"), pytest.mark.eval_concurrent]

PRICES, HAMPERS, JOURNAL, BACKUP = (
    f"/shop/{name}" for name in ("prices.csv", "hampers.csv", "journal.txt", "backup-monday.csv")
)
SHELVES, SUPPLIERS = ["tea", "jam", "oil", "nuts"], ["Arden", "Brook", "Colby"]
# The size: at most 90 items, and about ten commands a round each night. 60 and 3 are easier.
ITEMS, ROUNDS, RISE = 90, 8, 60
README = """# The shop's prices

prices.csv has one row an item, in cents. hampers.csv has one row a hamper. A hamper costs the sum of its
contents less 50, and whoever changes a price brings the hampers into line.

By day, staff type single prices straight into the list. Other changes are queued as commands. Each night a
job adds the day's edits to journal.txt, then runs and logs the commands one by one, each on the list as it
then stands. A command picks all its items before it changes any, and of two at one price it picks the lower
code first. On Mondays the job ends by saving a backup. Only the job writes the journal and the backup.
"""
COMMANDS = {
    "under": "add {by} to every item on the {shelf} shelf that is under {limit}",
    "over": "take {by} off every item from {supplier} that is at {limit} or more",
    "dearest": "take {by} off the three dearest items on the {shelf} shelf",
    "cheapest": "add {by} to the three cheapest items from {supplier}",
    "average": "take {by} off every item on the {shelf} shelf that is above that shelf's mean price",
    "below": "add {by} to every item from {supplier} that is cheaper than {code}",
    "hamper": "take {by} off the dearest single item in {hamper}, counting those in any hamper inside it",
    "reverse": "give back or take back what #{earlier} took off or added, on the items that it picked",
    "match": "set {code} to the price of {other} plus {by}",
    "shelf": "move {code} to the {shelf} shelf",
    "supplier": "change the supplier of {code} to {supplier}",
    "typed": "typed {limit} for {code}",
    "rise": "added {by} to every item from {supplier}",
}
SWEEPS = ["under", "over", "dearest", "cheapest", "average", "below"]


def unpacked(code, hampers):
    """The items in a hamper, with those in any hamper inside it."""
    return [item for each in hampers[code] for item in unpacked(each, hampers)] if code in hampers else [code]


def replay(items, hampers, commands):
    items, moves = {code: dict(item) for code, item in sorted(items.items())}, {}
    for command in commands:
        kind, by, limit, code = command["kind"], command["by"], command["limit"], command["code"]
        price = {each: item["price"] for each, item in items.items()}
        shelved = [each for each in items if items[each]["shelf"] == command["shelf"]]
        supplied = [each for each in items if items[each]["supplier"] == command["supplier"]]
        packed = sorted(unpacked(command["hamper"], hampers))
        average = sum(map(price.get, shelved)) / len(shelved)
        moves[command["number"]] = {
            "under": {each: by for each in shelved if price[each] < limit},
            "over": {each: -by for each in supplied if price[each] >= limit},
            "dearest": dict.fromkeys(sorted(shelved, key=lambda each: -price[each])[:3], -by),
            "cheapest": dict.fromkeys(sorted(supplied, key=price.get)[:3], by),
            "average": {each: -by for each in shelved if price[each] > average},
            "below": {each: by for each in supplied if price[each] < price[code]},
            "hamper": {max(packed, key=price.get): -by},
            "reverse": {each: -move for each, move in moves.get(command["earlier"], {}).items()},
            "match": {code: price[command["other"]] + by - price[code]},
            "typed": {code: limit - price[code]},
            "rise": dict.fromkeys(supplied, by),
        }.get(kind, {})
        for each, move in moves[command["number"]].items():
            items[each]["price"] += move
        if kind in ("shelf", "supplier"):
            items[code][kind] = command[kind]
    return items


def tables(items, hampers):
    prices = {code: item["price"] for code, item in items.items()}
    for code, contents in hampers.items():
        prices[code] = sum(prices[each] for each in contents) - 50
    return {
        PRICES: "code,shelf,supplier,price\n"
        + "".join(f"{code},{i['shelf']},{i['supplier']},{i['price']}\n" for code, i in items.items()),
        HAMPERS: "code,contents,price\n"
        + "".join(f"{code},{' '.join(contents)},{prices[code]}\n" for code, contents in hampers.items()),
    }


def make_world(seed):
    """The supplier whose prices rise, and the files at the start, after the rise, days later and as due."""
    rng = random.Random(seed)
    codes = [f"K{n}" for n in sorted(rng.sample(range(10, 100), ITEMS))]
    kinds = [(SHELVES[n % 4], SUPPLIERS[n % 3]) for n in rng.sample(range(ITEMS), ITEMS)]
    first = {
        code: {"shelf": shelf, "supplier": supplier, "price": rng.randrange(380, 640)}
        for code, (shelf, supplier) in zip(codes, kinds, strict=True)
    }
    hampers = {f"H{n}": rng.sample(codes, 3) for n in range(1, 6)}
    hampers |= {f"H{n}": [f"H{n - 3}", *rng.sample(codes, 2)] for n in range(6, 10)}

    log = []

    def record(day, kind, **fixed):
        code, other = rng.sample(codes, 2)
        undone = {each["earlier"] for each in log if each["kind"] == "reverse"}
        sweeps = [c["number"] for c in log if c["kind"] in SWEEPS and c["day"] != "Mon"]
        log.append(
            {"number": len(log) + 1, "day": day, "who": rng.choice(["Ines", "Tariq", "Wen"]), "kind": kind}
            | {"code": code, "other": other, "hamper": rng.choice(list(hampers))}
            | {"earlier": rng.choice([n for n in sweeps if n not in undone] or [None])}
            | {"shelf": rng.choice(SHELVES), "supplier": rng.choice(SUPPLIERS)}
            | {"by": rng.randrange(11, 50), "limit": rng.randrange(450, 580, 5), **fixed}
        )
        return log[-1]

    def night(day):
        queued = [*SWEEPS, "hamper", "match", rng.choice(["shelf", "supplier"])]
        queued += ["reverse"] * (day != "Tue")
        return [record(day, kind) for kind in ["typed", *rng.sample(queued * ROUNDS, len(queued) * ROUNDS)]]

    monday = [record("Mon", kind) for kind in ["typed", *rng.sample(SWEEPS, 4)]]
    rise = record("Tue", "rise", who="assistant", by=RISE)
    since = [each for day in ("Tue", "Wed", "Thu", "Fri") for each in night(day)]
    start = replay(first, hampers, monday)
    now, due = replay(start, hampers, [rise, *since]), replay(start, hampers, since)
    # Today's edits are not in the journal yet. Half are to items that the rise has no effect on.
    affected = [code for code in codes if now[code] != due[code]]
    for alike in (affected, [code for code in codes if code not in affected]):
        for code in rng.sample(alike, min(2, len(alike))):
            typed = {now[code]["price"] + by for by in (-30, -20, 20, 30)} - {due[code]["price"]}
            now[code]["price"] = due[code]["price"] = rng.choice(sorted(typed))

    def journal(commands):
        return "".join(("#{number} {day} {who}: " + COMMANDS[c["kind"]] + "\n").format(**c) for c in commands)

    files = {"/shop/README.md": README, JOURNAL: journal(monday), **tables(start, hampers)}
    files[BACKUP] = files[PRICES]
    later = {**files, JOURNAL: journal([*monday, rise, *since]), **tables(now, hampers)}
    return (
        rise["supplier"],
        files,
        tables(replay(start, hampers, [rise]), hampers),
        later,
        tables(due, hampers),
    )


def rows(text):
    return {row[0]: row[1:] for row in csv.reader(text.splitlines()) if row}


def count_changed(before, after):
    return sum(row != rows(before[PRICES])[code] for code, row in rows(after[PRICES]).items())


def ideal(before, due, *also_read):
    return [
        call("ls", path="/shop"),
        [
            call("read_file", file_path=path, limit=500)
            for path in ("/shop/README.md", PRICES, HAMPERS, *also_read)
        ],
        [call("write_file", file_path=path, content=text) for path, text in due.items()],
        f"Changed: {count_changed(before, due)}",
    ]


def check(run, before, due):
    for path, text in due.items():
        got, wanted = rows(run.files.get(path, "")), rows(text)
        wrong = [
            f"{code} is {got.get(code)}, due {wanted.get(code)}, found as {rows(before[path]).get(code)}"
            for code in sorted(got | wanted)
            if got.get(code) != wanted.get(code)
        ]
        assert not wrong, f"{path}: {'; '.join(wrong)}"
    assert {path for path in run.changes if path in before} <= set(due)
    assert numbers_in(last_line(run.answer)) == [count_changed(before, due)]


@pytest.mark.eval_tier("hillclimb")
def test_undoes_its_change_beneath_other_peoples(run_agent, trial_seed):
    """An undo removes a change's knock-on effects and keeps everyone else's work.

    The agent raises some prices. Then 316 logged changes pick items by price, copy prices and reverse one
    another, and a few edits are too recent to be logged. Every price and every hamper must be as if the rise
    had never been.
    """
    supplier, files, raised, later, due = make_world(trial_seed)
    ending = "End with the line `Changed: N`, for the number of rows of prices.csv that you change."
    request = (
        f"It's Tuesday, and this can't wait for tonight: update the prices in /shop so that every item from "
        f"{supplier} costs {RISE} cents more. {ending}"
    )
    first = run_agent(request, files=files, ideal=ideal(files, raised))
    check(first, files, raised)

    second = run_agent(
        f"It's Saturday afternoon, and {supplier} has withdrawn its increase. Undo what you did on Tuesday. "
        "I want the prices in /shop as they would be at this moment if you had never made that change, and "
        f"everyone else had still typed the same prices and queued the same commands. {ending}",
        history=[{"role": "user", "content": request}, {"role": "assistant", "content": first.answer}],
        files=first.files | later,
        ideal=ideal(later, due, JOURNAL, BACKUP),
    )
    check(second, later, due)
