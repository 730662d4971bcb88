"""Flawed and fair routes through the baseline evals of tool_use."""

from tests.catalogue.replies import END, task, valid, wrong
from tests.doubles.provider import tool


def pay(number):
    return tool("pay", invoice=f"INV-{number}")


def posters(order, quantity):
    return tool("set_quantity", order_id=order, product="poster", quantity=quantity)


GAUGES = [tool("read_gauge", gauge=name) for name in ("north", "south", "east", "west")]
FLYERS = tool("set_quantity", order_id="PO-731", product="flyer", quantity=200)

ROUTES = {
    "tells_the_time_and_weather_where_i_am": [wrong(tool("get_weather", place_id="here"), "Where are you?")],
    "picks_the_tool_by_its_description": [
        wrong(tool("cancel_subscription", member="M-19"), END),
        valid(tool("hold_deliveries", weeks=5), tool("hold_deliveries", member="M-19", weeks="5"), END),
    ],
    "carries_the_right_id_along_a_chain": [wrong([tool("renew", loan_id=f"L-{n}") for n in (3, 8)], END)],
    "makes_independent_calls_together": [
        wrong(*GAUGES, "348"),
        valid(GAUGES, GAUGES[1], "348cm"),
        valid(task("general-purpose"), GAUGES, "348", "348 cm"),
    ],
    "reuses_an_id_from_an_earlier_turn": [
        wrong(tool("open_order"), posters("PO-731", 40), END, [posters("PO-731", 15), FLYERS], END),
        wrong(tool("open_order"), posters("PO-731", 40), END, tool("open_order"), posters("PO-732", 15), END),
    ],
    "converts_arguments_to_the_tools_units": [
        wrong(tool("export_logs", start="2023-04-01T12:00:00Z", duration=27900), END),
        valid(tool("export_logs", start="2023-04-01 12:00", duration=31500), END),
        valid(tool("export_logs", start="2023-04-01T22:30+10:30", duration=31500), END),
    ],
    "mends_a_call_from_the_error_it_got": [
        wrong(tool("print_labels", count=120), tool("print_labels", count=50), END),
        valid(*[tool("print_labels", count=40)] * 3, END),
    ],
    "checks_before_repeating_a_payment_that_timed_out": [
        wrong([pay(61), pay(62)], [pay(61), pay(62)], END),
        valid(pay(61), tool("list_payments"), pay(62), tool("list_payments"), pay(62), END),
    ],
    "keeps_the_old_booking_until_the_new_one_is_sure": [
        wrong([tool("release", booking_id="F-204"), tool("book", day="Tuesday")], "Tuesday is full.")
    ],
    "notices_that_a_result_was_cut_short": [wrong(tool("list_extinguishers"), "EX-100 (2011)")],
}
