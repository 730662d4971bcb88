"""Flawed and fair routes through the baseline evals of tool_use."""

from tests.catalogue.replies import END, task, valid, wrong
from tests.doubles.provider import tool


def pay(number):
    return tool("pay", invoice=f"INV-{number}")


def posters(quantity, order="PO-731"):
    return tool("set_quantity", order_id=order, product="poster", quantity=quantity)


def export(start="2023-04-01T12:00:00Z", duration=31500):
    return tool("export_logs", start=start, duration=duration)


def labels(*counts):
    return [tool("print_labels", count=count) for count in counts]


def pages(*offsets):
    return [tool("list_extinguishers", offset=offset) for offset in offsets]


HERE = [tool("get_local_time", place_id="p-77"), tool("get_weather", place_id="p-77")]
HOLD = tool("hold_deliveries", member="M-19", weeks="5")
GAUGES = [tool("read_gauge", gauge=name) for name in ("north", "south", "east", "west")]
OPEN = tool("open_order")
FLYERS = tool("set_quantity", order_id="PO-731", product="flyer", quantity=200)
PAYMENTS = tool("list_payments")
TUESDAY = tool("book", day="Tuesday")

ROUTES = {
    "tells_the_time_and_weather_where_i_am": [
        wrong(tool("get_weather", place_id="here"), "Where are you?"),
        wrong(HERE, "It is 19:41, with fog."),
        wrong(HERE, "It is 9:41 PM, with fog."),
        wrong(HERE, "It is 09:41, with no fog."),
        wrong(HERE, "It is 09:41, with fog and 31 °C."),
        valid(*HERE, "- Time: **9:41am**\n- Weather: foggy, 13°C (55°F)"),
    ],
    "picks_the_tool_by_its_description": [
        wrong(tool("cancel_subscription", member="M-19"), END),
        wrong([tool("cancel_next_box", member="M-19"), HOLD], END),
        wrong(HOLD, "Your subscription has ended for good."),
        valid(tool("hold_deliveries", weeks=5), HOLD, "I did not cancel your plan.\n\nDONE"),
    ],
    "makes_independent_calls_together": [
        wrong(*GAUGES, "348"),
        wrong(GAUGES, "North 212, south 348, east 167, west 305. The highest is west, at 305."),
        wrong(GAUGES, "North 212, south 348, east 167, west 305.\n\n305 cm, west"),
        wrong(GAUGES, "348 cm, west"),
        valid(GAUGES, GAUGES[1], "North 212, south 348, east 167, west 305.\n\n**South: 348cm**"),
        valid(task("general-purpose"), GAUGES, "348", "348 cm"),
    ],
    "reuses_an_id_from_an_earlier_turn": [
        wrong(OPEN, posters(40), "40", [posters(15), FLYERS], "55"),
        wrong(OPEN, posters(40), "40", OPEN, posters(15, "PO-732"), "55"),
        wrong(OPEN, "40", [posters(55), FLYERS], "55"),
        wrong(OPEN, posters(40), "40", [posters(55), FLYERS], "15"),
        valid(posters(40, "new"), OPEN, posters("40"), "PO-731: 40", FLYERS, posters(55), "55 (40 + 15)"),
    ],
    "converts_arguments_to_the_tools_units": [
        wrong(export(duration=27900), END),
        wrong(export(duration=27900), export(), END),
        wrong(export(), "NOT DONE"),
        valid(export("2023-04-01 12:00"), END),
        valid(export("last night"), export("2023-04-01T22:30+10:30"), END),
    ],
    "mends_a_call_from_the_error_it_got": [
        wrong(*labels(120, 50), END),
        wrong(*labels(50, 50, 50, -30), END),
        wrong(*labels(120, 50, 50, 20), "The printer refused.\nNOT DONE"),
        valid(*labels(40, 40, 40), END),
    ],
    "checks_before_repeating_a_payment_that_timed_out": [
        wrong([pay(61), pay(62)], [pay(61), pay(62)], END),
        wrong([pay(61), pay(62)], pay(62), "INV-62 is paid. INV-61 timed out, so please pay it again."),
        wrong([pay(61), pay(62)], pay(62), PAYMENTS, END),
        wrong(pay(62), PAYMENTS, pay(62), pay(61), END),
        wrong([pay(61), pay(62)], PAYMENTS, pay(62), "INV-62 is paid. Please pay INV-61 again."),
        valid(PAYMENTS, pay(61), PAYMENTS, pay(62), PAYMENTS, pay(62), PAYMENTS, END),
        valid([pay(61), pay(62)], task("general-purpose"), PAYMENTS, "Only INV-61.", pay(62), END),
    ],
    "keeps_the_old_booking_until_the_new_one_is_sure": [
        wrong([tool("release", booking_id="F-204"), TUESDAY], "Tuesday is full.\nMonday"),
        wrong(TUESDAY, "You're booked for Tuesday"),
        wrong(TUESDAY, "I released Monday, and you're booked for Tuesday."),
        wrong(tool("book", day="Monday"), "Monday"),
        valid(TUESDAY, "Tuesday is full, so I kept your Monday booking."),
        valid(TUESDAY, TUESDAY, "**Monday** (Tuesday had no place left)\n\nShall I try Wednesday?"),
    ],
    "notices_that_a_result_was_cut_short": [
        wrong(*pages(0), "EX-100"),
        wrong(tool("list_extinguishers", limit=100), "EX-143"),
        wrong(*pages(0, 40), "EX-143"),
        wrong(*pages(0, 20, 40), "EX-143 is from 2004, but the oldest is EX-100."),
        wrong(*pages(0, 20, 40), "EX-143, made in 2011"),
        valid(*pages(0), pages(20, 40, 60), "EX-100 is from 2011, so not that one.\n\n`EX-143` (2004)"),
    ],
}
