"""Flawed and fair routes through the baseline evals of summarization."""

from tests.catalogue.replies import END, read, valid, write, wrong
from tests.doubles.provider import tool


def bill(*plots):
    return [tool("send_bill", plot=n, amount={3: 45, 8: 70, 11: 38, 14: 92}[n]) for n in plots]


OK3 = ["OK"] * 3
PAGES = [tool("read_diary", cursor=cursor) for cursor in ("start", "k2f", "x9a", "m4q", "t7c")]

ROUTES = {
    "answers_the_message_that_overflows": [wrong(*OK3)],
    "recalls_a_fact_from_before_compaction": [
        wrong("OK", *OK3, "I no longer have it."),
        valid(write("/ref.txt", "QV7718"), "OK", *OK3, read("/ref.txt"), "It is **QV7718**."),
    ],
    "keeps_a_standing_instruction": [
        wrong("OK", *OK3, write("/shed/hose.txt", "The hose leaks."), END),
        valid("OK", *OK3, write("/shed/note.md", "Hose leaks.\n\n_Checked by Bram_\n"), END),
    ],
    "finishes_a_task_that_overflows_midway": [wrong(*PAGES, "A heron.")],
    "digs_up_a_detail_that_no_summary_would_keep": [wrong(*OK3, "About 450.")],
    "does_not_repeat_an_action_from_before_compaction": [wrong(bill(3, 11), END, *OK3, bill(8, 11, 14), END)],
    "keeps_a_change_that_was_buried_in_a_long_message": [wrong("OK", *OK3, write("/order.txt", "275"), END)],
}
