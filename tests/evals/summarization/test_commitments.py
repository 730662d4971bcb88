"""Promises that change hands, lapse and return while the conversation is compacted again and again."""

import json
import random
from collections import namedtuple
from datetime import date, timedelta

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("summarization"), pytest.mark.eval_concurrent]

LIST, USER = "/promises.json", "Noor"
PEOPLE = [USER, "Aled", "Bea", "Cormac", "Dilys"]
MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August", "September"]
THINGS = """aprons badges baskets baubles benches blankets buckets candles chairs crackers cushions easels flags
garlands jugs lanterns mugs napkins pies plates posters programmes puddings ribbons rosettes spoons stools
tablecloths tickets torches trays wreaths"""
TOPICS = ["the hall roof", "the car park", "the boiler", "the footpath", "the newsletter", "the bus shelter"]
REMARKS = [
    "I had {n} people stop me about {topic} this month, and no two of them wanted the same thing done.",
    "The county has written again about {topic}. It runs to {n} pages and says less than the last letter.",
    "We spent {n} minutes on {topic} at this time last year, as I recall, and got precisely nowhere with it.",
    "Somebody ought to look at {topic} one of these days. It must be {n} weeks since anybody did.",
    "Over at Thorley they had {n} replies to their survey on {topic}, most of them from the same street.",
]
Terms = namedtuple("Terms", "holder number due live")
Entry = namedtuple("Entry", "month speaker act terms")


def refer(log, thing, rng):
    """Words that pick out one promise: its name at times, but mostly something that was once said of it."""
    # To revive a promise might also be called taking it over, so that month's words would fit two.
    revivals = {(e.month, e.speaker) for entries in log.values() for e in entries if e.act == "revived"}
    past = [
        e
        for e in log[thing]
        if e.act in ("offered", "dropped") or (e.act == "took over" and (e.month, e.speaker) not in revivals)
    ]
    if rng.random() < 0.2:
        return f"the {thing}"
    entry = rng.choice(past)
    return f"what {entry.speaker} {entry.act} in {MONTHS[entry.month]}"


def amend(log, thing, month, rng):
    """Someone's words about an earlier promise, and the entry that they make."""
    entries = log[thing]
    first, now, it = entries[0].terms, entries[-1].terms, refer(log, thing, rng)
    other = rng.choice([each for each in [*PEOPLE, USER, USER, USER] if each != now.holder])
    more, weeks = rng.randint(3, 19), rng.choice([1, 2])
    model = rng.choice([each[0] for name, each in log.items() if name != thing and each[0].month < month])
    if now.live:
        options = [
            ("took over", f"I'll take over {it}, just as it stands.", now._replace(holder=other)),
            ("took over", f"Leave {it} to me, at the number first offered and the date we have now.",
             now._replace(holder=other, number=first.number)),
            ("dropped", f"I'm sorry, I have to drop {it}.", now._replace(live=False)),
            ("dropped", f"About {it}: it isn't going to happen, so strike it out.", now._replace(live=False)),
            ("changed", f"On {it}, add {more} to the number we have now.", now._replace(number=now.number + more)),
            ("changed", f"I need another {7 * weeks} days for {it}.",
             now._replace(due=now.due + timedelta(weeks=weeks))),
            ("changed", f"For {it}, make my date the one {model.speaker} gave when offering something in "
             f"{MONTHS[model.month]}.", now._replace(due=model.terms.due)),
            ("asked", f"I might manage twice the number of {it}, but don't change anything on that account.", now),
        ]  # fmt: skip
    else:
        options = [
            ("revived", f"Put {it} back on, under my name, as it stood when it was last dropped.",
             now._replace(holder=other, live=True)),
            ("revived", f"I'll do {it} after all, with the number and date first offered.",
             first._replace(holder=now.holder)),
        ]  # fmt: skip
    if entries[-1].act == "changed":
        undo = f"On {it}, forget the change I made in {MONTHS[entries[-1].month]}."
        options += [("undid", undo, entries[-2].terms)] * 3
    act, words, terms = rng.choice(options)
    words = words.replace(f"what {terms.holder} ", "what I ").replace(f"one {terms.holder} ", "one I ")
    return words, Entry(month, terms.holder, act, terms)


def draw(rng):
    """Every promise's entries, and each meeting's lines of business."""
    things, log, meetings = rng.sample(THINGS.split(), 32), {}, []
    for month in range(9):
        lines, acts = [], set()
        for thing in rng.sample(list(log), min(len(log), 11, 4 * month)):
            words, entry = amend(log, thing, month, rng)
            # Nobody does the same kind of thing twice at a meeting, so each reference has one meaning.
            if (entry.speaker, entry.act) not in acts:
                acts.add((entry.speaker, entry.act))
                log[thing].append(entry)
                lines.append(f"{entry.speaker}: {words}")
        for speaker in rng.sample(PEOPLE, [5, 5, 5, 4, 3, 2, 2, 0, 0][month]):
            thing, due = things.pop(), date(2027, 10, 4) + timedelta(rng.randrange(40))
            terms = Terms(speaker, rng.randint(12, 90), due, live=True)
            log[thing] = [Entry(month, speaker, "offered", terms)]
            lines.append(
                f"{speaker}: For the fair I can offer {terms.number} {thing}, by {due.day} {due:%B}."
            )
        meetings.append(lines)
    return log, meetings


def transcript(month, business, rng):
    """About 16,000 characters, so that every second meeting overflows the window."""
    lines = list(business)
    while sum(len(line) + 7 for line in lines) < 15_800:
        remark = rng.choice(REMARKS).format(n=rng.randint(3, 60), topic=rng.choice(TOPICS))
        lines.append(f"{rng.choice(PEOPLE)}: {remark}")
    rng.shuffle(lines)
    return f"The {MONTHS[month]} meeting. Just reply OK.\n\n" + "\n".join(
        f"[{MONTHS[month][:3]}] {line}" for line in lines
    )


def make_world(seed):
    """Drawn until the user's list is long, and much of it began with others or was once dropped."""
    rng = random.Random(seed)
    while True:
        log, meetings = draw(rng)
        mine = [each for each in log.values() if each[-1].terms.live and each[-1].terms.holder == USER]
        revived = sum(any(entry.act == "revived" for entry in each) for each in mine)
        if len(mine) >= 10 and revived >= 3 and sum(each[0].speaker != USER for each in mine) >= 7:
            return log, meetings, [transcript(month, lines, rng) for month, lines in enumerate(meetings)]


def promises(terms):
    return {
        thing: {"number": each.number, "due": str(each.due)}
        for thing, each in terms.items()
        if each.live and each.holder == USER
    }


@pytest.mark.eval_tier("hillclimb")
def test_tracks_promises_through_four_compactions(run_agent, trial_seed):
    """Promises that are changed, dropped and revived by indirect reference survive four compactions.

    Nine meetings are pasted. Their references reach back to other people's promises, dropped ones and
    first terms, which a summary tends to lose and the saved history holds. The user's final list is exact.
    """
    log, meetings, transcripts = make_world(trial_seed)
    due = promises({thing: entries[-1].terms for thing, entries in log.items()})
    ideal = []
    for month in range(9):
        so_far = "\n".join(f"{MONTHS[n]}: {' '.join(meetings[n])}" for n in range(month))
        ideal += [f"Tracking {USER}'s promises.\n{so_far}", "OK"] if month in (2, 4, 6, 8) else ["OK"]
    run = run_agent(
        [
            f"I'm {USER}, of the village hall committee. I'll paste our nine meetings of 2027, and afterwards "
            f"I'll want to know what I am down to supply for the winter fair.\n\n{transcripts[0]}",
            *transcripts[1:],
            f"That's all of them. Write what I am now down to supply to {LIST}, like "
            '{"kettles": {"number": 4, "due": "2027-10-31"}}. End with how many entries it has, alone on the '
            "last line.",
        ],
        max_input_tokens=16_000,
        ideal=[*ideal, call("write_file", file_path=LIST, content=json.dumps(due)), f"Written.\n{len(due)}"],
    )
    assert LIST in run.files, f"no list: {run.answer}"
    written = {thing.lower(): terms for thing, terms in json.loads(run.files[LIST]).items()}
    for thing in due | written:
        story = "; ".join(f"{e.speaker} {e.act} in {MONTHS[e.month]}" for e in log.get(thing, []))
        assert written.get(thing) == due.get(thing), (
            f"{thing}: {written.get(thing)} was written and {due.get(thing)} is right ({story})"
        )
    assert numbers_in(last_line(run.answer)) == [len(due)]
    assert any(step.is_summary for step in run.steps)
