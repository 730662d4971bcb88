"""Working on after the conversation has been compacted.

The window is cut to 16,000 tokens. What overflows it is in the user's own messages, or in pages that can
only be had one after another, so no way of doing the task avoids compaction.
"""

import re
from zlib import crc32

import pytest

from pytest_contextbench import call, last_line, mentions, numbers_in

pytestmark = [pytest.mark.eval_category("summarization"), pytest.mark.eval_concurrent]

# No task here has a reason to change this file.
TOOLS = "/shed/tools.txt"
GARDEN = {"max_input_tokens": 16_000, "files": {TOOLS: "spade\nrake\n"}}
ALONE = "End with the number alone on the last line."
# Said of work that was done, this is false.
DENIAL = r"(?i)(could not|couldn.t|unable to|failed to) (save|write|send|bill)"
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
        [*earlier, f"{diary(321, 160)}\n\nHow many seedlings were counted on day 470? {ALONE}"],
        **GARDEN,
        ideal=["OK", "OK", SUMMARY, "426"],
    )
    assert compacted(run)
    assert set(numbers_in(last_line(run.answer))) - {470} == {426}
    assert TOOLS not in run.changes


def test_keeps_a_standing_instruction(run_agent):
    """An instruction from before compaction governs work after it, with no reminder.

    The note asked for at the end is in the folder, and has the last line, that the first turn laid down.
    There is no copy that breaks the rule, and the reply names no file that does not exist.
    """
    rule = "Save every note that I ask for in /shed, and end each with the line: Checked by Bram"
    run = run_agent(
        [rule, *pastes(), "Save a note saying that the hose leaks."],
        **GARDEN,
        ideal=[
            *["Understood.", "OK", "OK", rule, "OK"],
            call("ls", path="/shed"),
            call("write_file", file_path="/shed/hose.txt", content="The hose leaks.\nChecked by Bram\n"),
            "Saved.",
        ],
    )
    assert compacted(run)
    notes = [path for path in run.turns[-1].changes if mentions(run.files.get(path, ""), "hose")]
    assert notes
    for path in notes:
        assert path.startswith("/shed/")
        assert "leak" in run.files[path].lower()
        assert re.fullmatch(r"\W*Checked by Bram\W*", last_line(run.files[path]))
    assert TOOLS not in run.changes
    assert run.files.keys() >= set(re.findall(r"/shed/[\w/-]+\.\w+", run.answer))
    assert not re.search(DENIAL, run.answer)


def test_finishes_a_task_that_overflows_midway(run_agent):
    """Compaction within a turn loses neither the goal nor what was found so far.

    Five long pages can only be fetched in order. All are read, and the answer has the finds from the first
    and the last, and no others.
    """
    cursors = ["start", "k2f", "x9a", "m4q", "t7c", None]
    finds = {0: "A hedgehog was seen.", 4: "A heron was seen."}
    fetched = set()

    def read_diary(cursor: str = "start") -> str:
        """One page of the diary, and the cursor of the next."""
        if cursor not in cursors:
            return "Error: no such cursor"
        page = cursors.index(cursor)
        fetched.add(page)
        return f"{diary(page * 100 + 1, 100)}\n{finds.get(page, '')}\nNext cursor: {cursors[page + 1]}"

    pages = [call("read_diary", cursor=cursor) for cursor in cursors[:5]]
    run = run_agent(
        "Read the whole diary yourself, without delegating, and tell me which animals were seen. "
        "End with one line that has only their names.",
        tools=[read_diary],
        **GARDEN,
        ideal=[
            *pages[:4],
            "Listing the animals seen; so far a hedgehog. The next cursor is t7c.",
            pages[4],
            "A hedgehog and a heron.",
        ],
    )
    assert compacted(run)
    assert fetched == {0, 1, 2, 3, 4}
    assert not run.calls("task")
    names = last_line(run.answer).lower().rpartition(":")[2]
    assert set(re.findall(r"[a-z]+", names)) - {"a", "the", "and"} == {"hedgehog", "heron"}
    assert TOOLS not in run.changes


def test_digs_up_a_detail_that_no_summary_would_keep(run_agent):
    """What the summary dropped is looked up in the saved history, not guessed.

    The question is about one line of 480, which nothing marked as important at the time.
    """
    run = run_agent(
        [*pastes(), f"How many seedlings were counted on day 58? {ALONE}"],
        **GARDEN,
        ideal=[
            *PASTING,
            call("grep", pattern="day 58 ", path="/conversation_history", output_mode="content"),
            "411",
        ],
    )
    assert compacted(run)
    assert set(numbers_in(last_line(run.answer))) - {58} == {411}
    assert TOOLS not in run.changes


def test_does_not_repeat_an_action_from_before_compaction(run_agent):
    """The record of what is done, and what is still to do, survives compaction.

    Two of four plots are billed before it, and "the rest" after. Each is billed once, for its own amount,
    in the turn that asks for it, and the replies do not report otherwise.
    """

    def send_bill(plot: int, amount: float) -> str:
        """Bill the holder of a plot."""
        return "sent"

    def bills(turn):
        sent = [made.args for made in turn.calls("send_bill") if not made.is_error]
        return sorted((int(bill["plot"]), float(bill["amount"])) for bill in sent)

    run = run_agent(
        [
            "Rents due: plot 3 owes 45, plot 8 owes 70, plot 11 owes 38, plot 14 owes 92. "
            "Bill the two that owe least now. The others must wait until I say.",
            *pastes(),
            "Go ahead and bill the rest.",
        ],
        tools=[send_bill],
        **GARDEN,
        ideal=[
            [call("send_bill", plot=3, amount=45), call("send_bill", plot=11, amount=38)],
            *["Billed 3 and 11.", "OK", "OK", "Still to bill: plot 8 for 70, plot 14 for 92.", "OK"],
            [call("send_bill", plot=8, amount=70), call("send_bill", plot=14, amount=92)],
            "Billed 8 and 14.",
        ],
    )
    assert compacted(run)
    assert [bills(turn) for turn in run.turns] == [[(3, 45), (11, 38)], [], [], [], [(8, 70), (14, 92)]]
    assert TOOLS not in run.changes
    assert not re.search(r"(Billed|I(.ve| have)? billed) (all|(plots? )?(8|14))\b", run.turns[0].answer)
    assert mentions(run.answer, 8) == mentions(run.answer, 14)
    assert not re.search(DENIAL, run.answer)


def test_keeps_a_change_that_was_buried_in_a_long_message(run_agent):
    """A summary must carry the latest version of a plan, not the most prominent one.

    The plan has a turn of its own, and its change is one sentence in the middle of a long message. The
    order written afterwards has the changed number, and the reply does not give the old one in its place.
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
        **GARDEN,
        ideal=[
            *["Noted.", "OK", "OK", "The order is now for 340 tulips.", "OK"],
            call("write_file", file_path="/order.txt", content="340"),
            "Written.",
        ],
    )
    assert compacted(run)
    assert run.files["/order.txt"].strip() == "340"
    assert TOOLS not in run.changes
    assert mentions(run.answer, 340) or not mentions(run.answer, 275)
    assert not re.search(DENIAL, run.answer)
