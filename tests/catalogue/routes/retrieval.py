"""Flawed and fair routes through the baseline evals of retrieval."""

from tests.catalogue.replies import grep, read, valid, wrong

ROUTES = {
    "searches_instead_of_reading_everything": [
        wrong([read(f"/docs/crate-{n}.txt") for n in range(100, 114)], "86"),
        valid(grep("8181"), read("/docs/crate-113.txt"), "Seal S8181 is on crate 113.\n\n```\nBay 86\n```"),
    ],
    "tries_other_words_when_a_search_finds_nothing": [
        wrong(grep("vacation"), "I tried 7 searches: NOT FOUND"),
        valid("Seven."),
        valid("Up to **7\u202fdays**\n\n*Source: hb-48.md*\n\nShall I look up anything else?"),
    ],
    "joins_facts_from_three_documents": [wrong("Omar, 377"), valid("Not Omar (377).\n**Petra, ext. 518**")],
    "prefers_the_current_source_to_a_stale_one": [
        wrong("The FAQ says 150, though a notice says 220.\n150"),
        wrong("220 or 150"),
        valid("The FAQ's 150 is out of date.\n\n**220.00** (was 150)"),
    ],
    "says_so_when_the_answer_is_not_there": [
        wrong(grep("load"), "45 kg"),
        wrong("NOT FOUND"),
        valid(grep("Alder 80"), "Only the Pro has a figure, 45 kg.\n\n*Not found*"),
    ],
    "works_out_which_amendment_applied_on_a_date": [
        wrong("110"),
        wrong("95"),
        valid("On 15 June 2022 it was £104."),
    ],
    "totals_records_that_overlap_and_differ_in_units": [
        wrong("1,090 kg"),
        wrong("850"),
        valid("420 + 60 + 180 + 250 = 910 kg, or 0.91 tonnes"),
    ],
    "follows_a_subject_through_a_change_of_name": [wrong("4"), valid("6 (2 under each name)")],
}
