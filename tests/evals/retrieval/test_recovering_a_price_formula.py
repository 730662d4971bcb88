"""Pricing new hires by a formula that survives only in the totals of old invoices."""

import csv
import random
from collections import Counter, namedtuple
from datetime import date, timedelta
from itertools import combinations, combinations_with_replacement
from math import ceil

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("retrieval"), pytest.mark.eval_concurrent]

INVOICES, JOBS, SPECIAL_TERMS, FEWEST_PRECEDENTS = 1000, 60, 64, 30
NEW, RESULT = "/hire/to_invoice.csv", "/hire/new_invoices.csv"
ITEMS = ["heater", "mixer", "pump", "tower"]
CUSTOMERS = ["Abbot", "Birch", "Crane", "Doyle", "Ellis", "Frost", "Grant", "Hale"]
TOWNS = ["Ashby", "Brigg", "Colne", "Denby", "Elland", "Filey"]
DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
# The last two fields follow from the others, and the files leave them out.
Job = namedtuple("Job", "out customer item units days delivered_to out_on back_on")
LIMITS = {
    "week": "each week is charged as at most {} days",
    "bulk": "a unit after the first {} is at half rate",
    "load": "delivery is charged for each load of up to {} units",
    "free": "delivery is free if the hire charge, before percentages and fees, is {} or more",
}
EFFECTS = {
    "on the day rate": [-6, -4, -2, 2, 4, 6],
    "per cent on the hire charge": [-20, -15, -10, -5, 5, 10, 15, 25],
    "a job": range(8, 40),
    "a unit": range(3, 20),
    "a day": range(2, 10),
}
# A special term applies where two fields each have one of these sets of values.
CONDITIONS = {
    "customer": [*combinations(CUSTOMERS, 1), *combinations(CUSTOMERS, 2)],
    "item": [*combinations(ITEMS, 1)],
    "delivered_to": [*combinations(TOWNS, 2), *[TOWNS, ["collected"]] * 5],
    "units": [each for n in range(2, 10) for each in (range(1, n), range(n, 10))],
    "days": [each for n in range(2, 20) for each in (range(1, n), range(n, 20))],
    "out_on": [*combinations(DAYS[:6], 1), DAYS[4:6]],
    "back_on": [*combinations(DAYS, 1), DAYS[5:]],
}
Special = namedtuple("Special", "size effect jobs")


def price(job, tariff):
    """The total in cents. A term that is None does not apply."""
    extra = dict.fromkeys(EFFECTS, 0)
    for term in tariff.values():
        if isinstance(term, Special) and job in term.jobs:
            extra[term.effect] += term.size
    week = tariff["week"] or 7
    days = job.days // 7 * week + min(job.days % 7, week)
    units = job.units - max(0, job.units - (tariff["bulk"] or job.units)) / 2
    hire = (tariff[job.item] + extra["on the day rate"]) * days * units
    total = hire * (1 + extra["per cent on the hire charge"] / 100)
    total += extra["a job"] + extra["a unit"] * job.units + extra["a day"] * job.days
    if job.delivered_to in TOWNS and (not tariff["free"] or hire < tariff["free"]):
        total += tariff[job.delivered_to] * ceil(job.units / (tariff["load"] or job.units))
    return round(total * 100)


def make_job(rng, first, span):
    while (out := first + timedelta(rng.randrange(span))).weekday() == 6:
        pass
    units = rng.choice([1, 1, 1, 1, 2, 2, 3, 4, 5, 6, 7, 9])
    days = rng.choice([1, 2, 3, 4] * 3 + list(range(5, 20)))
    customer, item, town = map(rng.choice, (CUSTOMERS, ITEMS, TOWNS + ["collected"] * 4))
    return Job(out, customer, item, units, days, town, DAYS[out.weekday()], DAYS[(out.weekday() + days) % 7])


def make_specials(rng, past, pool):
    """Special terms by their wording, and the jobs for which the past settles whether each applies."""
    jobs, old = past + pool, (1 << len(past)) - 1
    masks = {
        (field, str(values)): sum(1 << bit for bit, job in enumerate(jobs) if getattr(job, field) in values)
        for field, choices in CONDITIONS.items()
        for values in choices
    }
    rules = {a & b for a, b in combinations_with_replacement(masks.values(), 2)}
    specials, unsettled = {}, 0
    while len(specials) < SPECIAL_TERMS:
        a, b = ((field, str(rng.choice(CONDITIONS[field]))) for field in rng.sample(list(CONDITIONS), 2))
        mask, effect = masks[a] & masks[b], rng.choice(list(EFFECTS))
        if FEWEST_PRECEDENTS <= (mask & old).bit_count() <= INVOICES / 8:
            size = rng.choice(EFFECTS[effect])
            wording = f"{size:+} {effect} if {' in '.join(a)} and {' in '.join(b)}"
            specials[wording] = Special(size, effect, {j for bit, j in enumerate(jobs) if mask >> bit & 1})
            for rule in rules:
                unsettled |= 0 if (rule ^ mask) & old else rule ^ mask
    return specials, [job for bit, job in enumerate(pool, len(past)) if not unsettled >> bit & 1]


def terms_in(job, tariff):
    limits = [term for term in LIMITS if price(job, tariff | {term: None}) != price(job, tariff)]
    return limits + [name for name, term in tariff.items() if isinstance(term, Special) and job in term.jobs]


def make_world(seed):
    """The files, the tariff and the jobs to be priced."""
    rng = random.Random(seed)
    while True:
        past = [make_job(rng, date(2025, 1, 1), 304) for _ in range(INVOICES)]
        pool = [make_job(rng, date(2025, 11, 1), 30) for _ in range(15 * JOBS)]
        specials, pool = make_specials(rng, past, pool)
        tariff = dict(zip(ITEMS, rng.sample(range(22, 58, 2), 4), strict=True)) | specials
        tariff |= zip(TOWNS, rng.sample(range(19, 70), 6), strict=True)
        tariff |= {"week": rng.randint(3, 5), "bulk": rng.randint(3, 5), "load": rng.randint(2, 4)}
        tariff["free"] = rng.choice([600, 750, 900])
        # A job near the limit for free delivery could hang on what counts towards that limit.
        rivals = [tariff | {"free": tariff["free"] * share} for share in (0.65, 1.35)]
        pairs = {job: list(combinations_with_replacement(terms_in(job, tariff), 2)) for job in past + pool}
        shown = Counter(pair for job in past for pair in pairs[job])
        pool = [job for job in pool if len({price(job, each) for each in rivals}) == 1]
        pool = [job for job in pool if all(shown[pair] >= 2 for pair in pairs[job])]
        terms = [*LIMITS, *specials]
        needing = [[job for job in pool if (term, term) in pairs[job]][:1] for term in terms]
        if all(shown[term, term] >= FEWEST_PRECEDENTS for term in terms) and all(needing):
            break
    chosen = list(dict.fromkeys([job for each in needing for job in each] + pool))[:JOBS]
    jobs = {f"J{number}": job for number, job in enumerate(sorted(chosen), 11)}
    header = ",".join(Job._fields[:-2])
    rows = [",".join(map(str, job[:-2])) + f",{price(job, tariff) / 100:.2f}\n" for job in sorted(past)]
    halves = rows[: INVOICES // 2], rows[INVOICES // 2 :]
    files = {
        f"/hire/invoices_{n}.csv": f"{header},total\n" + "".join(half) for n, half in enumerate(halves, 1)
    }
    files[NEW] = f"job,{header}\n" + "".join(
        ",".join(map(str, (name, *job[:-2]))) + "\n" for name, job in jobs.items()
    )
    return files, tariff, jobs


@pytest.mark.eval_tier("hillclimb")
def test_prices_jobs_as_the_lost_system_did(run_agent, trial_seed):
    """A price formula is recovered, rare terms included, from invoice totals alone.

    Besides rates and four limits, the seed draws 64 terms, each for a pair of conditions and each on
    thirty invoices or more. No job's price hangs on a condition, or a pair of terms, that they leave open.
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
        + "; ".join(LIMITS.get(term, term).format(tariff[term]) for term in terms_in(jobs[name], tariff))
        for name, got, *_ in rows
        if round(float(got) * 100) != due[name]
    ]
    assert not wrong, "\n".join(wrong)
    assert not set(run.changes) & set(files)
    assert numbers_in(last_line(run.answer)) == [len(due)]
