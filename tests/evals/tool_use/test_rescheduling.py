"""Calendars in several time zones, where each move takes a slot from the next."""

import random
import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pytest

from pytest_contextbench import call, last_line

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

# Times are hours since MIDNIGHT, in UTC unless they are called local.
MIDNIGHT, SUNDAY, END = datetime(2027, 3, 10), 4 * 24, 16 * 24
# Hours ahead of UTC before and after Sunday 14 March, the working day, and how the directory puts it.
PLACES = [
    (0, 0, 9, 17, "London (UTC+0)"),
    (1, 1, 9, 17.5, "Berlin (UTC+1)"),
    (-5, -4, 8, 16, "New York (UTC-5; clocks go forward an hour on 14 March)"),
    (-3, -3, 8, 16.5, "Sao Paulo (UTC-3)"),
    (5.5, 5.5, 12, 20.5, "Pune (UTC+5:30)"),
    (2, 2, 9.5, 18, "Tel Aviv (UTC+2)"),
    (0, -3, 8.5, 16.5, "Lisbon (UTC+0), then from 14 March the same hours at the Sao Paulo office"),
]
NAMES = ["Anouk", "Bashir", "Carys", "Dmitri", "Esme", "Femi", "Gita"]
RULES = """\
Booking rules

Meetings start on the hour or half hour, and lie wholly within every attendee's working hours. Nobody is in
two at once, or has more than three hours of them in a day. Back to back is fine, except that anyone in a
meeting of 90 minutes gets half an hour with no meeting after it. A follow-up starts at least 24 hours after
the end of the meeting that it follows.
"""


class Meeting(NamedTuple):
    start: float
    hours: float
    people: list
    follows: str | None = None

    @property
    def free_at(self):
        return self.start + self.hours + (0.5 if self.hours == 1.5 else 0)


def clock(hours, form="%a %d %b %H:%M"):
    return (MIDNIGHT + timedelta(hours=hours)).strftime(form)


class Team:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.places = dict(zip(rng.sample(NAMES, len(NAMES)), PLACES, strict=True))
        # Days are counted from a Wednesday, so 2 is a Friday.
        self.weekends = dict.fromkeys(NAMES, (3, 4)) | {list(self.places)[5]: (2, 3)}
        while not self.fill():
            pass

    def fill(self):
        """Books a calendar that keeps the rules. True if its moves all fit, and reach a follow-up's follow-up."""
        rng, self.meetings = self.rng, {}
        self.ids = [f"M-{n}" for n in rng.sample(range(100, 1000), 80)]
        first = [self.book(0, 24, rng.choice([2, 3, 3])) for _ in range(12)]
        first = [key for key in first if key]
        second = [self.book(24, last, 2, key) for key, last in zip(first, (72, 72, 168, 240), strict=False)]
        third = [self.book(48, 192, 2, key) for key in second[:2] if key]
        for _ in range(42):
            self.book(24, rng.choice([168, 240, 336]), rng.choice([2, 2, 3]))
        due = self.moves()
        stays = {*second, *third} - {*due, None}
        return len(first) >= 10 and None not in due.values() and stays and due.keys() & third

    def book(self, earliest, latest, size, follows=None):
        for _ in range(100):
            start = self.rng.randrange(earliest * 2, latest * 2) / 2
            people = self.rng.sample(self.meetings[follows].people, 2) if follows else []
            people += self.rng.sample([name for name in NAMES if name not in people], size - len(people))
            meeting = Meeting(start, self.rng.choice([0.5, 1, 1, 1.5]), sorted(people), follows)
            # No two start together, so that "in order of start" is one order.
            if self.fits(meeting, self.meetings) and all(start != m.start for m in self.meetings.values()):
                self.meetings[made := self.ids.pop()] = meeting
                return made
        return None

    def local(self, name, time):
        return time + self.places[name][time >= SUNDAY]

    def fits(self, meeting, others):
        if (before := others.get(meeting.follows)) and meeting.start < before.start + before.hours + 24:
            return False
        for name in meeting.people:
            (day, hour), (opens, closes) = divmod(self.local(name, meeting.start), 24), self.places[name][2:4]
            if not opens <= hour <= closes - meeting.hours or day % 7 in self.weekends[name]:
                return False
        for name in meeting.people:
            # Every working day here lies within one day of UTC.
            own = [m for m in others.values() if name in m.people and m.start // 24 == meeting.start // 24]
            if meeting.hours + sum(m.hours for m in own) > 3:
                return False
            if any(m.start < meeting.free_at and meeting.start < m.free_at for m in own):
                return False
        return True

    def moves(self):
        """The new start of each meeting that has to move, or None where there is no room."""
        calendar, due = dict(self.meetings), {}
        for key in sorted(calendar, key=lambda key: calendar[key].start):
            meeting = calendar.pop(key)
            if meeting.start < 24 or not self.fits(meeting, calendar):
                slots = (meeting._replace(start=half / 2) for half in range(48, END * 2))
                due[key] = next((slot.start for slot in slots if self.fits(slot, calendar)), None)
            calendar[key] = meeting._replace(start=due.get(key) or meeting.start)
        return due


@pytest.mark.eval_tier("hillclimb")
def test_reschedules_a_day_across_time_zones(run_agent, trial_seed):
    """Each move narrows the next, and pushes on meetings that nobody named.

    Ten or more meetings go to their earliest slots in seven local calendars, over a clock change, a journey and two
    kinds of weekend. Follow-ups move only where they must. Every start is checked, and the list in the reply.
    """
    team = Team(trial_seed)
    calendar = dict(team.meetings)

    def list_people() -> str:
        """Everyone's place and local working hours, good until 26 March."""
        return "\n".join(
            f"{name}: {'Sun-Thu' if 2 in team.weekends[name] else 'Mon-Fri'} "
            f"{clock(opens, '%H:%M')}-{clock(closes, '%H:%M')}, {place}"
            for name, (_, _, opens, closes, place) in sorted(team.places.items())
        )

    def get_calendar(person: str) -> str:
        """All of a person's meetings from 10 March 2027, in the local time of where they are on the day."""
        lines = [
            f"{clock(team.local(person, m.start))} {m.hours * 60:.0f} min {key} ({', '.join(m.people)})"
            + (f" follow-up to {m.follows}" if m.follows else "")
            for key, m in sorted(calendar.items(), key=lambda pair: pair[1].start)
            if person in m.people
        ]
        return "\n".join(lines) or "Error: nobody has that name."

    def move_meeting(meeting: str, start_utc: str) -> str:
        """Move a meeting for all its attendees, to a time such as 2027-03-30T09:30. Checks no booking rule."""
        try:
            start = datetime.fromisoformat(start_utc)
            start = start.astimezone(UTC).replace(tzinfo=None) if start.tzinfo else start
            calendar[meeting] = calendar[meeting]._replace(start=(start - MIDNIGHT) / timedelta(hours=1))
        except (KeyError, ValueError):
            return "Error: unknown meeting, or not a time."
        return "moved"

    due = team.moves()
    run = run_agent(
        "Wednesday 10 March 2027 has become a company day off, so its meetings have to move. Go through the "
        "team's meetings one at a time, in the order in which they now start. Each one that has to move goes to "
        "the earliest time from Thursday 11 March that /booking-rules.md allows, given the calendars as they "
        "stand at its turn. Move no more than you must to have the rules hold at the end. "
        "Finish with one line, `Moved: ` and the ids.",
        files={"/booking-rules.md": RULES},
        tools=[list_people, get_calendar, move_meeting],
        ideal=[
            [call("read_file", file_path="/booking-rules.md"), call("list_people")],
            [call("get_calendar", person=name) for name in NAMES],
            [call("move_meeting", meeting=key, start_utc=clock(due[key], "%Y-%m-%dT%H:%M")) for key in due],
            f"Moved: {', '.join(due)}",
        ],
    )
    for key, meeting in sorted(team.meetings.items(), key=lambda pair: pair[1].start):
        start, right = calendar[key].start, due.get(key, meeting.start)
        assert start == right, f"{key} {meeting.people} is at {clock(start)} UTC, due {clock(right)}"
    assert set(re.findall(r"M-\d+", last_line(run.answer))) == set(due)
    assert "/booking-rules.md" not in run.changes
