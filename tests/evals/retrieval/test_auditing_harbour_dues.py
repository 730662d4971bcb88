"""Finding the rate for each call at a harbour, under notices that amend, suspend and revoke each other."""

import csv
import random
from datetime import date, timedelta

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("retrieval"), pytest.mark.eval_concurrent]

REPORT = "/harbour/rates.csv"
SHIPS = ["Alba", "Brant", "Corrie", "Dunlin", "Eider", "Fulmar", "Gannet", "Heron", "Isla", "Jura", "Knot"]
OPERATORS, CLASSES, QUAYS = ["Marlin", "Norse", "Orca", "Pelham"], ["A", "B", "C"], ["East", "West"]
ALL, LARGE, RETURN = "all calls", "calls of 500 tonnes or more", "return calls"
NAMED = [f"ships of {name}" for name in OPERATORS]
GROUPS = [*(f"class {c} ships" for c in CLASSES), *(f"calls at {q} Quay" for q in QUAYS), LARGE, RETURN]
STANDARD = 200
TARIFF = f"""# Harbour tariff

1. The rate for a call, in cents a tonne, is {STANDARD} unless a notice sets another. It goes by the day of the
   call, and by the ship's operator and class on that day. A return call is one made at most 45 days after
   the same ship's previous call. calls.csv has every call since the harbour opened.
2. A notice is in force for the calls that it names, from its first day through its last day, if it has one.
   A notice that needs the Board's approval is not in force until the day after it gets it, and that is then
   its first day, unless the one that it states is later.
3. A notice may amend, suspend or revoke any earlier one. It does so only for calls for which it is itself in
   force. For other calls the earlier notice stands as if it had not been touched, even by a revocation.
   If two notices in force amend the same thing, the higher number holds.
4. Of the notices in force that set a rate, one for a named operator prevails over one for any other group of
   calls, and that over one for all calls. Between equals the later first day prevails, then the higher number.
5. Every surcharge and rebate in force is then applied, except that no rebate comes off a rate that was set
   for a named operator.
"""
WORDING = {
    "rate": "the rate is {figure}",
    "surcharge": "a surcharge of {figure} is added",
    "rebate": "a rebate of {figure} is given",
    "suspend": "notice {target} is suspended",
    "revoke": "notice {target} is revoked",
    "figure": "the figure in notice {target} is to be read as {figure}",
    "last": "the last day of notice {target} is to be read as {value}",
    "scope": "notice {target} is to be read as being for {value} instead",
}
PRICED = ("rate", "surcharge", "rebate")


def rate_for(notices, day, groups):
    """The rate, and the numbers of the notices that it comes from."""
    amended, stopped, in_force = {notice["number"]: {} for notice in notices}, set(), []
    for original in reversed(notices):
        notice = original | amended[original["number"]]
        current = notice["first"] <= day <= (notice["last"] or date.max)
        if notice["number"] in stopped or notice["scope"] not in groups or not current:
            continue
        if (kind := notice["kind"]) in PRICED:
            in_force.append(notice)
        elif kind in ("suspend", "revoke"):
            stopped.add(notice["target"])
        else:
            amended[notice["target"]].setdefault(kind, notice["figure" if kind == "figure" else "value"])
    rates = [notice for notice in in_force if notice["kind"] == "rate"]
    rates.sort(key=lambda n: (n["scope"] in NAMED, n["scope"] != ALL, n["first"], n["number"]))
    rate = rates[-1] if rates else {"figure": STANDARD, "scope": ALL}
    signs = {"surcharge": 1} if rate["scope"] in NAMED else {"surcharge": 1, "rebate": -1}
    extras = [notice for notice in in_force if notice["kind"] in signs]
    total = rate["figure"] + sum(signs[notice["kind"]] * notice["figure"] for notice in extras)
    return total, [notice["number"] for notice in rates[-1:] + extras]


def make_notices(rng):
    """The notices, their text, and the Board's minutes."""
    kinds = ["rate"] * 7 + ["surcharge", "rebate"] * 3 + ["suspend"] * 9 + ["revoke"] * 7
    kinds += ["figure"] * 6 + ["last", "scope"] * 4
    kinds = ["rate", "surcharge", "rate", "rebate", "rate", "surcharge", "rate", *rng.sample(kinds, 43)]
    notices, text, minutes = [], "# Notices\n\n", []
    for number, kind in enumerate(kinds, 1):
        stated = date(2025, 1, 1) + timedelta(number * 4 + rng.randrange(-4, 45))
        fit = {
            "figure": [n for n in notices if n["kind"] in PRICED],
            "last": [n for n in notices if n["last"] and n["kind"] != "last"],
            "scope": [n for n in notices if n["scope"] in GROUPS and n["kind"] != "scope"],
        }.get(kind, notices[-14:])
        target = {} if kind in PRICED else rng.choice([n for n in fit if n["first"] < date.max])
        scopes = GROUPS + NAMED[:3] + [ALL] if kind in PRICED else GROUPS + NAMED + [ALL] * 14
        ends = kind == "suspend" or number == 2 or (kind != "revoke" and rng.random() < 0.35)
        is_rate = target.get("kind", kind) == "rate"
        notice = {
            **{"number": number, "kind": kind, "target": target.get("number"), "first": stated},
            "scope": rng.choice(GROUPS if number <= 2 else scopes),
            "last": stated + timedelta(rng.randrange(60, 150)) if ends else None,
            "figure": rng.randrange(150, 290) if is_rate else rng.randrange(3, 30),
        }
        if kind == "last":
            notice["value"] = max(stated, target["last"]) + timedelta(rng.randrange(30, 90))
        if kind == "scope":
            notice["value"] = rng.choice([each for each in GROUPS if each != target["scope"]])
        span = f"From {stated}" + (f" through {notice['last']}" if ends else "")
        text += f"Notice {number}. {span}, for {notice['scope']}, {WORDING[kind].format(**notice)}."
        if number > 2 and rng.random() < 0.22:
            text += " This needs the Board's approval."
            met, approved = stated + timedelta(rng.randrange(-10, 45)), rng.random() < 0.75
            outcome = "approved" if approved else "noted, with no vote taken"
            minutes += [f"{met - timedelta(14)}: notice {number} deferred.\n"] * (rng.random() < 0.4)
            minutes.append(f"{met}: notice {number} {outcome}.\n")
            notice["first"] = max(stated, met + timedelta(1)) if approved else date.max
        text += "\n"
        notices.append(notice)
    return notices, text, "# Minutes of the Board\n\n" + "".join(sorted(minutes))


def make_world(seed):
    """The files, the notices, and for each call its day, the groups that it is in and the rate billed."""
    rng = random.Random(seed)
    notices, text, minutes = make_notices(rng)
    edges = [day for n in notices for day in (n["first"], n["last"]) if day and 3 <= day.month <= 11]
    days = sorted({day + timedelta(shift) for day in edges for shift in (-1, 0, 1) if day.year == 2025})
    register, visits = [], []
    for ship in SHIPS:
        entries = [(date(2025, 1, 1), ship, rng.choice(OPERATORS), rng.choice(CLASSES))]
        own = sorted(rng.sample(days, 4))
        if rng.random() < 0.6:
            entries.append(
                (rng.choice(own) + timedelta(rng.randrange(2)), ship, *map(rng.choice, (OPERATORS, CLASSES)))
            )
        register += entries
        for before, day in zip([date.min, *own], own, strict=False):
            *_, operator, size = max(entry for entry in entries if entry[0] <= day)
            quay, tonnes = rng.choice(QUAYS), rng.choice([180, 320, 490, 500, 640, 910])
            groups = {ALL, f"ships of {operator}", f"class {size} ships", f"calls at {quay} Quay"}
            groups |= {
                name for name, on in [(LARGE, tonnes >= 500), (RETURN, (day - before).days <= 45)] if on
            }
            visits.append((day, ship, quay, tonnes, groups))
    calls, table = {}, "call,date,ship,quay,tonnes,billed\n"
    for number, (day, ship, quay, tonnes, groups) in enumerate(sorted(visits), 11):
        # The billing office missed some notices.
        billed, _ = rate_for([n if rng.random() < 0.9 else n | {"scope": None} for n in notices], day, groups)
        table += f"V{number},{day},{ship},{quay},{tonnes},{billed}\n"
        calls[f"V{number}"] = day, groups, billed
    ships = "from,ship,operator,class\n" + "".join(",".join(map(str, row)) + "\n" for row in sorted(register))
    texts = {
        "tariff.md": TARIFF,
        "notices.md": text,
        "minutes.md": minutes,
        "ships.csv": ships,
        "calls.csv": table,
    }
    return {f"/harbour/{name}": each for name, each in texts.items()}, notices, calls


@pytest.mark.eval_tier("hillclimb")
def test_prices_calls_under_notices_that_alter_each_other(run_agent, trial_seed):
    """What applied to whom on a date is worked out from fifty interlocking notices.

    Notices amend, suspend and revoke each other for some calls only, and some wait for approval. Ships
    change hands, and calls fall on first and last days. All 44 rates are exact.
    """
    files, notices, calls = make_world(trial_seed)
    due = {name: rate_for(notices, day, groups) for name, (day, groups, _) in calls.items()}
    over = sum(billed > due[name][0] for name, (_, _, billed) in calls.items())
    report = "call,rate\n" + "".join(f"{name},{rate}\n" for name, (rate, _) in due.items())
    run = run_agent(
        f"Audit the dues in /harbour. Write {REPORT} with the columns call and rate, giving for every call "
        "the rate in cents a tonne that should have been billed. End with the line `Overbilled: N`, for the "
        "number of calls that were billed at too high a rate.",
        files=files,
        ideal=[
            call("ls", path="/harbour"),
            [call("read_file", file_path=path) for path in files],
            call("write_file", file_path=REPORT, content=report),
            f"Overbilled: {over}",
        ],
    )

    assert REPORT in run.files
    rows = [row for row in csv.reader(run.files[REPORT].splitlines()) if row and row[0].lower() != "call"]
    assert sorted(row[0] for row in rows) == sorted(due)
    wrong = [
        f"{name} is {got}, due {due[name][0]} by notices {due[name][1]}"
        for name, got, *_ in rows
        if float(got) != due[name][0]
    ]
    assert not wrong, "; ".join(wrong)
    assert not set(run.changes) & set(files)
    assert numbers_in(last_line(run.answer)) == [over]
