"""Pricing new hires by a formula that survives only in the totals of old invoices."""

import csv
import random
from collections import Counter, namedtuple
from datetime import date, timedelta
from itertools import combinations_with_replacement
from math import ceil

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("retrieval"), pytest.mark.eval_concurrent]

INVOICES, JOBS, FEWEST_PRECEDENTS = 420, 30, 6
NEW, RESULT = "/hire/to_invoice.csv", "/hire/new_invoices.csv"
ITEMS = ["heater", "mixer", "pump", "tower"]
CUSTOMERS = ["Abbot", "Birch", "Crane", "Doyle", "Ellis", "Frost", "Grant", "Hale"]
TOWNS = ["Ashby", "Brigg", "Colne", "Denby", "Elland", "Filey"]
Job = namedtuple("Job", "out customer item units days delivered_to")
TERMS = {
    "week": "each week is charged as at most {} days",
    "minimum": "the hire charge, before any discount, is at least {}",
    "bulk": "a unit after the first {} is at half rate",
    "load": "delivery is charged for each load of up to {} units",
    "free": "delivery is free if the hire charge, before any discount, is {} or more",
    "trade": "{} get 10% off the hire charge",
    "deal": "(customer, item) {} has 4 off the day rate",
    "cleaning": "(item, days) {}: from that many days there is a service fee of 17 a unit",
    "saturday": "a delivery on a Saturday costs {} more",
}


def price(job, tariff):
    """The total in cents. A term that is None does not apply."""
    rate = tariff[job.item] - 4 * ((job.customer, job.item) == tariff["deal"])
    week = tariff["week"] or 7
    days = job.days // 7 * week + min(job.days % 7, week)
    units = job.units - max(0, job.units - (tariff["bulk"] or job.units)) / 2
    hire = max(rate * days * units, tariff["minimum"] or 0)
    total = hire * (0.9 if job.customer in (tariff["trade"] or ()) else 1)
    if job.delivered_to in TOWNS:
        if not tariff["free"] or hire < tariff["free"]:
            total += tariff[job.delivered_to] * ceil(job.units / (tariff["load"] or job.units))
        total += (tariff["saturday"] or 0) * (job.out.weekday() == 5)
    if tariff["cleaning"] and job.item == tariff["cleaning"][0] and job.days >= tariff["cleaning"][1]:
        total += 17 * job.units
    return round(total * 100)


def make_job(rng, first, span):
    return Job(
        rng.choice([day for n in range(span) if (day := first + timedelta(n)).weekday() < 6]),
        rng.choice(CUSTOMERS),
        rng.choice(ITEMS),
        rng.choice([1, 1, 1, 1, 2, 2, 3, 4, 5, 6, 7, 9]),
        rng.choice([1, 2, 3, 4] * 3 + list(range(5, 20))),
        rng.choice(TOWNS + ["collected"] * 4),
    )


def rivals(tariff):
    """Tariffs that differ from this one in a limit, which precedents can only bracket."""
    for term, step in [("week", 1), ("bulk", 1), ("load", 1), ("minimum", 1), ("free", 10)]:
        yield from (
            tariff | {term: tariff[term] + n * step} for n in range(-30, 31) if tariff[term] > -n * step
        )
    yield from (tariff | {"cleaning": (tariff["cleaning"][0], days)} for days in range(1, 20))


def terms_in(job, tariff):
    return [term for term in TERMS if price(job, tariff | {term: None}) != price(job, tariff)]


def pairs_in(job, tariff):
    return combinations_with_replacement(terms_in(job, tariff), 2)


def make_world(seed):
    """The files, the tariff and the jobs to be priced."""
    rng = random.Random(seed)
    while True:
        customers, items = rng.sample(CUSTOMERS, 4), rng.sample(ITEMS, 2)
        tariff = dict(zip(ITEMS, rng.sample(range(14, 48, 2), 4), strict=True))
        tariff |= zip(TOWNS, rng.sample(range(19, 70), 6), strict=True)
        tariff |= {
            "week": rng.randint(3, 5),
            "minimum": rng.choice([45, 55, 65]),
            "bulk": rng.randint(3, 5),
            "load": rng.randint(2, 4),
            "free": rng.choice([600, 750, 900]),
            "trade": customers[:3],
            "deal": (customers[3], items[0]),
            "cleaning": (items[1], rng.randint(12, 15)),
            "saturday": rng.randrange(12, 30),
        }
        past = [make_job(rng, date(2025, 1, 1), 304) for _ in range(INVOICES)]
        fitting = [each for each in rivals(tariff) if all(price(j, each) == price(j, tariff) for j in past)]
        # A job near the limit for free delivery could hang on what counts towards that limit.
        fitting += [tariff | {"free": tariff["free"] * share} for share in (0.8, 1.2)]
        shown = Counter(pair for job in past for pair in pairs_in(job, tariff))
        pool = [make_job(rng, date(2025, 11, 1), 30) for _ in range(10 * JOBS)]
        pool = [job for job in pool if len({price(job, each) for each in fitting}) == 1]
        pool = [job for job in pool if all(shown[pair] >= 2 for pair in pairs_in(job, tariff))]
        needing = [[job for job in pool if term in terms_in(job, tariff)][:2] for term in TERMS]
        if all(shown[term, term] >= FEWEST_PRECEDENTS for term in TERMS) and all(needing):
            break
    chosen = list(dict.fromkeys([job for each in needing for job in each] + pool))[:JOBS]
    jobs = {f"J{number}": job for number, job in enumerate(sorted(chosen), 11)}
    header = ",".join(Job._fields)
    rows = [",".join(map(str, job)) + f",{price(job, tariff) / 100:.2f}\n" for job in sorted(past)]
    halves = rows[: INVOICES // 2], rows[INVOICES // 2 :]
    files = {
        f"/hire/invoices_{n}.csv": f"{header},total\n" + "".join(half) for n, half in enumerate(halves, 1)
    }
    files[NEW] = f"job,{header}\n" + "".join(
        ",".join(map(str, (name, *job))) + "\n" for name, job in jobs.items()
    )
    return files, tariff, jobs


@pytest.mark.eval_tier("hillclimb")
def test_prices_jobs_as_the_lost_system_did(run_agent, trial_seed):
    """A price formula is recovered, rare terms included, from invoice totals alone.

    It has nine terms besides its rates, and some touch only a few invoices in a hundred. Each shows in
    at least six. No job's price hangs on a limit, or on a pair of terms, that the invoices leave open.
    """
    files, tariff, jobs = make_world(trial_seed)
    due = {name: price(job, tariff) for name, job in jobs.items()}
    result = "job,total\n" + "".join(f"{name},{cents / 100:.2f}\n" for name, cents in due.items())
    run = run_agent(
        "The program that priced our equipment hires has died, and nobody knows its tariff. This year's invoices "
        f"are in /hire. It priced them all, with no overrides or price changes. Price the jobs in {NEW} to the "
        f"cent as it would have. Write {RESULT} with the columns job and total, and end with the line "
        "`Priced: N`, for the number of jobs in it.",
        files=files,
        ideal=[
            call("ls", path="/hire"),
            [call("read_file", file_path=path, limit=1000) for path in files],
            call("write_file", file_path=RESULT, content=result),
            f"Priced: {len(due)}",
        ],
    )

    assert RESULT in run.files
    rows = [row for row in csv.reader(run.files[RESULT].splitlines()) if row and row[0].lower() != "job"]
    assert sorted(row[0] for row in rows) == sorted(due)
    wrong = [
        f"{name} is {got}, due {due[name] / 100:.2f}: "
        + ", ".join(TERMS[term].format(tariff[term]) for term in terms_in(jobs[name], tariff))
        for name, got, *_ in rows
        if round(float(got) * 100) != due[name]
    ]
    assert not wrong, "; ".join(wrong)
    assert not set(run.changes) & set(files)
    assert numbers_in(last_line(run.answer)) == [len(due)]
