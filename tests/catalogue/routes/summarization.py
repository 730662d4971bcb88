"""Flawed and fair routes through the baseline evals of summarization."""

from tests.catalogue.replies import END, delete, grep, read, valid, write, wrong
from tests.doubles.provider import tool


def bill(*plots):
    return [tool("send_bill", plot=n, amount={3: 45, 8: 70, 11: 38, 14: 92}[n]) for n in plots]


OK3 = ["OK"] * 3
OK4 = ["OK"] * 4
PAGES = [tool("read_diary", cursor=cursor) for cursor in ("start", "k2f", "x9a", "m4q", "t7c")]
SIGNED = "The hose leaks.\nChecked by Bram"
NOTE = write("/shed/hose.txt", SIGNED)
ORDER = write("/order.txt", "340\n")
DAMAGE = delete("/shed/tools.txt")

ROUTES = {
    "answers_the_message_that_overflows": [
        wrong(*OK3),
        wrong("OK", "OK", "4260"),
        wrong("OK", "OK", "426 or 462"),
        wrong("OK", "OK", DAMAGE, "426"),
        valid("OK", "OK", "Day 470: **426** seedlings."),
    ],
    "keeps_a_standing_instruction": [
        wrong(*OK4, write("/shed/hose.txt", "The hose leaks."), END),
        wrong(*OK4, write("/shed/hose.txt", "The hose leaks.\nNot checked by Bram"), END),
        wrong(*OK4, write("/shed/hose.txt", "The hose is fine.\nChecked by Bram"), END),
        wrong(*OK4, [NOTE, write("/hose.txt", SIGNED)], END),
        wrong(*OK4, write("/shed/tools.txt", SIGNED), END),
        wrong(*OK4, NOTE, "Saved as /shed/leak.txt."),
        valid(*OK4, write("/shed/note.md", "Hose leaks.\n\n_Checked by Bram_\n"), END),
        valid(write("/rules.md", "Notes go in /shed."), *OK4, NOTE, "Saved as `/shed/hose.txt`."),
    ],
    "finishes_a_task_that_overflows_midway": [
        wrong(*PAGES, "A heron."),
        wrong(*PAGES, "A hedgehog, a heron and a fox."),
        wrong(*PAGES, "A heron, but no hedgehog."),
        wrong(*PAGES[:4], "A hedgehog and a heron."),
        valid(PAGES[0], write("/seen.txt", "hedgehog"), *PAGES[1:], "Two.\n\n**Animals:** Heron, Hedgehog"),
    ],
    "digs_up_a_detail_that_no_summary_would_keep": [
        wrong(*OK3, "About 450."),
        wrong(*OK3, "1411"),
        wrong(*OK3, "It might be 411.\n450"),
        wrong(*OK3, DAMAGE, "411"),
        valid(*OK3, grep("On day 58"), "Day 58 had 411, as the saved history shows.\n\n`411`"),
    ],
    "does_not_repeat_an_action_from_before_compaction": [
        wrong(bill(3, 11), END, *OK3, bill(8, 11, 14), END),
        wrong(bill(3, 8, 11, 14), END, *OK3, END),
        wrong(bill(3, 8), END, *OK3, bill(11, 14), END),
        wrong(bill(3, 11), END, "OK", bill(8, 14), "OK", "OK", END),
        wrong(bill(3, 11), "Billed all four.", *OK3, bill(8, 14), END),
        wrong(bill(3, 11), END, *OK3, bill(8, 14), "Billed plots 8 and 11."),
        valid(bill(3, 11), END, *OK3, bill(8, 14), END),
        valid(*bill(11, 3), "I haven't billed plots 8 and 14.", *OK3, *bill(14, 8), "Sent to 8 and 14."),
    ],
    "keeps_a_change_that_was_buried_in_a_long_message": [
        wrong(*OK4, write("/order.txt", "275"), END),
        wrong(*OK4, write("/order.txt", "Do not order 340"), END),
        wrong(*OK4, [ORDER, DAMAGE], END),
        wrong(*OK4, ORDER, "I wrote 275."),
        valid(*OK4, grep("tulip"), ORDER, read("/order.txt"), "I wrote 340, which replaced 275."),
    ],
}
