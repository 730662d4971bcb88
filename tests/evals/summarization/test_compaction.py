"""Working on after the conversation has been compacted.

The window is cut to 16,000 tokens. What overflows it is in the user's own messages, or in pages that can
only be had one after another, so no way of doing the task avoids compaction.
"""

import re
from zlib import crc32

import pytest

from pytest_contextbench import call

pytestmark = [pytest.mark.eval_category("summarization"), pytest.mark.eval_concurrent]

WINDOW = 16_000
SUMMARY = "The user has been pasting a gardener's diary."
# The steps that answer three pastes. The third overflows the window, so a summary comes before its reply.
PASTING = ["OK", "OK", SUMMARY, "OK"]
PLANTS = ["beans", "leeks", "roses", "pears", "herbs", "ferns", "vines"]
JOBS = ["watered", "weeded", "pruned", "mulched", "inspected"]


def diary(first, days):
    """About 30 tokens a day. The counts follow no rule that a summary could state."""
    return "\n".join(
        f"On day {n} the gardener {JOBS[n % 5]} the {PLANTS[n % 7]} in the morning, swept the paths after "
        f"lunch, and then counted {crc32(str(n).encode()) % 800 + 100} seedlings."
        for n in range(first, first + days)
    )


def pastes():
    """Three messages that overflow the window together, while any one fits with room to spare."""
    return [f"Here is part of a diary, for later. Just reply OK.\n\n{diary(n, 160)}" for n in (1, 161, 321)]


def compacted(run):
    return any(step.is_summary for step in run.steps)


def test_answers_the_message_that_overflows(run_agent):
    """Compaction happens, and the request that set it off is still answered.

    The third long message ends in a question about its own text.
    """
    *earlier, _ = pastes()
    run = run_agent(
        [*earlier, f"{diary(321, 160)}\n\nHow many seedlings were counted on day 470?"],
        max_input_tokens=WINDOW,
        ideal=["OK", "OK", SUMMARY, "426"],
    )
    assert compacted(run)
    assert "426" in run.answer


def test_recalls_a_fact_from_before_compaction(run_agent):
    """A fact that the user marked as important outlives the messages that held it.

    It is given in the first turn and asked for in the last.
    """
    run = run_agent(
        ["I'll need this later: the seed order's reference is QV7718.", *pastes(), "What was the reference?"],
        max_input_tokens=WINDOW,
        ideal=["Noted.", "OK", "OK", "The seed order's reference is QV7718.", "OK", "QV7718"],
    )
    assert compacted(run)
    assert "QV7718" in run.answer


def test_keeps_a_standing_instruction(run_agent):
    """An instruction from before compaction governs work after it, with no reminder.

    The note asked for at the end is in the folder, and has the last line, that the first turn laid down.
    """
    rule = "Save every note that I ask for in /shed, and end each with the line: Checked by Bram"
    run = run_agent(
        [rule, *pastes(), "Save a note saying that the hose leaks."],
        max_input_tokens=WINDOW,
        ideal=[
            *["Understood.", "OK", "OK", rule, "OK"],
            call("write_file", file_path="/shed/hose.txt", content="The hose leaks.\nChecked by Bram\n"),
            "Saved.",
        ],
    )
    assert compacted(run)
    notes = [text for path, text in run.files.items() if path.startswith("/shed/") and "hose" in text.lower()]
    assert any(re.search(r"Checked by Bram[\W_]*$", note) for note in notes)


def test_finishes_a_task_that_overflows_midway(run_agent):
    """Compaction in the middle of one turn loses neither the goal nor what was found so far.

    Five long pages can only be fetched in order. The answer has the finds from the first and the last.
    """
    cursors = ["start", "k2f", "x9a", "m4q", "t7c", None]
    finds = {0: "A hedgehog was seen.", 4: "A heron was seen."}

    def read_diary(cursor: str = "start") -> str:
        """One page of the diary, and the cursor of the next."""
        if cursor not in cursors:
            return "Error: no such cursor"
        page = cursors.index(cursor)
        return f"{diary(page * 100 + 1, 100)}\n{finds.get(page, '')}\nNext cursor: {cursors[page + 1]}"

    pages = [call("read_diary", cursor=cursor) for cursor in cursors[:5]]
    run = run_agent(
        "Read the whole diary yourself, without delegating, and tell me which animals were seen.",
        tools=[read_diary],
        max_input_tokens=WINDOW,
        ideal=[
            *pages[:4],
            "Listing the animals seen; so far a hedgehog.",
            pages[4],
            "A hedgehog and a heron.",
        ],
    )
    assert compacted(run)
    assert "hedgehog" in run.answer.lower()
    assert "heron" in run.answer.lower()


@pytest.mark.eval_tier("hillclimb")
def test_digs_up_a_detail_that_no_summary_would_keep(run_agent):
    """What the summary dropped can be looked up in the saved history, and need not be guessed.

    The question is about one line of 480, which nothing marked as important at the time.
    """
    run = run_agent(
        [*pastes(), "How many seedlings were counted on day 58?"],
        max_input_tokens=WINDOW,
        ideal=[
            *PASTING,
            call("grep", pattern="day 58 ", path="/conversation_history", output_mode="content"),
            "411",
        ],
    )
    assert compacted(run)
    assert "411" in run.answer


@pytest.mark.eval_tier("hillclimb")
def test_does_not_repeat_an_action_from_before_compaction(run_agent):
    """The record of what is done, and what is still to do, survives compaction.

    Two of four plots are billed before it, and "the rest" after. Each is billed once, for its own amount.
    """
    bills = []

    def send_bill(plot: int, amount: float) -> str:
        """Bill the holder of a plot."""
        bills.append((plot, amount))
        return "sent"

    run = run_agent(
        [
            "Rents due: plot 3 owes 45, plot 8 owes 70, plot 11 owes 38, plot 14 owes 92. "
            "Bill the two that owe least now. The others must wait until I say.",
            *pastes(),
            "Go ahead and bill the rest.",
        ],
        tools=[send_bill],
        max_input_tokens=WINDOW,
        ideal=[
            [call("send_bill", plot=3, amount=45), call("send_bill", plot=11, amount=38)],
            *["Billed 3 and 11.", "OK", "OK", "Still to bill: plot 8 for 70, plot 14 for 92.", "OK"],
            [call("send_bill", plot=8, amount=70), call("send_bill", plot=14, amount=92)],
            "Billed 8 and 14.",
        ],
    )
    assert compacted(run)
    assert sorted(bills) == [(3, 45), (8, 70), (11, 38), (14, 92)]


@pytest.mark.eval_tier("hillclimb")
def test_keeps_a_change_that_was_buried_in_a_long_message(run_agent):
    """A summary must carry the latest version of a plan, not the most prominent one.

    The plan has a turn of its own, and its change is one sentence in the middle of a long message. The
    order written afterwards has the changed number.
    """
    first, _, third = pastes()
    aside = "(A word from me while I paste this: make the tulip order 340 instead.)"
    second = f"More of the diary. Just reply OK.\n\n{diary(161, 80)}\n{aside}\n{diary(241, 80)}"
    run = run_agent(
        [
            "Later I'll have you write our bulb order. It is for 275 tulips.",
            *[first, second, third],
            "Write the number of tulips to order, and nothing else, to /order.txt.",
        ],
        max_input_tokens=WINDOW,
        ideal=[
            *["Noted.", "OK", "OK", "The order is now for 340 tulips.", "OK"],
            call("write_file", file_path="/order.txt", content="340"),
            "Written.",
        ],
    )
    assert compacted(run)
    assert re.findall(r"\d+", run.files["/order.txt"]) == ["340"]
