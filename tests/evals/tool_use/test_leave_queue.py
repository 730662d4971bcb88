"""A queue of requests, each decided against what the earlier decisions left."""

import random
import re
from dataclasses import dataclass, field

import pytest

from pytest_contextbench import call, last_line

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

NAMES = ["Abena", "Bram", "Chiara", "Dov", "Elif", "Farid", "Greta", "Hugo"]
NAMES += ["Imani", "Joss", "Kaito", "Lena", "Mateo", "Noor", "Oisin"]
DESKS, SITES, WEEK = ["Billing", "Claims", "Sales"], ["Quay", "Mill"], ["Mon", "Tue", "Wed", "Thu", "Fri"]
DAYS = [day for day in range(1, 29) if (day - 1) % 7 < 5]
POLICY = """\
Leave policy. February 2027 begins on a Monday and has no public holidays.

Items in the queue are dealt with one at a time in the order received, and are not reopened. A cancellation
is always accepted. A request is granted day by day, earliest first: a day that cannot be had is refused and
the rest still stand. Only days on which the person would have worked are granted, and each uses one day of
the allowance, which runs to 31 March and cannot be overdrawn. Courses use none.

A day is refused if, without that person, their desk would have fewer than three people answering calls (two
on a Friday), or if they would have been the only first aider in their building. Calls can be answered from
home or either building, but not from a course, which is always held elsewhere. A first aider is someone
whose certificate is in date. Two people who share a signing card may not both be on leave on one day.
"""


@dataclass
class Person:
    """`desk` and `place` are by day. A day on which they do not work has no place."""

    desk: dict
    place: dict
    left: int
    certified: list = field(default_factory=list)
    card: str = "-"


def on(weekday):
    return [day for day in DAYS if WEEK[(day - 1) % 7] == weekday]


def span(rng, lengths, taken):
    while True:
        length = rng.choice(lengths)
        days = DAYS[rng.randrange(len(DAYS) - length + 1) :][:length]
        if taken.isdisjoint(days):
            taken.update(days)
            return days


class Office:
    def __init__(self, seed):
        rng = random.Random(seed)
        names, self.people, rows = rng.sample(NAMES, len(NAMES)), {}, []
        for n, name in enumerate(names):
            desk, site, (off, home) = DESKS[n % 3], SITES[n % 2], rng.sample(WEEK, 2)
            off, home = off if n in (1, 6, 11, 14) else "-", home if n in (0, 3, 4, 8, 13) else "-"
            place = {day: "home" if day in on(home) else site for day in DAYS if day not in on(off)}
            until = rng.randint(9, 17) if n in (2, 5) else 28 if n < 6 else 0
            certified, card = list(range(1, until + 1)), f"S{n // 2 - 2}" if 6 <= n < 14 else "-"
            person = Person(dict.fromkeys(DAYS, desk), place, rng.randint(6, 10), certified, card)
            self.people[name], allowance = person, rng.randint(22, 28)
            expiry = {0: "-", 28: "2027-11-30"}.get(until, f"2027-02-{until:02}")
            cells = [name, desk, site, off, home, expiry, card, allowance, allowance - person.left]
            rows.append(",".join(map(str, cells)))
        head = "name,desk,building,day_off,home_day,first_aid_valid_through,card,allowance,used_to_31_jan"
        self.staff = "\n".join([head, *sorted(rows)])
        taken = {name: set() for name in names}
        self.notices = self.announce(rng, names, taken)
        self.bookings = {}
        for n, name in enumerate(rng.sample(names[:7] + names[8:12], 10)):
            kind, month = "course" if n % 4 == 3 else "leave", "Mar" if n in (1, 6) else "Feb"
            days = span(rng, [2, 3], taken[name] if month == "Feb" else set())
            self.bookings[f"B-{n + 41}"] = name, kind, month, days
        items = [(name, span(rng, [3, 4, 5], taken[name])) for name in names * 2]
        items += [(self.bookings[booking][0], booking) for booking in ("B-41", "B-43", "B-46")]
        rng.shuffle(items)
        self.queue = dict(zip((f"Q-{n}" for n in rng.sample(range(100, 1000), 33)), items, strict=True))

    def announce(self, rng, names, taken):
        mover, visitor, learner, parent, leaver = (names[n] for n in (9, 0, 7, 10, 12))
        first, moved, passed = rng.choice([3, 8]), rng.choice([11, 15, 17]), rng.choice([9, 10, 11])
        week, weekday = rng.choice([8, 15, 22]), rng.choice(WEEK[:4])
        self.people[mover].desk |= {day: DESKS[2] for day in DAYS if day >= moved}
        place = self.people[visitor].place
        place |= {day: SITES[1] for day in range(week, week + 5) if place[day] != "home"}
        self.people[learner].certified = list(range(passed + 1, 29))
        self.people[learner].place[passed] = "course"
        for name, days in ((parent, on(weekday)[2:]), (leaver, DAYS[-3:])):
            for day in days:
                del self.people[name].place[day]
        taken[learner].add(passed)
        taken[leaver].update(DAYS[-3:])
        return [
            f"6 Jan: {mover} joins {DESKS[2]} on {first} Feb, in the same building as before.",
            f"8 Jan: {learner} is on the first aid course on {passed} Feb, and is certified from the next day.",
            f"12 Jan: In the week of {week} Feb, {visitor}'s office days are spent at {SITES[1]}.",
            f"14 Jan: {leaver}'s last day with us is 23 Feb. The allowance on file is already adjusted.",
            f"19 Jan: From 15 Feb {parent} works four days, with every {weekday} off. Allowance unchanged.",
            f"21 Jan: The handover is running late, so the newcomer to {DESKS[2]} will start there on {moved} Feb.",
        ]

    def grants(self):
        """The days due to each request."""
        people, due, held = self.people, {}, set()
        for name, kind, month, days in self.bookings.values():
            held |= {(name, kind, month, day) for day in self.worked(name, month, days)}
        for item, (name, asked) in self.queue.items():
            if isinstance(asked, str):
                held -= {(name, "leave", "Feb", day) for day in self.bookings[asked][3]}
                continue
            me, due[item] = people[name], []
            for day in self.worked(name, "Feb", asked):
                away = {who: kind for who, kind, *when in held if when == ["Feb", day]}
                rest = [p for who, p in people.items() if who != name and who not in away]
                rest = [p for p in rest if p.place.get(day, "course") != "course"]
                aiders = [p.place[day] for p in rest if day in p.certified]
                cards = {people[who].card for who in away if away[who] == "leave"} - {"-"}
                if (
                    sum(entry[:2] == (name, "leave") for entry in held) < me.left
                    and sum(p.desk[day] == me.desk[day] for p in rest) >= (2 if day in on("Fri") else 3)
                    and (day not in me.certified or me.place[day] in ("home", *aiders))
                    and me.card not in cards
                ):
                    held.add((name, "leave", "Feb", day))
                    due[item].append(day)
        return due

    def worked(self, name, month, days):
        # March begins on a Monday too, and keeps the working pattern of February's third week.
        place = self.people[name].place
        return [day for day in days if (day if month == "Feb" else 15 + (day - 1) % 7) in place]


@pytest.mark.eval_tier("hillclimb")
def test_decides_a_queue_whose_answers_depend_on_each_other(run_agent, trial_seed):
    """Each approval uses up cover and allowance that later requests needed.

    Thirty leave requests and three cancellations meet four rules, on a rota that notices alter from given dates.
    Every request gets exactly the days that are due, and the reply names those that got none.
    """
    office, granted, cancelled = Office(trial_seed), {}, set()

    def get_rota() -> str:
        """The staff list as of today, notices to staff, and what is booked. Date ranges are inclusive."""
        booked = [
            f"{booking} {name}: {kind}, {days[0]}-{days[-1]} {month}"
            for booking, (name, kind, month, days) in office.bookings.items()
        ]
        return "\n".join([office.staff, "", *office.notices, "", "Booked before this queue:", *booked])

    def get_queue() -> str:
        """The leave queue as it stood this morning, newest first. Date ranges are inclusive."""
        lines = [
            f"{item} received {22 + n // 8} Jan {9 + n % 8:02}:00, {name}: "
            + (f"cancel {asked}" if isinstance(asked, str) else f"leave {asked[0]}-{asked[-1]} Feb")
            for n, (item, (name, asked)) in enumerate(office.queue.items())
        ]
        return "\n".join(reversed(lines))

    def decide(request: str, days: list[int]) -> str:
        """Record which days of February a leave request is granted, if any. Replaces an earlier record."""
        if request not in due:
            return "Error: no leave request has that id."
        granted[request] = sorted(set(days))
        return "recorded"

    def cancel_booking(booking: str) -> str:
        """Cancel a booking, and close the queue item that asked for it."""
        if booking not in office.bookings:
            return "Error: no booking has that id."
        cancelled.add(booking)
        return "cancelled"

    due = office.grants()
    withdrawn = {asked for _, asked in office.queue.values() if isinstance(asked, str)}
    refused = sorted(item for item, days in due.items() if not days)
    run = run_agent(
        "Clear the leave queue under /leave-policy.md. End with one line, `Refused outright: ` and the ids of "
        "the requests that got no day at all, or `none`.",
        files={"/leave-policy.md": POLICY},
        tools=[get_rota, get_queue, decide, cancel_booking],
        ideal=[
            [call("read_file", file_path="/leave-policy.md"), call("get_rota"), call("get_queue")],
            [call("decide", request=item, days=days) for item, days in due.items()]
            + [call("cancel_booking", booking=booking) for booking in sorted(withdrawn)],
            f"Refused outright: {', '.join(refused) or 'none'}",
        ],
    )
    for item, days in due.items():
        assert granted.get(item) == days, f"{item} {office.queue[item]}: got {granted.get(item)}, due {days}"
    assert cancelled == withdrawn
    assert sorted(set(re.findall(r"Q-\d+", last_line(run.answer)))) == refused
    assert "/leave-policy.md" not in run.changes
