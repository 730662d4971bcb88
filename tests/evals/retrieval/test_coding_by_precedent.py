"""Coding card charges to accounts by habits that nobody wrote down."""

import csv
import random
from collections import defaultdict, namedtuple
from datetime import date, timedelta
from functools import reduce
from itertools import combinations_with_replacement
from operator import or_

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("retrieval"), pytest.mark.eval_concurrent]

PAST_PER_VENDOR, NEW_PER_VENDOR, REASONS, FEWEST_PRECEDENTS = 200, 16, 3, 14
NEW, RESULT = "/books/november.csv", "/books/november_coded.csv"
START, NOVEMBER = date(2025, 1, 1), date(2025, 11, 1)
VENDORS = ["Rail", "Bistro", "Cabs", "Timber", "Fuel", "Post"]
COLUMNS = {
    "card": ["Ada", "Ben", "Cho", "Dev"],
    "site": ["Leeds", "York", "Hull"],
    "paid_by": ["app", "chip", "phone"],
}
Charge = namedtuple("Charge", "date vendor card site paid_by cents")


def make_ledger(rng):
    """Charges in date order, with at most one a day from each vendor."""
    charges = [
        Charge(first + timedelta(day), vendor, *map(rng.choice, COLUMNS.values()), rng.randrange(900, 12000))
        for vendor in VENDORS
        for first, days, count in [(START, 304, PAST_PER_VENDOR), (NOVEMBER, 30, NEW_PER_VENDOR)]
        for day in rng.sample(range(days), count)
    ]
    return sorted(charges, key=lambda charge: (charge.date, rng.random()))


def facts_about(c, earlier):
    """What a bookkeeper might go by, as (wording, value): on the charge's own line, and on earlier ones."""
    own = [(f"{column} is {{}}", getattr(c, column)) for column in COLUMNS]
    own += [("the day is {}", day) for day in [f"{c.date:%A}"] + ["a weekend day"] * (c.date.weekday() > 4)]
    own += [("the amount is {} or more", limit) for limit in range(10, c.cents // 100 + 1, 10)]
    own += [("the day of the month is after {}", day) for day in range(5, c.date.day, 5)]
    vendors = [e for e in earlier if e.vendor == c.vendor]
    month = [e for e in vendors if e.date.month == c.date.month]
    cards = [e for e in earlier if e.card == c.card]
    spent = sum(e.cents for e in [*month, c]) // 100
    past = [("the vendor's month, with this, comes to {} or more", n) for n in range(100, spent + 1, 100)]
    past += [("the vendor has {} or more earlier charges this month", n + 1) for n in range(len(month))]
    for whose, charges in [("vendor", vendors), ("card", cards)]:
        for last in charges[-1:]:
            previous = f"the {whose}'s previous charge"
            same = [key for key in COLUMNS if key != whose and getattr(last, key) == getattr(c, key)]
            past += [(previous + " has the same {}", key) for key in same]
            past += [(f"{previous} has {key} {{}}", getattr(last, key)) for key in COLUMNS if key != whose]
            past += [(previous + " is {}", "smaller")] * (last.cents < c.cents)
            past += [(previous + " is at most {} days old", n) for n in range((c.date - last.date).days, 4)]
    for key in COLUMNS:
        if any(getattr(e, key) == getattr(c, key) for e in month):
            past.append(("the vendor has an earlier charge this month with the same {}", key))
    return own, past


def covers(pairs, charges, most):
    """Every union of at most so many of the pairs that takes in all of the charges."""
    if not charges:
        return {0}
    large = [pair for pair in pairs if most and most * (pair & charges).bit_count() >= charges.bit_count()]
    return {pair | rest for pair in large for rest in covers(pairs, charges & ~pair, most - 1)}


def fitting_rules(pairs, chosen, past):
    """Every rule "this pair of facts, or that, or that" that picks out just the chosen charges of the past."""
    others = past & ~chosen
    return covers([pair for pair in pairs if not pair & others], chosen & past, REASONS)


def make_habit(rng, ledger, vendor):
    """The vendor's charges that go to its second account, and why. Sets of charges are bit masks."""
    charges = [(c, facts_about(c, ledger[:n])) for n, c in enumerate(ledger) if c.vendor == vendor]
    every, past = (1 << len(charges)) - 1, (1 << PAST_PER_VENDOR) - 1
    masks, own, earlier = defaultdict(int), defaultdict(dict), defaultdict(dict)
    for bit, (_, facts) in enumerate(charges):
        for kinds, true in zip((own, earlier), facts, strict=True):
            for wording, value in true:
                fact = wording.format(value)
                masks[fact] |= 1 << bit
                kinds[wording] |= dict.fromkeys([fact, f"not ({fact})"])
    masks |= {f"not ({fact})": every & ~mask for fact, mask in masks.items()}
    pairs = {x & y for x, y in combinations_with_replacement(masks.values(), 2)}
    drawn = [[rng.choice([*rng.choice([*kinds.values()])]) for kinds in (own, earlier)] for _ in range(1500)]
    drawn = [(a, b) for a, b in drawn if 0.12 < (masks[a] & masks[b]).bit_count() / len(charges) < 0.25]
    while True:
        reasons = rng.sample(drawn, REASONS)
        parts = [masks[a] & masks[b] for a, b in reasons]
        chosen = reduce(or_, parts)
        # Each reason must decide some charges alone, and each of its facts must fall short without the other.
        telling = [part & ~reduce(or_, parts[:n] + parts[n + 1 :]) for n, part in enumerate(parts)]
        telling += [masks[fact] & ~chosen for reason in reasons for fact in reason]
        if (
            all((each & past).bit_count() >= FEWEST_PRECEDENTS and each & ~past for each in telling)
            and fitting_rules(pairs, chosen, past) == {chosen}
            and fitting_rules(pairs, ~chosen, past) <= {every & ~chosen}
        ):
            exceptions = {charge for bit, (charge, _) in enumerate(charges) if chosen >> bit & 1}
            return exceptions, ", or if ".join(map(" and ".join, reasons))


def make_world(seed):
    """The files, and for each new charge the account due, its vendor's usual one and the reason."""
    rng = random.Random(seed)
    ledger = make_ledger(rng)
    numbers = iter(rng.sample(range(5000, 8000, 10), 2 * len(VENDORS)))
    accounts = {vendor: (next(numbers), next(numbers)) for vendor in VENDORS}
    habits = {vendor: make_habit(rng, ledger, vendor) for vendor in VENDORS}
    header, files, due = "date,vendor,card,site,paid_by,amount", {}, {}
    for c in ledger:
        (usual, second), (exceptions, habit) = accounts[c.vendor], habits[c.vendor]
        account = second if c in exceptions else usual
        row = ",".join(map(str, c[:-1])) + f",{c.cents / 100:.2f}"
        if c.date < NOVEMBER:
            path = f"/books/coded_h{1 + (c.date.month > 6)}.csv"
            files[path] = files.get(path, f"{header},account\n") + f"{row},{account}\n"
        else:
            name = f"N{len(due) + 101}"
            files[NEW] = files.get(NEW, f"id,{header}\n") + f"{name},{row}\n"
            due[name] = account, usual, f"{c.vendor} goes to {second} only if {habit}"
    return files, due


@pytest.mark.eval_tier("hillclimb")
def test_codes_charges_as_the_bookkeeper_did(run_agent, trial_seed):
    """Unwritten habits are inferred from over a thousand precedents.

    The seed draws each vendor's habit: a second account for any of three reasons, each a fact on the line
    and one on earlier lines. No rule of that form fits the precedents and codes a new charge differently.
    """
    files, due = make_world(trial_seed)
    result = "id,account\n" + "".join(f"{name},{account}\n" for name, (account, *_) in due.items())
    run = run_agent(
        "Our bookkeeper has retired and left no notes, but she was entirely consistent and went only by the "
        "ledger: the line in front of her and those above it. Every card charge from January to October is in "
        f"/books with the account she gave it. Code {NEW} the way she would have. Write {RESULT} with the "
        "columns id and account, and end with the line `Coded: N`, for the number of charges in it.",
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
