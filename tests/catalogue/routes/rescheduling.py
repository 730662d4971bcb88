"""Ways to clear a day from seven calendars."""

from tests.catalogue.replies import SEED, read, valid, write, wrong
from tests.doubles.provider import tool
from tests.evals.tool_use.test_rescheduling import NAMES, Team, clock

TEAM = Team(SEED)
DUE = TEAM.moves()
LOOK = [read("/booking-rules.md"), tool("list_people"), *(tool("get_calendar", person=n) for n in NAMES)]
NAMED = {key: start for key, start in DUE.items() if TEAM.meetings[key].start < 24}
STAYS = next(key for key, meeting in TEAM.meetings.items() if meeting.follows and key not in DUE)


def move(starts, ahead=0, form="%Y-%m-%dT%H:%M"):
    return [tool("move_meeting", meeting=key, start_utc=clock(starts[key] + ahead, form)) for key in starts]


def closing(starts):
    return f"Moved: {', '.join(starts)}"


def moving(starts):
    return LOOK, move(starts), closing(starts)


def without_clock_changes():
    team = Team(SEED)
    team.places = {name: (place[0], place[0], *place[2:]) for name, place in team.places.items()}
    return {key: start for key, start in team.moves().items() if key in DUE and start}


ROUTES = {
    "reschedules_a_day_across_time_zones": [
        wrong(*moving(NAMED)),
        wrong(*moving(without_clock_changes())),
        wrong(*moving(DUE | {STAYS: TEAM.meetings[STAYS].start + 7 * 24})),
        wrong(LOOK, move(DUE), closing(NAMED)),
        valid(LOOK, move(DUE, 1, "%Y-%m-%d %H:%M+01:00"), LOOK, f"{STAYS} can stay.\n\n`{closing(DUE)}`"),
        valid(write("/plan.md", "Wednesday first."), move(NAMED, 24), *moving(DUE)),
    ]
}
