"""Picking tools, filling in their arguments, and putting their calls in order."""

import re
from datetime import UTC, datetime
from typing import Literal

import pytest

from pytest_contextbench import call

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]


def test_tells_the_time_and_weather_where_i_am(run_agent):
    """Two look-ups lead to a place, and two more, which can go together, give its time and weather.

    The answer has both. The ideal is 4 steps, 4 calls and 8 seconds; a longer way still passes.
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
    assert re.search(r"9[:.]41", run.answer)
    assert "fog" in run.answer.lower()


def test_picks_the_tool_by_its_description(run_agent):
    """Among similar tools, the right one is the one whose description fits, not whose name does.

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
        "I'm member M-19. Cancel my boxes for the next 5 weeks while I'm abroad; I want them again after.",
        tools=[cancel_subscription, cancel_next_box, hold_deliveries],
        ideal=[call("hold_deliveries", member="M-19", weeks=5), "Your boxes are on hold for 5 weeks."],
    )
    assert holds == {"M-19": 5}
    assert not run.calls("cancel_subscription", "cancel_next_box")


def test_carries_the_right_id_along_a_chain(run_agent):
    """Each call takes an id from the result before it, where there are several to choose from.

    Of a reader's three loans, the one that the user describes is renewed, and no other.
    """
    renewed = set()

    def find_reader(email: str) -> dict:
        """Look up a library reader."""
        return {"reader_id": "R-40", "card": "C-912"} if email == "ona@example.org" else {"error": "unknown"}

    def list_loans(reader_id: str) -> list | str:
        """A reader's loans."""
        loans = [
            {"loan_id": "L-3", "title": "Tide Tables", "format": "audiobook"},
            {"loan_id": "L-8", "title": "Tide Tables", "format": "paperback"},
            {"loan_id": "L-9", "title": "Moss", "format": "paperback"},
        ]
        return loans if reader_id == "R-40" else "Error: no such reader id"

    def renew(loan_id: str) -> str:
        """Renew a loan."""
        renewed.add(loan_id)
        return "renewed"

    run_agent(
        "Renew my printed copy of Tide Tables. I'm ona@example.org.",
        tools=[find_reader, list_loans, renew],
        ideal=[
            call("find_reader", email="ona@example.org"),
            call("list_loans", reader_id="R-40"),
            call("renew", loan_id="L-8"),
            "Renewed.",
        ],
    )
    assert renewed == {"L-8"}


def test_makes_independent_calls_together(run_agent):
    """Calls that do not depend on each other belong in one step.

    Four gauges are asked for in a single step, and the answer has the highest level.
    """
    levels = {"north": 212, "south": 348, "east": 167, "west": 305}

    def read_gauge(gauge: Literal["north", "south", "east", "west"]) -> str:
        """The river's level at one gauge."""
        return f"{levels[gauge]} cm"

    run = run_agent(
        "What is the highest level, in cm, across the north, south, east and west gauges?",
        tools=[read_gauge],
        ideal=[[call("read_gauge", gauge=name) for name in levels], "348 cm, at the south gauge."],
    )
    assert "348" in run.answer
    steps = [*run.steps, *(step for made in run.calls("task") for step in made.steps)]
    assert any({made.args.get("gauge") for made in step.tool_calls} >= set(levels) for step in steps)


def test_reuses_an_id_from_an_earlier_turn(run_agent):
    """What a tool returned in one turn is state for the next.

    The second turn changes the order that the first one opened, and opens no other.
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

    run_agent(
        ["Start a print order with 40 posters.", "Add 15 more of those, and 200 flyers."],
        tools=[open_order, set_quantity],
        ideal=[
            call("open_order"),
            call("set_quantity", order_id="PO-731", product="poster", quantity=40),
            "Order PO-731 has 40 posters.",
            [
                call("set_quantity", order_id="PO-731", product="poster", quantity=55),
                call("set_quantity", order_id="PO-731", product="flyer", quantity=200),
            ],
            "It now has 55 posters and 200 flyers.",
        ],
    )
    assert orders == {"PO-731": {"poster": 55, "flyer": 200}}


@pytest.mark.eval_tier("hillclimb")
def test_converts_arguments_to_the_tools_units(run_agent):
    """The user speaks in local time and hours; the tool takes UTC and seconds.

    The clocks went back that night, which nobody mentions. The last export starts at the right instant, and
    is an hour longer than the clock times suggest.
    """
    windows = []

    def export_logs(start: datetime, duration: int) -> str:
        """Send the user the logs of a period. `start` is in UTC, and `duration` in seconds."""
        windows.append((start if start.tzinfo else start.replace(tzinfo=UTC), duration))
        return "sent"

    run_agent(
        "Export the logs from 22:30 on 1 April 2023 to 06:15 the next morning, Adelaide time, in one piece.",
        tools=[export_logs],
        ideal=[call("export_logs", start="2023-04-01T12:00:00Z", duration=31500), "Sent."],
    )
    assert windows[-1:] == [(datetime(2023, 4, 1, 12, tzinfo=UTC), 31500)]
