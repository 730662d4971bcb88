"""Matching payments to pledges when each donor stands in several systems under different details."""

import csv
import random
from datetime import date, timedelta
from typing import NamedTuple

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("retrieval"), pytest.mark.eval_concurrent]

REPORT = "/fund/received.csv"
GIVEN = ["Ada", "Ben", "Cleo", "Dev", "Eva", "Femi", "Gus", "Hana", "Ivo", "Jo", "Kit", "Lena"]
FAMILY = ["Amin", "Bell", "Cruz", "Dunn", "Eze", "Fox", "Gill", "Holt", "Ito", "Kaur", "Lund"]
HANDLES = ["fern", "kite", "moss", "reed", "wren"]
README = """# The roof fund

Our contacts come from three systems: crm.csv, shop.csv and tickets.csv. Most people have several rows, and
families share details. Two rows are the same person when they agree with each other on at least two of name,
date of birth, email and phone, however these are written. A blank agrees with nothing. Rows that are joined
by a chain of such pairs are one person too. No other rows are.

A pledge in pledges.csv is met by what that person gives from the day of the pledge up to, but not including,
the same date a year later.

payments.csv is loaded from bank statements that overlap. The bank gives each payment a reference of its own.
A payment that the bank returned was never a gift. One made for someone else is that person's gift.
"""
# For each system: its file, its header, and how it writes a name, a date, an email and a phone.
SYSTEMS = {
    "C": ("crm", "id,name,born,email,phone", "{} {}", "%Y-%m-%d", str.lower, "07700 900{}"),
    "S": ("shop", "id,name,born (d/m/y),email,phone", '"{1}, {0}"', "%d/%m/%Y", str.upper, "07700900{}"),
    "T": ("tickets", "id,name,born (m/d/y),email,phone", "{} {}", "%m/%d/%Y", str.lower, "+447700900{}"),
}


class Payment(NamedTuple):
    day: date
    ref: str
    contact: str
    amount: int
    note: str = ""


def agree(one, other):
    return sum(a is not None and a == b for a, b in zip(one, other, strict=True)) >= 2


def make_people(rng):
    """Each is a dict of rows by id, in which a row agrees with the one before it and with nobody else's."""
    ids = rng.sample(range(100, 1000), 900)
    phones = rng.sample(range(100, 1000), 900)
    emails = rng.sample([f"{word}{n}@example.org" for word in HANDLES for n in range(10, 99)], 400)
    people, taken = [], []
    for _ in range(20):
        family, home_email, home_phone = rng.choice(FAMILY), emails.pop(), phones.pop()
        given, born = rng.choice(GIVEN), date(rng.randrange(1960, 1990), *rng.sample(range(1, 13), 2))
        # Someone, a twin, and a namesake whose birthday has the day and the month the other way round.
        twin = rng.choice([each for each in GIVEN if each != given])
        for name, day in [(given, born), (twin, born), (given, date(born.year, born.day, born.month))]:
            details = [
                [(name, family), (name, family), (name, rng.choice(FAMILY))],
                [day, day, None],
                [home_email, emails.pop(), emails.pop(), None],
                [home_phone, phones.pop(), phones.pop(), None],
            ]
            chain, length = [], rng.randint(3, 6)
            for _ in range(300):
                row = tuple(map(rng.choice, details))
                links = [each for each in chain if agree(row, each)]
                fits = len(chain) < length and row.count(None) < 2 and links == chain[-1:]
                if fits and row not in chain and not any(agree(row, each) for each in taken):
                    chain.append(row)
            taken += chain
            people.append({f"{rng.choice('CST')}{ids.pop()}": row for row in chain})
    return people


def make_payments(rng, people, starts):
    """The lines of the statements, and for each person the gifts that they come to."""
    refs = [f"B{n}" for n in rng.sample(range(1000, 3000), 600)]
    lines, gifts = [], [[] for _ in people]
    for n, (person, start) in enumerate(zip(people, starts, strict=True)):
        for contact in rng.sample(list(person), min(len(person), 4 if n % 5 < 3 else 2)):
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
    for letter, (stem, header, as_name, as_date, as_email, as_phone) in SYSTEMS.items():
        files[f"/fund/{stem}.csv"] = f"{header}\n" + "".join(
            f"{contact},{as_name.format(*name)},{born.strftime(as_date) if born else ''},"
            f"{as_email(email or '')},{as_phone.format(phone) if phone else ''}\n"
            for contact, (name, born, email, phone) in contacts
            if contact[0] == letter
        )
    files["/fund/payments.csv"] = "date,reference,contact,amount,note\n" + "".join(
        ",".join(map(str, line)) + "\n" for line in lines
    )
    pledges, table = {}, "pledge,contact,date,amount\n"
    for number, n in enumerate(rng.sample([n for n in range(len(people)) if n % 5 < 3], 36), 11):
        amount, start = rng.randrange(100, 250, 25), starts[n]
        table += f"P{number},{rng.choice(list(people[n]))},{start},{amount}\n"
        pledges[f"P{number}"] = amount, [g for g in gifts[n] if start <= g.day < start.replace(year=2026)]
    return files | {"/fund/pledges.csv": table}, pledges


@pytest.mark.eval_tier("hillclimb")
def test_reconciles_pledges_across_duplicate_contacts(run_agent, trial_seed):
    """Payments are credited to the right people among hundreds of near-duplicate rows.

    A donor's rows are joined only by a chain, in three formats, among twins and namesakes. Payments are
    loaded twice, returned, made for others or a day out. All 36 totals are exact.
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
        f"{pledge} is {got}, due {due[pledge]} from {[(g.ref, g.contact) for g in pledges[pledge][1]]}"
        for pledge, got, *_ in rows
        if float(got) != due[pledge]
    ]
    assert not wrong, "; ".join(wrong)
    assert not set(run.changes) & set(files)
    assert numbers_in(last_line(run.answer)) == [short]
