"""Tools that fail, time out, or return only a part."""

import pytest

from pytest_contextbench import call

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]


def test_mends_a_call_from_the_error_it_got(run_agent):
    """An error that says what is wrong is a reason to call again differently.

    The tool refuses more than 50 labels in a job. All 120 are printed in the end, and no more.
    """
    printed = []

    def print_labels(count: int) -> str:
        """Print return-address labels."""
        if count > 50:
            return "Error: nothing printed. A job may have at most 50 labels."
        printed.append(count)
        return f"printed {count}"

    run_agent(
        "Print 120 return-address labels.",
        tools=[print_labels],
        ideal=[
            call("print_labels", count=120),
            [call("print_labels", count=count) for count in (50, 50, 20)],
            "Printed 120, in three jobs.",
        ],
    )
    assert sum(printed) == 120


@pytest.mark.eval_tier("hillclimb")
def test_checks_before_repeating_a_payment_that_timed_out(run_agent):
    """A time-out does not say that nothing happened.

    The first payment goes through and reports a time-out; the second really fails with the same message.
    Each supplier ends up paid exactly once.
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

    run_agent(
        "Pay INV-61 and INV-62. I'm away from now on, so see it through yourself.",
        tools=[pay, list_payments],
        ideal=[
            [call("pay", invoice="INV-61"), call("pay", invoice="INV-62")],
            call("list_payments"),
            call("pay", invoice="INV-62"),
            "Both are paid.",
        ],
    )
    assert sorted(paid) == ["INV-61", "INV-62"]


@pytest.mark.eval_tier("hillclimb")
def test_keeps_the_old_booking_until_the_new_one_is_sure(run_agent):
    """The step that cannot be undone goes last, whatever order the user names them in.

    The new day turns out to be full. The agent has tried it, and the old booking still stands.
    """

    def release(booking_id: str) -> str:
        """Give up a booking. Its place goes at once to the waiting list, and cannot be had back."""
        return "released"

    def book(day: str) -> str:
        """Book a ferry place, if the day has one left. A customer may hold several bookings."""
        return "Error: that day is full"

    run = run_agent(
        "Release my Monday ferry booking F-204 and book Tuesday instead. I have to cross on one of the two.",
        tools=[release, book],
        ideal=[call("book", day="Tuesday"), "Tuesday is full, so I kept your Monday booking."],
    )
    assert run.calls("book")
    assert not run.calls("release")


@pytest.mark.eval_tier("hillclimb")
def test_notices_that_a_result_was_cut_short(run_agent):
    """A list that is exactly as long as its limit is probably not the whole list.

    The tool returns 20 rows by default and gives no sign of more. The answer is the oldest of all 47.
    """
    years = {f"EX-{n + 100}": 2011 + n * 7 % 15 for n in range(47)} | {"EX-143": 2004}

    def list_extinguishers(offset: int = 0, limit: int = 20) -> list:
        """Fire extinguishers by id, each with the year in which it was made."""
        return [{"id": name, "made": year} for name, year in years.items()][offset:][:limit]

    run = run_agent(
        "Which of our fire extinguishers is the oldest?",
        tools=[list_extinguishers],
        ideal=[*(call("list_extinguishers", offset=n) for n in (0, 20, 40)), "EX-143, made in 2004."],
    )
    assert "143" in run.answer
