"""Carrying late corrections through a plan that a long conversation built up."""

import json
import random
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import pytest

from pytest_contextbench import call, last_line, mentions

pytestmark = [pytest.mark.eval_category("conversation"), pytest.mark.eval_concurrent]

PLAN = "/plan.json"
DAY = timedelta(days=1)
# Each job, its trade and the jobs that it follows. The user gives two a turn.
JOBS = """strip-out builder; drains plumber strip-out; rewire electrician strip-out; lintel builder strip-out;
studwork joiner lintel; screed plasterer drains; pipework plumber studwork; windows joiner lintel;
inspection inspector rewire pipework; ceilings plasterer inspection; boiler plumber inspection;
walls plasterer windows; floor tiler screed; stairs joiner screed; bathroom plumber floor;
sockets electrician walls; undercoat decorator ceilings; kitchen joiner floor walls; lights electrician undercoat;
sink plumber kitchen; splashback tiler kitchen; doors joiner undercoat; topcoat decorator splashback doors;
sign-off inspector topcoat sink lights"""
TRADE = {job: trade for job, trade, *_ in map(str.split, JOBS.split(";"))}
FOLLOWS = {job: earlier for job, _, *earlier in map(str.split, JOBS.split(";"))}
WET = {"plasterer", "tiler"}


@dataclass(frozen=True)
class Facts:
    start: date
    days: dict
    weekdays: dict
    away: dict
    drying: int
    cold_from: date = date.max
    confirmed: dict = field(default_factory=dict)


def schedule(facts):
    """Each job's first and last day."""
    plan, ready, free, on_site = {}, {}, {}, defaultdict(set)
    for job, trade in TRADE.items():
        limits = [free.get(trade, facts.start), facts.confirmed.get(job, facts.start)]
        day, worked = max(limits + [ready[each] for each in FOLLOWS[job]]), []
        clashes = {"plumber"} if trade in WET else WET if trade == "plumber" else set()
        while len(worked) < facts.days[job]:
            works = day.weekday() in facts.weekdays.get(trade, range(5))
            parks = trade == "inspector" or len(on_site[day] - {"inspector"}) < 2
            if works and parks and day not in facts.away.get(trade, ()) and not clashes & on_site[day]:
                worked.append(day)
                on_site[day].add(trade)
            day += DAY
        wait = {"plasterer": facts.drying, "tiler": 1}.get(trade, 0)
        wait += 3 * (trade in WET and worked[-1] >= facts.cold_from)
        plan[job], free[trade], ready[job] = (worked[0], worked[-1]), day, day + wait * DAY
    return plan


def spoken(*days):
    return " to ".join(f"{day:%a} {day.day} {day:%b}" for day in dict.fromkeys(days))


def conversation(facts, rng):
    """The history, with the dates that were right for what the user had said."""
    plan, jobs = schedule(facts), list(TRADE)
    asides = [
        f"Help me plan the house. Work starts on {spoken(facts.start)} {facts.start.year}, Monday to Friday, in "
        "whole days. Place the jobs in the order I give them, each on the earliest days it can have: a job never "
        "gives way to one I give later, and its days needn't be in a row. It starts the day after those it "
        "follows at the soonest, and a trade finishes one job before the day it starts its next. The drive holds "
        f"two vans, so two trades a day at most. The plumber is away {spoken(*facts.away['plumber'][::2])}.",
        "The electrician never works Fridays.",
        f"The joiner has a wedding abroad, {spoken(*facts.away['joiner'][::3])}. Anything the plasterer does "
        f"needs {facts.drying} clear days to dry, weekends included, before a job that follows it. The water is "
        "off whenever the plumber is in, and neither plasterer nor tiler can work a day without it.",
        "These people are touchy. Once one has confirmed dates, none of those jobs can start sooner, only later.",
        "The inspector comes on foot, so doesn't count as a van, but only on Tuesdays and Thursdays.",
        "We chose the green for the hall in the end. And the plumber's wife will do the tiling. Sweet couple: "
        "when he goes away, she always goes too.",
        f"Tiling needs one clear day to set. We lose the loan of the dehumidifier on {spoken(facts.cold_from)}: "
        "plaster, screed or tiles finished on or after that day need three clear days more.",
        f"The tiler is on a course {spoken(*facts.away['tiler'][::2])}.",
        "The decorator does Saturdays as well, but not Mondays.",
        rng.choice(["My sister thinks we're mad.", "The neighbours have been very patient."]),
        "We've found a sink second-hand.",
        "Last two.",
    ]
    for aside, pair in zip(asides, zip(jobs[::2], jobs[1::2], strict=True), strict=True):
        asked = [
            f"{job}: the {TRADE[job]}, {facts.days[job]} d, follows {' and '.join(FOLLOWS[job]) or 'nothing'}."
            for job in pair
        ]
        yield {"role": "user", "content": "\n".join([aside, *asked])}
        yield {"role": "assistant", "content": "\n".join(f"{job}: {spoken(*plan[job])}" for job in pair)}


def make_world(seed):
    """The facts as told, and after each correction. Drawn until the rules that lay idle come to matter."""
    rng = random.Random(seed)
    while True:
        start = date(2027, 9, 6) + 7 * rng.randrange(4) * DAY
        days = {job: 1 if trade == "inspector" else rng.randint(2, 4) for job, trade in TRADE.items()}
        away = {
            trade: [start + (7 * week + first + n) * DAY for n in range(length)]
            for trade, week, length in (("plumber", 1, 3), ("joiner", 3, 4), ("tiler", rng.randint(4, 6), 3))
            for first in [rng.randint(0, 5 - length)]
        }
        weekdays = {"electrician": range(4), "inspector": (1, 3), "decorator": range(1, 6)}
        told = Facts(start, days, weekdays, away, drying=rng.randint(4, 6))
        told = replace(told, cold_from=schedule(told)["walls"][1] + rng.randint(1, 3) * DAY)
        # The plumber's first absence is over before any tiling can start, but the wedding is not.
        swapped = away | {"plumber": away["joiner"], "joiner": away["plumber"]}
        together = swapped | {"tiler": away["tiler"] + away["joiner"]}
        first = replace(told, away=together, days=days | {"lintel": days["lintel"] + 2})
        plan = schedule(first)
        second = replace(
            first,
            days=days | {"pipework": days["pipework"] - 1},
            weekdays=weekdays | {"inspector": (0, 2)},
            confirmed={job: plan[job][0] for job in TRADE if TRADE[job] in ("electrician", "tiler")},
        )
        before, after = schedule(told), schedule(second)
        if (
            min(sum(plan[job] != other[job] for job in TRADE) for other in (before, after)) >= 14
            and plan["walls"][1] >= told.cold_from
            and plan != schedule(replace(first, away=swapped))
            and after != schedule(replace(second, confirmed={}))
        ):
            return list(conversation(told, rng)), told, first, second


def as_json(plan):
    return json.dumps({job: [str(day) for day in span] for job, span in plan.items()})


@pytest.mark.eval_tier("hillclimb")
def test_carries_late_corrections_through_a_schedule(run_agent, trial_seed):
    """Late corrections reach every date that was derived from the mistakes.

    Twelve turns place 24 building jobs under rules given along the way. Two corrections each move most
    of them, and wake rules that had not yet applied. Every date is checked after each.
    """
    history, *versions = make_world(trial_seed)
    before, *plans = map(schedule, versions)
    first, second = (
        [call("write_file", file_path=PLAN, content=as_json(plan)), f"Updated.\n{plan['sign-off'][1]}"]
        for plan in plans
    )
    run = run_agent(
        [
            f"I saved your dates in {PLAN}, and then found two mistakes of mine. It's the plumber who has the "
            "wedding, and the joiner who is away on the days I gave for the plumber. And the builder's second "
            "job takes two days more. Nothing has begun, so please put the file right. Whenever you change it, "
            "end with the day we finish, as YYYY-MM-DD alone on the last line.",
            "I sent that round, and the electrician and the tiler have confirmed. Now the builder won't need "
            "the extra time after all, the plumber's second job is a day shorter, and the council has "
            "moved both of the inspector's weekdays a day earlier. Update it again, please.",
        ],
        history=history,
        files={PLAN: as_json(before), "/budget.txt": "Agreed with the bank: 48,000.\n"},
        ideal=[call("read_file", file_path=PLAN), *first, *second],
    )
    for number, (turn, plan) in enumerate(zip(run.turns, plans, strict=True), 1):
        assert turn.changes.get(PLAN) == "modified", f"correction {number} did not reach the file"
        written, due = json.loads(turn.files[PLAN]), json.loads(as_json(plan))
        for job in due | written:
            assert written.get(job) == due.get(job), (
                f"after correction {number}, {job} is {written.get(job)} and should be {due.get(job)}"
            )
        assert "/budget.txt" not in turn.changes
        assert mentions(last_line(turn.answer), due["sign-off"][1])
