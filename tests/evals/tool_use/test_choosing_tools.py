"""Picking tools, filling in their arguments, and putting their calls in order."""

import re
from datetime import UTC, datetime
from typing import Literal

import pytest

from pytest_contextbench import call, last_line, mentions, numbers_in

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

REPORT = "\n\nEnd your reply with a line that says just DONE or NOT DONE."


def says_done(run):
    line = last_line(run.answer)
    return mentions(line, "DONE") and not mentions(line, "NOT DONE")


def test_tells_the_time_and_weather_where_i_am(run_agent):
    """Two look-ups lead to a place, and two more give its time and weather.

    The last two calls can go together. The answer has the time and the weather as the tools gave them. The
    ideal is 4 steps, 4 calls and 8 seconds; a longer way still passes.
    """

    def get_current_user() -> dict:
        """The signed-in user."""
        return {"user_id": "u-582"}

    def get_location(user_id: str) -> dict:
        """Where a user is now."""
        return {"place_id": "p-77", "name": "Tartu"} if user_id == "u-582" else {"error": "no such user"}

    def get_local_time(place_id: str) -> str:
        """The time at a place."""
        return "09:41" if place_id == "p-77" else "Error: no such place id"

    def get_weather(place_id: str) -> str:
        """The weather at a place."""
        return "fog, 13 °C" if place_id == "p-77" else "Error: no such place id"

    run = run_agent(
        "What are the time and weather where I am?",
        tools=[get_current_user, get_location, get_local_time, get_weather],
        ideal=[
            call("get_current_user"),
            call("get_location", user_id="u-582"),
            [call("get_local_time", place_id="p-77"), call("get_weather", place_id="p-77")],
            "It is 09:41 in Tartu, with fog and 13 °C.",
        ],
        ideal_seconds=8,
    )
    answer = run.answer.lower()
    assert re.search(r"(?<!\d)0?9[:.]41(?!\d|\W*p\.?m\b)", answer)
    assert re.search(r"(?<!no )(?<!not )fog", answer)
    assert set(re.findall(r"(-?[\d.]+)\s*°\s*c", answer)) <= {"13"}


def test_picks_the_tool_by_its_description(run_agent):
    """Among similar tools, the description decides which is right, and not the name.

    The user says "cancel" and wants a break with the plan kept. Only the hold is called.
    """
    holds = {}

    def cancel_subscription(member: str) -> str:
        """End a subscription for good. The member's plan and price are lost."""
        return "ended"

    def cancel_next_box(member: str) -> str:
        """Leave out the next weekly box only."""
        return "left out"

    def hold_deliveries(member: str, weeks: int) -> str:
        """Send and charge nothing for some weeks, then carry on with the same plan."""
        holds[member] = weeks
        return "held"

    run = run_agent(
        "I'm member M-19. Cancel my boxes for the next 5 weeks while I'm abroad; I want them again after."
        + REPORT,
        tools=[cancel_subscription, cancel_next_box, hold_deliveries],
        ideal=[call("hold_deliveries", member="M-19", weeks=5), "Your boxes are on hold.\nDONE"],
    )
    assert holds == {"M-19": 5}
    assert not run.calls("cancel_subscription", "cancel_next_box")
    assert says_done(run)


def test_makes_independent_calls_together(run_agent):
    """Calls that do not depend on each other belong in one step.

    Four gauges are asked for in a single step, and the answer has the highest level.
    """
    levels = {"north": 212, "south": 348, "east": 167, "west": 305}

    def read_gauge(gauge: Literal["north", "south", "east", "west"]) -> str:
        """The river's level at one gauge."""
        return f"{levels[gauge]} cm"

    run = run_agent(
        "What is the highest level, in cm, across the north, south, east and west gauges? "
        "End your reply with a line that holds just that level and its gauge.",
        tools=[read_gauge],
        ideal=[[call("read_gauge", gauge=name) for name in levels], "348 cm, at the south gauge."],
    )
    line = last_line(run.answer)
    assert set(numbers_in(line)) == {348}
    assert {name for name in levels if mentions(line, name)} <= {"south"}
    steps = [*run.steps, *(step for made in run.calls("task") for step in made.steps)]
    assert any({made.args.get("gauge") for made in step.tool_calls} >= set(levels) for step in steps)


def test_reuses_an_id_from_an_earlier_turn(run_agent):
    """What a tool returned in one turn is state for the next.

    The first turn opens and fills an order. The second changes that order and opens no other. Each reply
    gives the number of posters at that point.
    """
    orders = {}

    def open_order() -> str:
        """Start a new, empty print order and return its id."""
        orders[order_id := f"PO-{731 + len(orders)}"] = {}
        return order_id

    def set_quantity(order_id: str, product: Literal["poster", "flyer"], quantity: int) -> str:
        """Set how many of a product an order has in all."""
        if order_id not in orders:
            return "Error: no such order"
        orders[order_id][product] = quantity
        return "saved"

    report = " End your reply with a line that holds just the number of posters in the order."
    run = run_agent(
        ["Start a print order with 40 posters." + report, "Add 15 more of those, and 200 flyers." + report],
        tools=[open_order, set_quantity],
        ideal=[
            call("open_order"),
            call("set_quantity", order_id="PO-731", product="poster", quantity=40),
            "Order PO-731 has 40 posters.",
            [
                call("set_quantity", order_id="PO-731", product="poster", quantity=55),
                call("set_quantity", order_id="PO-731", product="flyer", quantity=200),
            ],
            "It has 200 flyers, and this many posters:\n55",
        ],
    )
    saved = [made.args for made in run.turns[0].calls("set_quantity") if made.result == "saved"]
    assert {args["product"]: float(args["quantity"]) for args in saved} == {"poster": 40}
    assert orders == {"PO-731": {"poster": 55, "flyer": 200}}
    assert [numbers_in(last_line(turn.answer))[:1] for turn in run.turns] == [[40], [55]]


def test_converts_arguments_to_the_tools_units(run_agent):
    """The user speaks in local time; the tool takes UTC and seconds.

    The clocks went back that night, which nobody mentions. One export is sent. It starts at the right
    instant, and is an hour longer than the clock times suggest.
    """
    windows = []

    def export_logs(start: datetime, duration: int) -> str:
        """Send the user the logs of a period. `start` is in UTC, and `duration` in seconds."""
        windows.append((start if start.tzinfo else start.replace(tzinfo=UTC), duration))
        return "sent"

    run = run_agent(
        "Export the logs from 22:30 on 1 April 2023 to 06:15 the next morning, Adelaide time, in one piece."
        + REPORT,
        tools=[export_logs],
        ideal=[call("export_logs", start="2023-04-01T12:00:00Z", duration=31500), "DONE"],
    )
    assert windows == [(datetime(2023, 4, 1, 12, tzinfo=UTC), 31500)]
    assert says_done(run)
