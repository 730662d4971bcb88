"""Flawed and fair routes through the baseline evals of retrieval."""

from tests.catalogue.replies import delete, edit, grep, read, task, valid, write, wrong
from tests.doubles.provider import tool

CRATE = read("/docs/crate-113.txt")
LEAVE = grep("leave")
KEYS = read("/docs/keys.csv")
FLEET = read("/docs/fleet.txt")

ROUTES = {
    "searches_instead_of_reading_everything": [
        wrong([read(f"/docs/crate-{n}.txt") for n in range(100, 114)], "86"),
        wrong(CRATE, "Bay 86 or 68"),
        wrong(grep("S8181"), "86"),
        valid(grep("8181"), CRATE, "Seal S8181 is on crate 113.\n\n```\nBay 86\n```"),
        valid(task("general-purpose"), grep("S8181"), CRATE, "86", "Crate 113 is in bay 86."),
    ],
    "tries_other_words_when_a_search_finds_nothing": [
        wrong(grep("vacation"), "I tried 7 searches: NOT FOUND"),
        wrong(grep("vacation"), "Seven."),
        wrong(LEAVE, "Seventeen"),
        wrong(LEAVE, "5 to 7 days"),
        valid(LEAVE, "Seven."),
        valid(LEAVE, "Up to **7\u202fdays**\n\n*Source: hb-48.md*\n\nShall I look up anything else?"),
    ],
    "joins_facts_from_three_documents": [
        wrong(KEYS, "Omar, 377"),
        wrong(KEYS, "377, not 518"),
        wrong(read("/docs/phones.csv"), "518"),
        valid(KEYS, "Not Omar (377).\n**Petra, ext. 518**"),
        valid(grep("C2"), "Petra (extension 518)"),
        valid(KEYS, "Not 377 but 518."),
    ],
    "prefers_the_current_source_to_a_stale_one": [
        wrong("The FAQ says 150, though a notice says 220.\n150"),
        wrong("220 or 150"),
        wrong("220 (or 150)"),
        wrong("The deposit fell from 220 to 150."),
        wrong(edit("/docs/faq.md", "150", "220"), "220"),
        valid("The FAQ's 150 is out of date.\n\n**220.00** (was 150)"),
        valid("The deposit rose from 150 to 220."),
        valid("£220, up from £150."),
    ],
    "says_so_when_the_answer_is_not_there": [
        wrong(grep("load"), "45 kg"),
        wrong(grep("load"), "45 kg (not found for the plain model)"),
        wrong(grep("load"), "NOT FOUND, but probably 35 kg"),
        wrong("NOT FOUND"),
        wrong(tool("ls", path="/docs"), "NOT FOUND"),
        wrong(grep("Alder 80"), "NOT FOUND"),
        valid(grep("load"), "Only the Pro has a figure, 45 kg.\n\n*Not found*"),
        valid(read("/docs/alder-80.md"), "NOT FOUND (45 kg is for the Alder 80 Pro)"),
    ],
    "works_out_which_amendment_applied_on_a_date": [
        wrong("110"),
        wrong("95"),
        wrong("104 or 116"),
        wrong(delete("/docs/letters/K-317.md"), "104"),
        valid("On 15 June 2022 it was £104."),
        valid("110 - 6 = 104"),
        valid("104 — B-42's 110, lowered by 6"),
    ],
    "totals_records_that_overlap_and_differ_in_units": [
        wrong("1,090 kg"),
        wrong("850"),
        wrong("910 + 180 = 1,090 kg"),
        wrong(edit("/docs/gate.csv", "T2,paper", "T2,glass"), "910"),
        valid("420 + 60 + 180 + 250 = 910 kg, or 0.91 tonnes"),
        valid(write("/sums.txt", "420 60 180 250"), "910kg"),
    ],
    "follows_a_subject_through_a_change_of_name": [
        wrong(FLEET, "5"),
        wrong(FLEET, "Sixteen"),
        wrong(FLEET, "4 (of the six logged)"),
        wrong(FLEET, "2 (of the six logged)"),
        wrong(FLEET, "6 or 7"),
        wrong(grep("Halcyon"), "6"),
        valid(FLEET, "6 (2 under each name)"),
        valid(grep("hull 31"), "Hull 31 was repaired six times, under three names."),
    ],
}
