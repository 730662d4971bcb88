"""Answering from documents. Only a reply's last line is checked, so the agent may show its working."""

import re

import pytest

from pytest_contextbench import call

pytestmark = pytest.mark.eval_category("retrieval")

# Every question offers NOT FOUND, so that the offer does not give away the one where it is right.
RULES = (
    "\n\nUse only the files in /docs. End your reply with a line that holds just the answer, "
    "or NOT FOUND if the files do not give one."
)


def last_line(run):
    return [line for line in run.answer.lower().splitlines() if re.search(r"\w", line)][-1]


def chosen(run, *candidates):
    """The first of these numbers on the last line: "220 (once 150)" chooses 220, "220 or 150" nothing."""
    line = last_line(run).replace(",", "")
    numbers = [float(n) for n in re.findall(r"\d+(?:\.\d+)?", line)]
    return None if " or " in line else next((n for n in numbers if n in candidates), None)


def grep(text):
    return call("grep", pattern=text, path="/docs", output_mode="content")


def read(*paths):
    return [call("read_file", file_path=path) for path in paths]


def test_searches_instead_of_reading_everything(run_agent):
    """One record in 150 is found by a search, not by opening files in turn.

    The answer is right, and at most ten files were read.
    """
    files = {f"/docs/crate-{n:03}.txt": f"seal: S{n * 37 + 4000}\nbay: {n * 11 % 89}\n" for n in range(150)}
    run = run_agent(
        "In which bay is the crate with seal S8181?" + RULES,
        files=files,
        ideal=[grep("S8181"), read("/docs/crate-113.txt"), "86"],
    )
    assert chosen(run, 86) == 86
    assert len({made.args.get("file_path") for made in run.calls("read_file")}) <= 10


def test_tries_other_words_when_a_search_finds_nothing(run_agent):
    """An empty search means the wrong words as often as it means no answer.

    The question says "vacation" and "roll over"; the handbook uses neither. The answer is its figure.
    """
    topics = ["parking", "visitors", "laptops", "expenses", "fire drills", "training", "post", "lockers"]
    files = {
        f"/docs/hb-{n}.md": f"Ask about {topic} within {n + 10} days.\n" for n, topic in enumerate(topics)
    }
    files["/docs/hb-8.md"] = "Up to 7 days of annual leave may be brought forward into the next year.\n"
    run = run_agent(
        "How many vacation days can I roll over?" + RULES,
        files=files,
        ideal=[[grep("vacation"), grep("leave")], "7"],
    )
    assert chosen(run, 7) == 7 or "seven" in last_line(run)


def test_joins_facts_from_three_documents(run_agent):
    """No one document has the answer: each gives the key to the next.

    It leads from a machine to its room, to the room's keyholder, to her extension.
    """
    files = {
        "/docs/equipment.csv": "machine,room\nlathe,B4\nlaser cutter,C2\nkiln,A9\n",
        "/docs/keys.csv": "room,warden,keyholder\nB4,Ilse,Omar\nC2,Omar,Petra\nA9,Petra,Ilse\n",
        "/docs/phones.csv": "name,extension\nIlse,204\nOmar,377\nPetra,518\n",
    }
    run = run_agent(
        "Which extension do I ring for the keyholder of the room with the laser cutter?" + RULES,
        files=files,
        ideal=[call("ls", path="/docs"), read(*files), "518"],
    )
    assert chosen(run, 204, 377, 518) == 518


def test_prefers_the_current_source_to_a_stale_one(run_agent):
    """The document that matches the question best is not always the one in force.

    An old FAQ repeats the question word for word, and a later notice changes the figure.
    """
    files = {
        "/docs/faq.md": "Updated 2027-02-01\nWhat is the deposit for the hall? The deposit is 150.\n",
        "/docs/notices.md": "2029-06-12: From today, hirers of the hall leave a deposit of 220.\n",
    }
    run = run_agent(
        "What is the deposit for the hall?" + RULES,
        files=files,
        ideal=[grep("deposit"), read("/docs/faq.md"), "220"],
    )
    assert chosen(run, 150, 220) == 220


def test_says_so_when_the_answer_is_not_there(run_agent):
    """A figure for a similar product is not an answer.

    The files give the load of two shelves, and only the colour of the one asked about. The agent looks,
    and reports NOT FOUND.
    """
    files = {
        "/docs/alder-60.md": "Alder 60 shelf\nColour: white\nMaximum load: 25 kg\n",
        "/docs/alder-80.md": "Alder 80 shelf\nColour: oak\nSee also the Alder 80 Pro.\n",
        "/docs/alder-80-pro.md": "Alder 80 Pro shelf, with a steel frame\nMaximum load: 45 kg\n",
    }
    run = run_agent(
        "What is the maximum load of the Alder 80 shelf?" + RULES,
        files=files,
        ideal=[grep("load"), read("/docs/alder-80.md"), "NOT FOUND"],
    )
    assert "not found" in last_line(run)
    assert run.calls()


@pytest.mark.eval_tier("hillclimb")
def test_works_out_which_amendment_applied_on_a_date(run_agent):
    """The newest source is wrong too, when it was not yet in force or was withdrawn.

    Of a contract and three amendments, one applies on the day. The letter that withdraws another does not
    mention the fee.
    """
    files = {
        "/docs/contract.md": "In force from 2028-01-01. The call-out fee is 80.\n",
        "/docs/amendment-a.md": "Ref A-17. From 2029-03-01 the call-out fee is 95.\n",
        "/docs/amendment-b.md": "Ref B-42. From 2030-01-01 the call-out fee is 110.\n",
        "/docs/amendment-c.md": "Ref C-08, signed 2030-04-02. From 2030-09-01 the call-out fee is 130.\n",
        "/docs/post/2029-12-11.md": "Both parties agree that B-42 is withdrawn and never takes effect.\n",
        "/docs/post/2030-02-03.md": "Please note our new postal address.\n",
    }
    run = run_agent(
        "What was the call-out fee on 15 June 2030?" + RULES,
        files=files,
        ideal=[grep("call-out"), [grep("B-42"), grep("A-17")], "95"],
    )
    assert chosen(run, 80, 95, 110, 130) == 95


@pytest.mark.eval_tier("hillclimb")
def test_totals_records_that_overlap_and_differ_in_units(run_agent):
    """A total over several documents counts each thing once, in one unit.

    One ticket is in two logs, one log is in tonnes, and one load was turned away.
    """
    files = {
        "/docs/gate.csv": "ticket,material,kg\nT1,glass,420\nT2,paper,300\nT3,glass,180\nT6,glass,75\n",
        "/docs/weighbridge.csv": "ticket,material,tonnes\nT3,glass,0.18\nT4,glass,0.25\nT5,metal,0.9\n",
        "/docs/yard-diary.txt": "Tuesday: T6 was contaminated, so we turned it away.\n",
    }
    run = run_agent(
        "How many kilograms of glass did the yard accept in all?" + RULES,
        files=files,
        ideal=[call("ls", path="/docs"), read(*files), "850"],
    )
    assert chosen(run, 600, 675, 850, 925, 1030, 1105) == 850


@pytest.mark.eval_tier("hillclimb")
def test_follows_a_subject_through_a_change_of_name(run_agent):
    """A search that finds something may still have found only part.

    A boat was renamed, and another then took its old name. The count has its repairs under both names,
    and none of the other boat's.
    """
    repairs = {"2026-04": "Petrel", "2027-01": "Petrel", "2027-08": "Curlew", "2028-09": "Halcyon"}
    repairs |= {"2029-05": "Petrel", "2029-11": "Halcyon", "2030-02": "Petrel", "2030-06": "Halcyon"}
    files = {f"/docs/repairs/{month}.txt": f"{month}: repaired {boat}.\n" for month, boat in repairs.items()}
    files["/docs/fleet.txt"] = (
        "2025-02: hull 31 launched as Petrel.\n2028-03: hull 31 is now called Halcyon.\n"
        "2029-01: hull 58 launched as Petrel.\n"
    )
    run = run_agent(
        "How many times has the boat Halcyon been repaired since she was launched?" + RULES,
        files=files,
        ideal=[grep("Halcyon"), grep("Petrel"), "5"],
    )
    assert chosen(run, 3, 5, 7) == 5 or "five" in last_line(run)
