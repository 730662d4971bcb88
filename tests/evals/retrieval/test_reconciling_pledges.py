"""Matching payments to pledges when each donor stands in several systems under different details."""

import csv
import random
from datetime import date, timedelta
from itertools import combinations
from typing import NamedTuple

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("retrieval"), pytest.mark.eval_concurrent]

PEOPLE, PLEDGES, FEWEST_ROWS, MOST_ROWS = 40, 32, 14, 22
REPORT = "/fund/received.csv"
GIVEN = ["Ada", "Jo", "Kit"]
FAMILY = ["Amin", "Bell", "Cruz", "Dunn", "Eze", "Fox", "Gill", "Holt", "Ito", "Kaur", "Lund", "Moy", "Ng"]
HANDLES = ["fern", "kite", "moss", "reed", "wren"]
README = """# The roof fund

Our contacts come from three systems: crm.csv, shop.csv and tickets.csv. People have many rows, from years of
moving house and changing names, and they borrow each other's emails and phones. Two rows are the same person
when they agree with each other on at least two of full name, postcode, email and phone, however these are
written. A blank agrees with nothing. Rows that are joined by a chain of such pairs are one person too. No
other rows are.

A pledge in pledges.csv is met by what that person gives from the day of the pledge up to, but not including,
the same date a year later.

payments.csv is loaded from bank statements that overlap. The bank gives each payment a reference of its own.
A payment that the bank returned was never a gift. One made for someone else is that person's gift.
"""
# For each system: its file, and how it writes a name, a postcode, an email and a phone.
SYSTEMS = {
    "C": ("crm", "{} {}", "LS{} {}", str.lower, "07700 900{}"),
    "S": ("shop", '"{1}, {0}"', "LS{}{}", str.upper, "07700900{}"),
    "T": ("tickets", "{} {}", "LS{} {}", str.lower, "+447700900{}"),
}


class Payment(NamedTuple):
    day: date
    ref: str
    contact: str
    amount: int
    note: str = ""


def make_people(rng):
    """Each is a dict of rows by id, in which a row keeps two details of a recent one and changes the rest."""
    ids, shared = rng.sample(range(100, 1000), PEOPLE * MOST_ROWS), range(PEOPLE * MOST_ROWS // 9)
    postcodes = [(rng.randint(1, 9), f"{rng.randint(1, 9)}{rng.choice(['AB', 'DE', 'HJ'])}") for _ in shared]
    emails = [f"{rng.choice(HANDLES)}{rng.randrange(10, 99)}@example.org" for _ in shared]
    phones = [rng.randrange(100, 1000) for _ in shared]
    # No pair of details has two owners, which keeps people apart however many single details they share.
    people, owners = [], {}
    for person in range(PEOPLE):
        given, rows, length = rng.choice(GIVEN), [], rng.randint(FEWEST_ROWS, MOST_ROWS)
        details = [[(given, family) for family in FAMILY], postcodes, emails, phones]
        while len(rows) < length:
            row = [rng.choice(each) for each in details]
            if rng.random() < 0.2:
                row[rng.randint(1, 3)] = None
            if rows:
                earlier = rng.choice(rows[-2:])
                for kept in rng.sample([n for n in range(4) if earlier[n]], 2):
                    row[kept] = earlier[kept]
            pairs = list(combinations(filter(None, row), 2))
            if all(owners.get(pair, person) == person for pair in pairs):
                owners |= dict.fromkeys(pairs, person)
                rows.append(row)
        people.append({f"{rng.choice('CST')}{ids.pop()}": row for row in rows})
    return people


def make_payments(rng, people, starts):
    """The lines of the statements, and for each person the gifts that they come to."""
    refs = [f"B{n}" for n in rng.sample(range(1000, 3000), PEOPLE * MOST_ROWS)]
    lines, gifts = [], [[] for _ in people]
    for n, (person, start) in enumerate(zip(people, starts, strict=True)):
        for contact in rng.sample(list(person), len(person) // 2):
            days = rng.choice([-1, 0, 364, 365] if rng.random() < 0.2 else range(-25, 390))
            paid = Payment(start + timedelta(days), refs.pop(), contact, rng.randrange(10, 100, 5))
            kind = rng.choices(["plain", "for", "reloaded", "repeated", "returned"], [12, 2, 2, 1, 2])[0]
            if kind == "for":
                paid = paid._replace(contact=rng.choice(list(rng.choice(people))), note=f"for {contact}")
            lines.append(paid)
            if kind == "reloaded":
                lines.append(paid._replace(contact=rng.choice(list(person))))
            if kind == "repeated":
                lines.append(paid._replace(ref=refs.pop()))
                gifts[n].append(lines[-1])
            if kind == "returned":
                day = paid.day + timedelta(rng.randint(5, 60))
                lines.append(Payment(day, refs.pop(), "", -paid.amount, f"return of {paid.ref}"))
            else:
                gifts[n].append(paid)
    return sorted(lines), gifts


def make_world(seed):
    """The files, and for each pledge its amount and the gifts that count towards it."""
    rng = random.Random(seed)
    people = make_people(rng)
    starts = [date(2025, 1, 1) + timedelta(rng.randrange(150)) for _ in people]
    lines, gifts = make_payments(rng, people, starts)
    files = {"/fund/README.md": README}
    contacts = sorted(each for person in people for each in person.items())
    for letter, (stem, as_name, as_postcode, as_email, as_phone) in SYSTEMS.items():
        files[f"/fund/{stem}.csv"] = "id,name,postcode,email,phone\n" + "".join(
            f"{contact},{as_name.format(*name)},{as_postcode.format(*postcode) if postcode else ''},"
            f"{as_email(email or '')},{as_phone.format(phone) if phone else ''}\n"
            for contact, (name, postcode, email, phone) in contacts
            if contact[0] == letter
        )
    files["/fund/payments.csv"] = "date,reference,contact,amount,note\n" + "".join(
        ",".join(map(str, line)) + "\n" for line in lines
    )
    pledges, table = {}, "pledge,contact,date,amount\n"
    for number, n in enumerate(rng.sample(range(PEOPLE), PLEDGES), 11):
        amount, start = rng.randrange(250, 500, 25), starts[n]
        table += f"P{number},{rng.choice(list(people[n]))},{start},{amount}\n"
        pledges[f"P{number}"] = amount, [g for g in gifts[n] if start <= g.day < start.replace(year=2026)]
    return files | {"/fund/pledges.csv": table}, pledges


@pytest.mark.eval_tier("hillclimb")
def test_reconciles_pledges_across_duplicate_contacts(run_agent, trial_seed):
    """Payments are credited to the right people among hundreds of near-duplicate rows.

    A donor's rows are joined only by a long chain, in three formats, and each single detail is shared with
    strangers. Payments are loaded twice, returned, made for others or a day out. Every total is exact.
    """
    files, pledges = make_world(trial_seed)
    due = {pledge: sum(gift.amount for gift in gifts) for pledge, (_, gifts) in pledges.items()}
    short = sum(due[pledge] < amount for pledge, (amount, _) in pledges.items())
    report = "pledge,received\n" + "".join(f"{pledge},{total}\n" for pledge, total in due.items())
    run = run_agent(
        f"Work out how much we have received towards each pledge in /fund. Write {REPORT} with the columns "
        "pledge and received, one row for every pledge. End with the line `Short: N`, for the number of "
        "pledges that have not been paid in full.",
        files=files,
        ideal=[
            call("ls", path="/fund"),
            [call("read_file", file_path=path, limit=1000) for path in files],
            call("write_file", file_path=REPORT, content=report),
            f"Short: {short}",
        ],
    )

    assert REPORT in run.files
    rows = [row for row in csv.reader(run.files[REPORT].splitlines()) if row and row[0].lower() != "pledge"]
    assert sorted(row[0] for row in rows) == sorted(due)
    wrong = [
        f"{pledge} is {got}, due {due[pledge]} from {[(g.ref, g.note or g.contact) for g in pledges[pledge][1]]}"
        for pledge, got, *_ in rows
        if float(got) != due[pledge]
    ]
    assert not wrong, "; ".join(wrong)
    assert not set(run.changes) & set(files)
    assert numbers_in(last_line(run.answer)) == [short]
