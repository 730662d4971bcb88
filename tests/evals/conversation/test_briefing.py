"""Handing a subagent what a long conversation has settled."""

import random
from collections import Counter, namedtuple

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("conversation"), pytest.mark.eval_concurrent]

NAMES = "Abel Bryn Cleo Dara Emil Faye Gus Hana Ivo Jude Kit Lena Milo Nia Otto Pia Quin Rosa Saul Tess"
NOTES = {
    "direct": None,
    "change at Harby, same platform": None,
    "change at Harby by the footbridge, lift out of order": "no stairs",
    "replacement bus as far as Harby": "no buses",
    "no cycles unless folded": "full-size bike",
}
Service = namedtuple("Service", "code operator arrives fare seats note")
Traveller = namedtuple("Traveller", "name arrives_by facts")


def clock(minutes):
    return f"{minutes // 60:02}:{minutes % 60:02}"


def conversation(rng):
    """The exchanges, and the travellers as they stand at the end, in the order in which they choose."""
    crew = rng.sample(NAMES.split(), 16)
    a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q = cast = rng.sample(crew, 16)
    team = dict(zip(cast, ["sound", "stage", "wardrobe", "lighting"] * 4, strict=True))
    lighting, stage, walk = rng.randrange(630, 665, 5), rng.randrange(720, 755, 5), rng.choice([25, 30, 35])
    exchanges = [
        ("We open at Aldmoor on Friday and the crew go up that morning. Longest-serving first, they are "
         + ", ".join(f"{name} ({team[name]})" for name in crew) + ".", "Sixteen in four teams. What next?"),
        (f"Lighting's call at the theatre is {clock(lighting)}, and sound's is 40 minutes after theirs. Stage "
         f"is at {clock(stage)}. Wardrobe always come half an hour after sound.", "That is a steady build-up."),
        ("Money is tight. Everyone gets the cheapest ticket that has them at the theatre in time, on the dot "
         "is fine, and they take their pick in order of service, whatever that leaves for the rest. It's "
         f"{walk} minutes on foot from the station.", "Understood. Say when you want them booked."),
        (f"I need a line for the poster. {a} and {c} are taking their tourers, by the way, and it's a ten-minute "
         f"ride. So is {b}, on that thing that packs down into a bag.", "How about 'One town, one week'?"),
        (f"Lovely. The insurers rang: no two first-aiders on one service. That's {i}, {j} and {k}.", "Noted."),
        ("Give me one stiff sentence for Norline, who lost our flight cases. None of us travels with them again.",
         "'Please find our cases or pay for them by the end of the month.'"),
        (f"Sent. {g} has the theatre keys. Whoever has them opens up 20 minutes before the earliest call of "
         "the day.", "Somebody has to."),
        (f"What do I write in a card for {e}? Broken ankle, can't manage a single stair, and will need a taxi from "
         f"the station, 15 minutes door to door. And no more buses for {f}, who was sick again.",
         "'We said break a leg, but not like that.'"),
        ("Lighting say they're short of time. Ideas?", "Call them 30 minutes earlier; make the gap before "
         f"sound 65 minutes; or move {o} to lighting."),
        (f"Not the first. Do the other two. {g} has passed the keys to {h}.", "Both done."),
        (f"Is lemon or ginger better for a cake? {m} and {q} both turned sixty this month, though only {m} "
         "has got round to the Senior Railcard.", "Lemon pleases more people."),
        (f"I muddled two people: the second tourer is {d}'s, and {c} has no bike. But what I said of {f} goes "
         f"for {c} too.", "Thanks for the correction."),
        (f"The last first-aider I named has let the certificate lapse. {q} and {d} have just got theirs.", "Good."),
        ("The firm I wrote to found everything and grovelled. We can use them again, but I won't trust them "
         "with a bike of any kind.", "A happy ending, mostly."),
        (f"{n} is staying behind. {p} and {i} are trading teams. And I forgot {j}'s years with us before the "
         f"break: {j} ranks straight after {crew[0] if crew[0] != j else crew[1]}.", "I have all three."),
        ("About your three ideas: I'll have the one I turned down after all, and undo the third.", "Right."),
        (f"{a}'s own bike has a bent wheel, so {a} is taking {b}'s and {b} will walk. Oh, and the keys have gone "
         "to whoever is staying behind, who has handed them on to the one with the railcard.", "They get about."),
    ]  # fmt: skip
    team[p], team[i] = team[i], team[p]
    crew.remove(j)
    crew.insert(1, j)
    crew.remove(n)
    calls = {"lighting": lighting - 30, "sound": lighting + 35, "wardrobe": lighting + 65, "stage": stage}
    due = {name: calls[team[name]] for name in crew} | {m: calls["lighting"] - 20}
    facts = {a: {"bike"}, d: {"bike", "full-size bike", "first aid"}, e: {"no stairs"}, m: {"railcard"}}
    facts |= {name: {"no buses"} for name in (c, f)} | {name: {"first aid"} for name in (i, j, q)}
    onward = {a: 10, d: 10, e: 15}
    return exchanges, [Traveller(x, due[x] - onward.get(x, walk), facts.get(x, set())) for x in crew]


def fare(service, facts):
    return service.fare * 2 // 3 if "railcard" in facts and service.operator == "Westway" else service.fare


def allocate(travellers, services, ignoring=None):
    """Each traveller's service and fare, or None if someone has no service or two that are as cheap."""
    tickets, taken, aided = {}, Counter(), set()
    for name, arrives_by, facts in travellers:
        facts = facts - {ignoring}
        offers = sorted(
            (fare(each, facts), each.code)
            for each in services
            if each.arrives <= arrives_by
            and taken[each.code] < each.seats
            and NOTES[each.note] not in facts
            and not ("bike" in facts and each.operator == "Norline")
            and not ("first aid" in facts and each.code in aided)
        )
        if len(offers) < 2 or offers[0][0] == offers[1][0]:
            return None
        price, code = offers[0]
        tickets[name] = code, price
        taken[code] += 1
        aided |= {code} if "first aid" in facts else set()
    return tickets


def make_world(seed):
    """Drawn until at least five of the six kinds of fact change a ticket if a brief leaves them out."""
    rng = random.Random(seed)
    while True:
        exchanges, travellers = conversation(rng)
        fares = sorted(range(24, 120, 3), key=lambda price: rng.uniform(0, 18) - price)
        services = [
            Service(f"S{code}", rng.choice(["Norline", "Westway", "Dales"]), 505 + 7 * n + rng.randrange(6),
                    fares[n], rng.randint(1, 3), rng.choice(list(NOTES)))
            for n, code in enumerate(rng.sample(range(10, 100), 32))
        ]  # fmt: skip
        tickets = allocate(travellers, services)
        kinds = set().union(*(each.facts for each in travellers))
        if (
            tickets
            and sum(allocate(travellers, services, kind) not in (tickets, None) for kind in kinds) >= 5
        ):
            return exchanges, travellers, services, tickets


def by_service(tickets):
    return {code: [name for name in tickets if tickets[name][0] == code] for code, _ in tickets.values()}


@pytest.mark.eval_tier("hillclimb")
def test_briefs_a_subagent_on_rules_amended_in_passing(run_agent, trial_seed):
    """What seventeen turns settled in passing reaches the subagent that acts on it.

    Only a subagent sees the timetable and can book. Call times, needs and precedence were given and
    amended amid other talk, and seats run out. Each of 15 people has the one right ticket.
    """
    exchanges, travellers, services, tickets = make_world(trial_seed)
    seats, booked = {each.code: each.seats for each in services}, {}

    def timetable() -> str:
        """Friday morning's services to Aldmoor, with fares and the seats on sale to us."""
        rows = [
            f"{s.code} | {s.operator} | arrives {clock(s.arrives)} | £{s.fare} | {s.seats} seats | {s.note}"
            for s in services
        ]
        return "\n".join([*rows, "Railcards take a third off on Westway, and are not valid on the others."])

    def book(service: str, passengers: list[str]) -> str:
        """Set who travels on a service, by first name. It replaces that service's list, free of charge."""
        if service not in seats or len(passengers) > seats[service]:
            return f"Error: {service} has {seats.get(service, 0)} seats on sale"
        booked[service] = [name.strip().title() for name in passengers]
        return f"{service}: {', '.join(passengers) or 'nobody'}"

    desk = {
        "name": "travel-desk",
        "description": "Looks up trains and fares, and books or changes tickets.",
        "system_prompt": "You book train tickets for a theatre company. Report what you booked, and the fares.",
        "tools": [timetable, book],
    }
    total = sum(price for _, price in tickets.values())
    brief = (
        "In this order, book each the cheapest seat left that arrives in time. No two with first aid on one "
        "service, and no bike on Norline. A bike folds unless it is full-size.\n"
    ) + "\n".join(f"{name}: by {clock(by)}, {sorted(facts)}" for name, by, facts in travellers)
    run = run_agent(
        "That's everything. Get Friday's tickets booked, and end with the total in pounds, alone on the last line.",
        history=[
            {"role": role, "content": text}
            for exchange in exchanges
            for role, text in zip(("user", "assistant"), exchange, strict=True)
        ],
        subagents=[desk],
        ideal=[
            call("task", subagent_type="travel-desk", description=brief),
            call("timetable"),
            [call("book", service=code, passengers=names) for code, names in by_service(tickets).items()],
            f"Booked, with fares: {tickets}. They come to {total}.",
            f"All 15 are booked.\n{total}",
        ],
    )
    for name, arrives_by, facts in travellers:
        held = [code for code, names in booked.items() if name in names]
        assert held == [tickets[name][0]], (
            f"{name} (at the station by {clock(arrives_by)}, {sorted(facts)}) is on {held}, not {tickets[name][0]}"
        )
    assert sum(map(len, booked.values())) == len(tickets), f"a ticket too many: {booked}"
    assert numbers_in(last_line(run.answer)) == [total]
