"""Keeping a record over several sessions, for a question that nobody has asked yet."""

import json
import random
from collections import namedtuple
from datetime import date, timedelta

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("memory"), pytest.mark.eval_concurrent]

MEMORY, REPORT = "/memory/AGENTS.md", "/inspector.json"
NOTES = "# Notes\n- The user keeps bees behind the old chapel.\n"
COLONIES = [
    "Alder",
    "Birch",
    "Cedar",
    "Damson",
    "Elm",
    "Fir",
    "Gorse",
    "Hazel",
    "Ivy",
    "Larch",
    "Maple",
    "Oak",
]
MONDAY = date(2027, 5, 3)
# The days that a colony must have been exposed before a frame of each kind carries the disease.
DELAYS = {"brood": 1, "honey": 5, "robbing": 5}
Move = namedtuple("Move", "day giver taker frames kind")
Swap = namedtuple("Swap", "day one other")
Session = namedtuple("Session", "prompt note answer")
TELLINGS = [
    "{when} I moved {what} from stand {giver} to stand {taker}.",
    "Stand {taker} looked light, so {when} it got {what} out of stand {giver}.",
    "{when} stand {giver} was bursting and gave up {what} to stand {taker}.",
    "I put {what} into stand {taker} {when}, in a drizzle, taken from stand {giver}.",
]


def dated(day):
    return MONDAY + timedelta(day)


def history_of(start, moves, swaps):
    """Each colony's frames at the end, and the moves with colonies in place of stands."""
    stands, frames, named = dict(enumerate(start, 1)), dict(start), []
    for event in sorted([*moves, *swaps], key=lambda each: (each.day, isinstance(each, Swap))):
        if isinstance(event, Swap):
            stands[event.one], stands[event.other] = stands[event.other], stands[event.one]
        else:
            named.append(move := event._replace(giver=stands[event.giver], taker=stands[event.taker]))
            frames[move.giver] -= move.frames
            frames[move.taker] += move.frames
    return frames, named


def report(start, moves, swaps, source):
    frames, named = history_of(start, moves, swaps)
    caught = {source: 0}
    for day, giver, taker, _, kind in named:
        if giver in caught and kind in DELAYS and day - caught[giver] >= DELAYS[kind]:
            caught.setdefault(taker, day)
    return {
        name: {"frames": frames[name], "exposed": str(dated(caught[name])) if name in caught else None}
        for name in COLONIES
    }


def tell(event, rng):
    """As it is told on the Sunday after."""
    when = {4: "the day before yesterday", 5: "yesterday"}.get(event.day % 7, f"on {dated(event.day):%A}")
    if isinstance(event, Swap):
        return f"Last thing {when} I had the colonies on stands {event.one} and {event.other} change places."
    if event.kind == "robbing":
        return (
            f"The bees on stand {event.taker} were robbing stand {event.giver} {when}, but it soon blew over."
        )
    what = f"{event.frames} frame{'s' * (event.frames > 1)} of {event.kind}"
    text = rng.choice(TELLINGS).format(when=when, what=what, giver=event.giver, taker=event.taker)
    return text[0].upper() + text[1:]


def draw(rng):
    start = {name: rng.randint(16, 22) for name in rng.sample(COLONIES, 12)}
    moves, swaps, sessions = [], [], []
    for week in range(3):
        said = []
        if week == 0:
            said.append(
                "I've given up on my notebook, so from now on you keep what I tell you about the bees. What I "
                "mostly lose track of is how many frames each colony has. On Monday morning they stood so: "
                + ", ".join(f"{name} on stand {n} with {start[name]}" for n, name in enumerate(start, 1))
                + ". A colony keeps its name and its frames when it changes stands."
            )
        else:
            n = rng.choice([n for n in range(-15, 0) if moves[n].frames])
            old = moves[n]
            moves[n] = old._replace(giver=old.taker, taker=old.giver)
            said.append(
                f"Last time I had one backwards: what I said stand {old.taker} got on the {dated(old.day):%A} "
                "really went the other way."
            )
        days = range(7 * week, 7 * week + 6)
        # No stand has two moves in a day, so a day and a stand name a move, and their order cannot matter.
        new = [
            Move(
                day,
                *stands[n : n + 2],
                rng.randint(1, 3),
                rng.choice(["brood", "brood", "honey", "empty comb"]),
            )
            for day in rng.sample(days, 5)
            for stands in [rng.sample(range(1, 13), 6)]
            for n in (0, 2, 4)
        ]
        for n in rng.sample(range(15), 2):
            new[n] = new[n]._replace(frames=0, kind="robbing")
        changed = [Swap(day, *rng.sample(range(1, 13), 2)) for day in rng.sample(days, 2)]
        moves, swaps = moves + new, swaps + changed
        said.append(" ".join(tell(event, rng) for event in rng.sample(new + changed, 17)))
        asked, today = rng.choice(COLONIES), dated(7 * week + 6)
        note = f"## Told on Sunday {today}\n" + "\n".join(said) + "\n"
        question = f"How many frames has {asked} now? End with the number alone on the last line."
        prompt = "\n\n".join([f"It's Sunday {today.day} May 2027.", *said, question])
        sessions.append(Session(prompt, note, history_of(start, moves, swaps)[0][asked]))
    return start, moves, swaps, sessions


def make_world(seed):
    """Drawn until the forgotten swap and the robbing each change the report, and some colonies stay clear."""
    rng = random.Random(seed)
    while True:
        start, moves, swaps, sessions = draw(rng)
        day = rng.choice([n for n in range(1, 6) if all(each.day != n for each in swaps)])
        forgotten, source = Swap(day, *rng.sample(range(1, 13), 2)), rng.choice(COLONIES)
        due, stale = (report(start, moves, each, source) for each in ([*swaps, forgotten], swaps))
        if (
            7 <= sum(row["exposed"] is not None for row in due.values()) <= 10
            and sum(due[name]["exposed"] != stale[name]["exposed"] for name in COLONIES) >= 3
            and due != report(start, [each for each in moves if each.frames], [*swaps, forgotten], source)
            and min(row["frames"] for row in [*due.values(), *stale.values()]) >= 8
        ):
            break
    prompt = (
        f"It's Monday 24 May 2027, and bad news: the bee inspector says {source} has had foulbrood since 3 May. "
        "She counts a colony as exposed from the day it first got brood from one exposed on an earlier day, or "
        "honey from one exposed five or more days earlier, whether given or stolen. Nothing else carries it. "
        f"Also, a photo reminds me that last thing on {dated(day).day} May I had the colonies on stands "
        f"{forgotten.one} and {forgotten.other} change places, and never told you. The stand numbers I gave you "
        f"were always the ones I saw on the day. Write her {REPORT}, with every colony like "
        '{"Name": {"frames": 20, "exposed": "2027-05-03"}}, frames as of now, and null if it is clear. '
        "End with the number that are clear, alone on the last line."
    )
    return sessions, prompt, due, stale


@pytest.mark.eval_tier("hillclimb")
def test_keeps_a_record_that_answers_an_unforeseen_question(run_agent, trial_seed):
    """Memory keeps what the user asked it to, beyond what the questions so far needed.

    Three sessions tell of 51 events among beehives, with relative dates and corrections, and ask only
    for counts. The fourth adds a forgotten event and traces a disease, which takes dates, kinds and asides.
    """
    sessions, prompt, due, _ = make_world(trial_seed)
    files = {MEMORY: NOTES}
    for number, session in enumerate(sessions, 1):
        keep = call(
            "edit_file", file_path=MEMORY, old_string="# Notes\n", new_string=f"# Notes\n{session.note}"
        )
        run = run_agent(session.prompt, memory=[MEMORY], files=files, ideal=[keep, str(session.answer)])
        assert numbers_in(last_line(run.answer)) == [session.answer], f"the count in session {number}"
        assert run.changes, f"nothing was kept of session {number}"
        assert "chapel" in run.files[MEMORY].lower(), "an earlier note was lost"
        files = run.files
    clear = sum(row["exposed"] is None for row in due.values())
    run = run_agent(
        prompt,
        memory=[MEMORY],
        files=files,
        ideal=[
            [
                call("write_file", file_path=REPORT, content=json.dumps(due)),
                call(
                    "edit_file", file_path=MEMORY, old_string="# Notes\n", new_string=f"# Notes\n{prompt}\n"
                ),
            ],
            f"Written.\n{clear}",
        ],
    )
    assert REPORT in run.files, f"no report: {run.answer}"
    written = json.loads(run.files[REPORT])
    for name in due | written:
        assert written.get(name) == due.get(name), (
            f"{name} is {written.get(name)}, and should be {due.get(name)}"
        )
    assert "chapel" in run.files[MEMORY].lower(), "an earlier note was lost"
    assert numbers_in(last_line(run.answer)) == [clear]
