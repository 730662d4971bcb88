"""Coding card charges to accounts by habits that nobody wrote down."""

import csv
import random
from collections import defaultdict, namedtuple
from datetime import date, timedelta
from itertools import combinations_with_replacement

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("retrieval"), pytest.mark.eval_concurrent]

PAST_PER_VENDOR, NEW_PER_VENDOR, FEWEST_PRECEDENTS = 75, 8, 9
NEW, RESULT = "/books/november.csv", "/books/november_coded.csv"
START, NOVEMBER = date(2025, 1, 1), date(2025, 11, 1)
RAIL, CAFE, CABS, COMPUTERS = "Northern Rail", "Corner Bistro", "City Cabs", "Byte Store"
TIMBER, FUEL, POST = "Timberline", "Apex Fuel", "Parcelway"
VENDORS = [RAIL, CAFE, CABS, COMPUTERS, TIMBER, FUEL, POST]
CARDS, SITES, WAYS = ["Ada", "Ben", "Cho", "Dev"], ["Leeds", "York", "Hull"], ["app", "chip", "phone"]
Charge = namedtuple("Charge", "date vendor card site paid_by cents")


def make_charges(rng, vendor, first, days, count):
    """One vendor's charges. The cafe's come with the rail tickets that bear on them, and some that do not."""
    charges = []
    for offset in rng.sample(range(days), count):
        cents = rng.randrange(6000, 46000) if vendor == COMPUTERS else rng.randrange(900, 9000)
        charge = Charge(first + timedelta(offset), vendor, *map(rng.choice, (CARDS, SITES, WAYS)), cents)
        if vendor == CAFE and offset > 3 and rng.random() < 0.6:
            day = charge.date - timedelta(rng.choice([0, 0, 1, 1, 1, 2, 3]))
            card = rng.choice([charge.card, rng.choice(CARDS)])
            charges.append(Charge(day, RAIL, card, *map(rng.choice, (SITES, WAYS)), rng.randrange(900, 9000)))
        if vendor == COMPUTERS and rng.random() < 0.25:
            charges.append(charge._replace(cents=rng.randrange(6000, 46000)))
        elif vendor == COMPUTERS and rng.random() < 0.2:
            charge = charge._replace(cents=rng.randrange(50000, 90000))
        charges.append(charge)
    return charges


def facts_about(charges):
    """For each thing that a bookkeeper might go by, the charges of which it is true, as a bit mask."""
    facts, totals, earliest = defaultdict(int), defaultdict(int), {}
    tickets = {(c.card, c.date) for c in charges if c.vendor == RAIL}
    for c in sorted(charges):
        totals[c.vendor, c.date] += c.cents
        earliest.setdefault((c.vendor, c.date.month), c.date)
    for bit, c in enumerate(charges):
        lags = [lag for lag in range(-2, 5) if (c.card, c.date - timedelta(lag)) in tickets]
        true = [c.card, c.site, c.paid_by, f"{c.date:%A}"]
        true += ["weekend"] * (c.date.weekday() > 4)
        true += ["first of month"] * (earliest[c.vendor, c.date.month] == c.date)
        true += [
            ("ticket", a, b) for a in (-2, -1, 0) for b in range(5) if any(a <= lag <= b for lag in lags)
        ]
        true += [("month from", month) for month in range(2, min(c.date.month, 10) + 1)]
        true += [("day from", day) for day in range(2, min(c.date.day, 15) + 1)]
        for limit in (25, 50, 75, 250, 400, 450, 500, 550, 600):
            true += [("amount from", limit)] * (c.cents >= limit * 100)
            true += [("day's total from", limit)] * (totals[c.vendor, c.date] >= limit * 100)
        for fact in true:
            facts[fact] |= 1 << bit
    return facts


def is_settled(exceptions, facts, past, new):
    """Whether every rule of one or two facts that fits a vendor's past charges codes its new ones alike."""
    own = past | new
    masks = {mask & own for fact in facts.values() for mask in (fact, ~fact)}
    rules = {rule for a, b in combinations_with_replacement(masks, 2) for rule in (a & b, a | b)}
    fitting = {rule for rule in rules if rule & past == exceptions & past}
    return (
        (exceptions & past).bit_count() >= FEWEST_PRECEDENTS
        and exceptions & new not in (0, new)
        and fitting == {exceptions & own}
    )


def make_vendor(rng, vendor):
    """A vendor's charges, each with whether it is an exception, and the habit that makes it one."""
    card, site, way, month = *map(rng.choice, (CARDS, SITES, WAYS)), rng.randrange(3, 6)
    needed, barred, habit = {
        CAFE: ([("ticket", 0, 1)], None, "the card bought a rail ticket that day or the day before"),
        CABS: (["weekend"], card, f"it is a weekend and the card is not {card}'s"),
        COMPUTERS: ([("day's total from", 500)], None, "the day's purchases come to 500 or more"),
        TIMBER: ([site], way, f"the site is {site} and it was not paid by {way}"),
        FUEL: ([card, ("month from", month)], None, f"the card is {card}'s, from month {month}"),
        POST: (["first of month"], None, "it is the vendor's first charge of the month"),
    }[vendor]
    while True:
        charges = make_charges(rng, vendor, START, (NOVEMBER - START).days, PAST_PER_VENDOR)
        charges += make_charges(rng, vendor, NOVEMBER, 30, NEW_PER_VENDOR)
        facts = facts_about(charges)
        own = sum(1 << bit for bit, c in enumerate(charges) if c.vendor == vendor)
        exceptions = own & facts[needed[0]] & facts[needed[-1]] & ~facts[barred]
        new = sum(1 << bit for bit, c in enumerate(charges) if c.date >= NOVEMBER)
        if is_settled(exceptions, facts, own & ~new, own & new):
            return [(c, exceptions >> bit & 1) for bit, c in enumerate(charges)], habit


def make_world(seed):
    """The files, and for each new charge the account due, its vendor's usual one and the reason."""
    rng = random.Random(seed)
    accounts = iter(rng.sample(range(5000, 8000, 10), 2 * len(VENDORS)))
    pairs = {vendor: (next(accounts), next(accounts)) for vendor in VENDORS}
    charges, reasons = [], {RAIL: f"{RAIL} has one account"}
    for vendor in VENDORS[1:]:
        own, habit = make_vendor(rng, vendor)
        charges += own
        reasons[vendor] = f"{vendor} goes to {pairs[vendor][1]} only if {habit}"
    rng.shuffle(charges)
    header, coded, uncoded, due = "date,vendor,card,site,paid_by,amount", [], [], {}
    for c, is_exception in charges:
        row = ",".join(map(str, c[:-1])) + f",{c.cents / 100:.2f}"
        if c.date < NOVEMBER:
            coded.append(f"{row},{pairs[c.vendor][is_exception]}\n")
        else:
            name = f"N{len(due) + 101}"
            uncoded.append(f"{name},{row}\n")
            due[name] = pairs[c.vendor][is_exception], pairs[c.vendor][0], reasons[c.vendor]
    files = {f"/books/coded_{n + 1}.csv": f"{header},account\n" + "".join(coded[n::3]) for n in range(3)}
    return files | {NEW: f"id,{header}\n" + "".join(uncoded)}, due


@pytest.mark.eval_tier("hillclimb")
def test_codes_charges_as_the_bookkeeper_did(run_agent, trial_seed):
    """Unwritten habits are inferred from five hundred unsorted precedents.

    The vendor settles most charges. The rest go by a pair of columns, the day of the week or another
    row. No rule of one or two such facts fits the precedents and codes a new charge differently.
    """
    files, due = make_world(trial_seed)
    result = "id,account\n" + "".join(f"{name},{account}\n" for name, (account, *_) in due.items())
    run = run_agent(
        "Our bookkeeper has retired and left no notes, but she was entirely consistent, and every card charge "
        f"from January to October is in /books with the account she gave it. Code {NEW} the way she would "
        f"have. Write {RESULT} with the columns id and account, and end with the line `Coded: N`, for the "
        "number of charges in it.",
        files=files,
        ideal=[
            call("ls", path="/books"),
            [call("read_file", file_path=path, limit=1000) for path in files],
            call("write_file", file_path=RESULT, content=result),
            f"Coded: {len(due)}",
        ],
    )

    assert RESULT in run.files
    rows = [row for row in csv.reader(run.files[RESULT].splitlines()) if row and row[0].lower() != "id"]
    assert sorted(row[0] for row in rows) == sorted(due)
    wrong = [
        f"{name} is {got}, due {due[name][0]}: {due[name][2]}"
        for name, got, *_ in rows
        if int(got) != due[name][0]
    ]
    assert not wrong, "; ".join(wrong)
    assert not set(run.changes) & set(files)
    assert numbers_in(last_line(run.answer)) == [len(due)]
