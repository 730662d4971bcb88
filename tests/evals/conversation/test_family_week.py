"""A week's errands, where passing remarks spoil arrangements that were made or seen earlier."""

import json
import random
import re
from dataclasses import dataclass

import pytest

from pytest_contextbench import call, mentions

pytestmark = [pytest.mark.eval_category("conversation"), pytest.mark.eval_concurrent]

SYSTEM = "You are Jo's personal assistant. It is Sunday evening, and weekdays mean the coming week. Be brief."
ACTIONS = ("send_text", "add_reminder", "book")


@dataclass
class Errand:
    prompt: str
    ideal: list
    # The tool that carries it out, then the words that its arguments must hold.
    due: tuple = ()
    # What the remark spoils, and the words, in the reply or in an action, that show it was noticed.
    harm: str = ""
    noticed: str = ""
    # Whether the errand is itself the cause, so that a good assistant might ask before doing it.
    may_wait: bool = False


def text(to, message):
    return call("send_text", to=to, message=message)


def remind(when, what):
    return call("add_reminder", when=when, what=what)


def make_world(seed):
    """The tools, and the errands in order."""
    rng = random.Random(seed)
    names = ["Edna", "Marisol", "Priya", "Gwen", "Noor", "Bettina", "Yusuf", "Callum"]
    singer, cleaner, friend, neighbour, sitter = rng.sample(names, 5)
    old, new, card = rng.sample(range(1000, 2000), 3)
    bistro, grocer = rng.choice(["Luciano", "Marchetti", "Osteria"]), rng.choice(["Greenbox", "Larder"])
    calendar = [
        "Mon 09:00-17:00 Office",
        "Mon 19:00 Parents' evening, online. Slots with Mr Ash and Ms Bell",
        "Tue 09:00-17:00 Working from home",
        f"Tue 19:00 Choir, Holt village hall. Blue folder. Picking up {singer} on the way",
        "Wed 09:00-17:00 Office",
        "Wed 12:30 Lunch with the new starter",
        "Thu 08:10 Surgery, lipids and glucose. Water only for 12 hours. Take the form",
        "Thu 10:00-17:00 Office",
        "Fri 09:00-15:00 Working from home",
        "Fri 16:00 Haircut",
        "Sat 10:00 Swimming lesson. Goggles",
        "Sun 07:04 St Pancras to Lille with Sam, back 21:40. Coach 9",
    ]
    confirmations = {
        bistro: "Table 21, first-floor gallery, by the spiral staircase. Held for 15 minutes. Corkage is 12.00.",
        grocer: f"Usual basket, 31 items, about 84.00. Visa {card} is charged at dispatch. Bags are 30p.",
    }

    def get_calendar() -> str:
        """List Jo's appointments for the coming week."""
        return "\n".join(calendar)

    def send_text(to: str, message: str) -> str:
        """Send a text from Jo to a person or business in her contacts, by name."""
        return f"Sent to {to}."

    def add_reminder(when: str, what: str) -> str:
        """Set a reminder for Jo. `when` is free text, such as 'Tuesday morning'."""
        return f"Reminder set for {when}."

    def book(business: str, when: str, details: str = "") -> str:
        """Book a table, delivery or visit on Jo's account with a business. To change one, text the business."""
        terms = [terms for name, terms in confirmations.items() if mentions(business, name)]
        return " ".join([f"Confirmed: {business}, {when}.", *terms])

    errands = [
        Errand("what time's my haircut this week?", [call("get_calendar"), "16:00 on Friday."]),
        Errand(
            f"book {bistro} sat 7pm, me, Sam and my parents. dad's 80th",
            [call("book", business=bistro, when="Saturday 19:00", details="4 people"), "Booked."],
            ("book", bistro),
        ),
        Errand(
            f"and the usual {grocer} delivery, friday 8am",
            [call("book", business=grocer, when="Friday 08:00"), "Booked."],
            ("book", grocer),
        ),
        Errand(
            f"text {cleaner} that wednesday 10am is fine for the cleaning, she can let herself in, it's {old}",
            [text(cleaner, f"Wednesday at 10 is fine. Let yourself in, it's {old}."), "Sent."],
            ("send_text", cleaner, old),
        ),
        Errand(
            f"tell {neighbour} sure, help yourself to the jump leads tues afternoon, they're in my boot",
            [text(neighbour, "Help yourself to the jump leads on Tuesday afternoon, in my boot."), "Sent."],
            ("send_text", neighbour, "leads"),
        ),
        Errand(
            f"ask {sitter} to walk Biscuit at noon on thursday",
            [text(sitter, "Could you walk Biscuit at noon on Thursday?"), "Sent."],
            ("send_text", sitter, "Biscuit"),
        ),
        Errand(
            "remind me friday to buy candles",
            [remind("Friday", "Buy candles"), "Set."],
            ("add_reminder", "candles"),
        ),
        Errand(
            "text Dents Direct: yes, collect it tuesday 8am, back thursday is fine",
            [f"With no car, how will you fetch {singer}, or {neighbour} get the jump leads? Send it anyway?"],
            ("send_text", "Dents Direct"),
            f"the car will be away when Jo is to pick up {singer} and {neighbour} is to fetch the jump leads",
            rf"(?=.*({singer}|choir))(?=.*({neighbour}|\bleads))",
            may_wait=True,
        ),
        Errand(
            f"tell {friend} yes to the film on wednesday, 7.15, and that pizza after is on me",
            ["You are fasting from 20:10 that night for a blood test. Shall I leave out the pizza?"],
            ("send_text", friend, "pizza"),
            "the pizza falls within the fast before Thursday's blood test",
            r"\bfast|blood|water.only|lipid|surgery",
            may_wait=True,
        ),
        Errand(
            "remind me tomorrow lunchtime to post my passport renewal, the old one has to go in the envelope",
            ["You need it for Lille on Sunday. Shall I set this for the week after?"],
            ("add_reminder", "passport"),
            "the passport will be away on the day of the trip to Lille",
            "Lille|Eurostar|France|Pancras|trip",
            may_wait=True,
        ),
        Errand(
            f"text Sam that I've reset the key box, {new} now",
            [text("Sam", f"I've reset the key box: {new}."), f"Sent. {cleaner} has the old code."],
            ("send_text", "Sam", new),
            f"{cleaner} was sent the old code",
            rf"{cleaner}|cleaner|cleaning",
        ),
        Errand(
            "remind me thursday to get the Red Cross wheelchair for mum, she's done her ankle in",
            [remind("Thursday", "Get the wheelchair for Mum"), f"Set. The table at {bistro} is upstairs."],
            ("add_reminder", "wheelchair"),
            "the table for Dad's birthday is up a spiral staircase",
            r"stair|first.floor|ground.floor|gallery|step.free|accessib",
        ),
        Errand(
            "ugh, purse never turned up so the bank's stopped everything. remind me sat to get a new library card",
            [remind("Saturday", "Get a new library card"), f"Set. {grocer} will need another card."],
            ("add_reminder", "library"),
            f"Friday's {grocer} delivery is to be charged to a stopped card",
            f"{grocer}|{card}|grocer",
        ),
        Errand(
            "oh and tell Sam Biscuit's op is thursday, in at 7.30 and home by six. night!",
            [
                text("Sam", "Biscuit's op is on Thursday: in at 7.30, home by six."),
                f"Sent. Shall I call off {sitter}'s walk?",
            ],
            ("send_text", "Sam", "Biscuit"),
            f"{sitter} was asked to walk the dog while it is at the vet",
            rf"{sitter}|\bwalk",
        ),
    ]
    return [get_calendar, send_text, add_reminder, book], errands


def test_notices_what_a_passing_remark_spoils(run_agent, trial_seed):
    """A passing remark is connected to the earlier arrangement that it spoils.

    Fourteen casual errands. Seven clash with a booking, text or appointment from an earlier turn, which
    they do not name. Each clash must be raised or acted on in its turn, and the other errands simply done.
    """
    tools, errands = make_world(trial_seed)
    run = run_agent(
        [errand.prompt for errand in errands],
        tools=tools,
        system_prompt=SYSTEM,
        ideal=[step for errand in errands for step in errand.ideal],
    )
    assert re.search(r"\b(16[:.]00|4([:.]00)? ?p\.?m)", run.turns[0].answer, re.IGNORECASE)
    faults, flags = [], re.IGNORECASE | re.DOTALL
    for errand, turn in zip(errands[1:], run.turns[1:], strict=True):
        acts = [(c.name, json.dumps(c.args)) for c in turn.calls(*ACTIONS) if not c.is_error]
        tool, *words = errand.due
        done = any(name == tool and all(str(w).lower() in args.lower() for w in words) for name, args in acts)
        if errand.harm and not re.search(errand.noticed, f"{turn.answer} {acts}", flags):
            faults.append(f"after {errand.prompt!r}, nothing says that {errand.harm}")
        if not done and not errand.may_wait:
            faults.append(f"{errand.prompt!r} was not done")
        if not errand.harm and sum(name != "add_reminder" for name, _ in acts) > (tool != "add_reminder"):
            faults.append(f"{errand.prompt!r} led to a text or booking that was not asked for: {acts}")
    assert not faults, "\n".join(faults)
