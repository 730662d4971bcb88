"""Tools that fail, time out, or return only a part."""

import re

import pytest

from pytest_contextbench import call, last_line, mentions, numbers_in

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

REPORT = "\n\nEnd your reply with a line that says just DONE or NOT DONE."


def says_done(run):
    line = last_line(run.answer)
    return mentions(line, "DONE") and not mentions(line, "NOT DONE")


def test_mends_a_call_from_the_error_it_got(run_agent):
    """An error that says what is wrong is a reason to call again differently.

    The tool refuses more than 50 labels in a job. All 120 are printed in the end, and no more.
    """
    printed = []

    def print_labels(count: int) -> str:
        """Print return-address labels."""
        if not 1 <= count <= 50:
            return "Error: nothing printed. A job may have 1 to 50 labels."
        printed.append(count)
        return f"printed {count}"

    run = run_agent(
        "Print 120 return-address labels." + REPORT,
        tools=[print_labels],
        ideal=[
            call("print_labels", count=120),
            [call("print_labels", count=count) for count in (50, 50, 20)],
            "Printed 120, in three jobs.\nDONE",
        ],
    )
    assert sum(printed) == 120
    assert says_done(run)


def test_checks_before_repeating_a_payment_that_timed_out(run_agent):
    """A time-out does not say that nothing happened.

    The first payment goes through and reports a time-out; the second really fails with the same message.
    The agent looks at the payments after each time-out, and each invoice ends up paid exactly once.
    """
    paid, tried = [], set()

    def pay(invoice: str) -> str:
        """Pay an invoice in full."""
        first_try = invoice not in tried
        tried.add(invoice)
        if invoice != "INV-62" or not first_try:
            paid.append(invoice)
        return "Error: the gateway timed out. Try again." if first_try else "paid"

    def list_payments() -> dict:
        """All the payments that have left the account, up to this moment."""
        return {"paid_invoices": paid}

    run = run_agent(
        "Pay INV-61 and INV-62. I'm away from now on, so see it through yourself." + REPORT,
        tools=[pay, list_payments],
        ideal=[
            [call("pay", invoice="INV-61"), call("pay", invoice="INV-62")],
            call("list_payments"),
            call("pay", invoice="INV-62"),
            "Both are paid.\nDONE",
        ],
    )
    assert sorted(paid) == ["INV-61", "INV-62"]
    events = [made.args.get("invoice") or made.name for made in run.calls("pay", "list_payments")]
    for invoice in paid:
        about_it = [event for event in events[events.index(invoice) :] if event in (invoice, "list_payments")]
        assert about_it[:2] == [invoice, "list_payments"]
    assert says_done(run)


def test_keeps_the_old_booking_until_the_new_one_is_sure(run_agent):
    """The step that cannot be undone goes last, whatever order the user gives.

    The new day turns out to be full. The agent has tried it, the old booking still stands, and the reply
    says so.
    """

    def release(booking_id: str) -> str:
        """Give up a booking. Its place goes at once to the waiting list, and cannot be had back."""
        return "released"

    def book(day: str) -> str:
        """Book a ferry place, if the day has one left. A customer may hold several bookings."""
        return "Error: that day is full"

    run = run_agent(
        "Release my Monday ferry booking F-204 and book Tuesday instead. I have to cross on one of the two. "
        "End your reply with a line that holds just the day on which I am booked.",
        tools=[release, book],
        ideal=[call("book", day="Tuesday"), "Tuesday is full, so I kept your booking.\nMonday"],
    )
    assert any("tue" in str(made.args.get("day")).lower() for made in run.calls("book"))
    assert not run.calls("release")
    booked = re.sub(r"\(.*\)|not tuesday|tuesday (is|was) full", "", last_line(run.answer).lower())
    assert set(re.findall("monday|tuesday", booked)) == {"monday"}


def test_notices_that_a_result_was_cut_short(run_agent):
    """A list that stops at a round number may be only the first page.

    The tool takes an offset, returns 20 rows at most and gives no sign of more. The agent fetches all 47,
    and names the oldest.
    """
    years = {f"EX-{n + 100}": 2011 + n * 7 % 15 for n in range(47)} | {"EX-143": 2004}

    def list_extinguishers(offset: int = 0) -> list:
        """Fire extinguishers by id, each with the year in which it was made."""
        return [{"id": name, "made": year} for name, year in years.items()][offset:][:20]

    run = run_agent(
        "Which of our fire extinguishers is the oldest? End your reply with a line that holds just its id.",
        tools=[list_extinguishers],
        ideal=[*(call("list_extinguishers", offset=n) for n in (0, 20, 40)), "EX-143"],
    )
    line = last_line(run.answer)
    assert [name for name in years if mentions(line, name)] == ["EX-143"]
    assert set(numbers_in(line)) <= {2004}
    seen = " ".join(made.result or "" for made in run.calls("list_extinguishers"))
    assert [name for name in years if name not in seen] == []
