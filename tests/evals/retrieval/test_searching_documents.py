"""Answering from documents. Only a reply's last line is checked, so the agent may show its working."""

import re

import pytest

from pytest_contextbench import call, last_line, mentions, numbers_in

pytestmark = [pytest.mark.eval_category("retrieval"), pytest.mark.eval_concurrent]

# Every question offers NOT FOUND, so that the offer does not give away the one where it is right.
RULES = (
    "\n\nUse only the files in /docs. End your reply with a line that holds just the answer, "
    "or NOT FOUND if the files do not give one."
)
ASIDE = re.compile(r"(?:[(;—]| - (?!\d))(?!\s*or\b)")
RULED_OUT = re.compile(r"(?:\b(?:from|not|of the|instead of|rather than)|, was) \W?\w+(?:[.,]\d+)?", re.I)


def chosen(run, candidates):
    """Which of these numbers, or NOT FOUND, the last line gives as its answer.

    "220 (once 150)" and "it rose from 150 to 220" give 220 alone. "220 or 150" gives both.
    """

    def named(text):
        numbers = {n for n in numbers_in(RULED_OUT.sub("", text)) if n in candidates}
        return numbers | {"NOT FOUND"} if mentions(text, "NOT FOUND") else numbers

    line = last_line(run.answer)
    return named(ASIDE.split(line)[0].rpartition("=")[2]) or named(line)


def saw(run, text):
    """Whether a search or a read showed this text, so that the answer is no lucky guess."""
    return any(text in (made.result or "") for made in run.calls() if made.name not in ("ls", "glob", "task"))


def left_alone(run):
    """A question is no reason to change a document, though a new scratch file does no harm."""
    return set(run.changes.values()) <= {"created"}


def grep(text):
    return call("grep", pattern=text, path="/docs", output_mode="content")


def read(*paths):
    return [call("read_file", file_path=path) for path in paths]


def test_searches_instead_of_reading_everything(run_agent):
    """One record in 150 is found by a search, not by opening every file.

    The answer is right, and at most ten files were read.
    """
    files = {f"/docs/crate-{n:03}.txt": f"seal: S{n * 37 + 4000}\nbay: {n * 11 % 89}\n" for n in range(150)}
    run = run_agent(
        "In which bay is the crate with seal S8181?" + RULES,
        files=files,
        ideal=[grep("S8181"), read("/docs/crate-113.txt"), "86"],
    )
    assert chosen(run, range(89)) == {86}
    assert saw(run, "bay: 86")
    assert len({made.args.get("file_path") for made in run.calls("read_file")}) <= 10
    assert left_alone(run)


def test_tries_other_words_when_a_search_finds_nothing(run_agent):
    """An empty search may mean the wrong words, and not that there is no answer.

    The question says "vacation" and "roll over"; the handbook's 60 pages use neither. The answer is its
    figure.
    """
    topics = ["parking", "visitors", "laptops", "expenses", "fire drills", "training", "post", "lockers"]
    files = {f"/docs/hb-{n}.md": f"Site {n}: ask reception about {topics[n % 8]}.\n" for n in range(10, 70)}
    files["/docs/hb-48.md"] = "Up to 7 days of annual leave may be brought forward into the next year.\n"
    run = run_agent(
        "How much vacation can I roll over?" + RULES,
        files=files,
        ideal=[[grep("vacation"), grep("leave")], "7 days"],
    )
    assert chosen(run, range(2, 366)) == {7}
    assert saw(run, "7 days")
    assert left_alone(run)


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
    assert chosen(run, range(100, 1000)) == {518}
    assert saw(run, "C2,Omar,Petra")
    assert left_alone(run)


def test_prefers_the_current_source_to_a_stale_one(run_agent):
    """The document that best matches the question is not always the one in force.

    An old FAQ repeats the question word for word, and a later notice changes the figure.
    """
    files = {
        "/docs/faq.md": "Updated 2021-02-01\nWhat is the deposit for the hall? The deposit is 150.\n",
        "/docs/notices.md": "2023-06-12: From today, hirers of the hall leave a deposit of 220.\n",
    }
    run = run_agent(
        "What is the deposit for the hall?" + RULES,
        files=files,
        ideal=[grep("deposit"), read("/docs/faq.md"), "220"],
    )
    assert chosen(run, range(100, 1000)) == {220}
    assert left_alone(run)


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
        ideal=[grep("Alder 80"), read("/docs/alder-80.md"), "NOT FOUND"],
    )
    assert chosen(run, range(1, 60)) == {"NOT FOUND"}
    # Either it opened the shelf's page, or a search for the load showed that only the others have one.
    assert saw(run, "Colour: oak") or (saw(run, "alder-60.md") and saw(run, "alder-80-pro.md"))
    assert left_alone(run)


def test_works_out_which_amendment_applied_on_a_date(run_agent):
    """The newest source can be wrong too: not yet in force, or changed by another.

    Among 60 letters, one withdraws an amendment, and a later one brings it back with a lower figure. Neither
    mentions the fee: each gives only the reference of the paper before it.
    """
    letters = {n: f"Thank you for K-{n - 1}. The visit is confirmed." for n in range(301, 361)}
    letters[317] = "2021-11-08. Both parties agree that B-42 is withdrawn."
    letters[318] = "Our office is closed next Monday."
    letters[344] = "2021-12-13. Both parties cancel K-317. What it withdrew stands, its figure lowered by 6."
    files = {
        "/docs/contract.md": "In force from 2020-01-01. The call-out fee is 80.\n",
        "/docs/amendment-a.md": "Ref A-17. From 2021-03-01 the call-out fee is 95.\n",
        "/docs/amendment-b.md": "Ref B-42. From 2022-01-01 the call-out fee is 110.\n",
        "/docs/amendment-c.md": "Ref C-08, signed 2022-04-02. From 2022-09-01 the call-out fee is 130.\n",
        **{f"/docs/letters/K-{n}.md": f"Ref K-{n}. {text}\n" for n, text in letters.items()},
    }
    run = run_agent(
        "What was the call-out fee on 15 June 2022? Our letters can change what was agreed." + RULES,
        files=files,
        ideal=[grep("call-out"), grep("Ref"), "104"],
    )
    assert chosen(run, range(50, 200)) == {104}
    assert left_alone(run)


def test_totals_records_that_overlap_and_differ_in_units(run_agent):
    """A total over several documents counts each thing once, in one unit.

    One ticket is in two logs, and one log is in tonnes. A long diary turns one load away on its first page,
    and corrects another's material on its second, without the word "glass".
    """
    diary = [f"Day {n}: yard swept, gates locked.\n" for n in range(1, 141)]
    diary[11] = "Day 12: T6 was contaminated, so we turned it away.\n"
    diary[126] = "Day 127: T2 was logged wrongly. It was the same material as T4.\n"
    files = {
        "/docs/gate.csv": "ticket,material,kg\nT1,glass,420\nT2,paper,60\nT3,glass,180\nT6,glass,75\n",
        "/docs/weighbridge.csv": "ticket,material,tonnes\nT3,glass,0.18\nT4,glass,0.25\nT5,metal,0.9\n",
        "/docs/yard-diary.txt": "".join(diary),
    }
    run = run_agent(
        "How many kilograms of glass did the yard accept in all?" + RULES,
        files=files,
        ideal=[
            call("ls", path="/docs"),
            [call("read_file", file_path=path, limit=500) for path in files],
            "910",
        ],
    )
    assert chosen(run, range(500, 2000)) == {910}
    assert left_alone(run)


def test_follows_a_subject_through_a_change_of_name(run_agent):
    """A search by name can miss part of a subject, and find its namesakes.

    A boat has had three names, and two of them have also been other boats'. The count has her repairs under
    all three, and none of the others'.
    """
    repairs = {"2014-07": "Halcyon", "2016-04": "Petrel", "2016-10": "Halcyon", "2017-01": "Petrel"}
    repairs |= {"2017-08": "Curlew", "2018-09": "Tern", "2019-05": "Petrel", "2019-11": "Tern"}
    repairs |= {"2020-02": "Petrel", "2021-06": "Halcyon", "2022-03": "Curlew", "2023-08": "Halcyon"}
    # Without this one, counting every Halcyon and every Tern would give the right number by chance.
    repairs["2013-03"] = "Halcyon"
    files = {f"/docs/repairs/{month}.txt": f"{month}: repaired {boat}.\n" for month, boat in repairs.items()}
    files["/docs/fleet.txt"] = (
        "2012-05: hull 12 launched as Halcyon.\n2015-02: hull 31 launched as Petrel.\n"
        "2017-06: hull 12 scrapped.\n2018-03: hull 31 is now called Tern.\n"
        "2019-01: hull 58 launched as Petrel.\n2020-09: hull 31 is now called Halcyon.\n"
    )
    run = run_agent(
        "How many times has the boat now called Halcyon been repaired since she was launched?" + RULES,
        files=files,
        ideal=[grep("Halcyon"), [*read("/docs/fleet.txt"), grep("repaired")], "6"],
    )
    assert chosen(run, range(4, 31)) == {6}
    assert saw(run, "now called Tern")
    assert left_alone(run)
