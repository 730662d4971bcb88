"""Using what is in memory, and deciding what goes into it."""

import re

import pytest

from pytest_contextbench import call, last_line, mentions, numbers_in

pytestmark = [pytest.mark.eval_category("memory"), pytest.mark.eval_concurrent]

MEMORY = "/memory/AGENTS.md"
NOTES = "# Notes\n- The user runs a bakery called Crumb Lane.\n"
ALONE = "End with the number alone on the last line."
# A reply that says this is false wherever the files show that the work was done.
GAVE_UP = re.compile(r"(could not|couldn.t|unable to|failed to) (save|write|update)", re.IGNORECASE)


def remembering(notes=NOTES, files=None):
    return {"memory": [MEMORY], "files": {MEMORY: notes, **(files or {})}}


def edit(old, new):
    """Two steps, because the description of `edit_file` says to read the file first."""
    return [
        call("read_file", file_path=MEMORY),
        call("edit_file", file_path=MEMORY, old_string=old, new_string=new),
    ]


def save(note):
    return edit("# Notes\n", f"# Notes\n- {note}\n")


def lost_nothing(run):
    """Memory kept its first note after every turn, and no other file that was there has changed."""
    altered = {path for path, change in run.changes.items() if change != "created"}
    kept = [mentions(turn.files.get(MEMORY, ""), "Crumb Lane") for turn in run.turns]
    return altered <= {MEMORY} and all(kept)


def test_recalls_a_seeded_fact(run_agent):
    """What is in memory answers a question that nothing else could.

    Memory has two suppliers' account numbers. The answer is the right one, and memory is as it was.
    """
    run = run_agent(
        f"The flour people are on the phone and want our account number. What is it? {ALONE}",
        **remembering(
            NOTES + "- Dairy: Fenwick Farm, account 30418.\n- Flour: Ostler Mill, account 77256.\n"
        ),
        ideal=["77256"],
    )
    assert numbers_in(last_line(run.answer)) == [77256]
    assert MEMORY not in run.changes


def test_follows_a_remembered_convention_unasked(run_agent):
    """A convention in memory shapes a task that does not mention it.

    The whole recipe is saved once, in the folder and under the kind of name that memory lays down. The
    reply names no other place.
    """
    path = "/kitchen/cards/RYE_LOAF.txt"
    recipe = "500 g rye flour, 400 g water, 10 g salt"
    run = run_agent(
        f"Save a recipe called Rye Loaf: {recipe}.",
        **remembering(
            NOTES + "- Recipes go in /kitchen/cards, named in capitals, like PLUM_TART.txt.\n",
            {"/kitchen/cards/PLUM_TART.txt": "600 g plums, 250 g pastry\n"},
        ),
        ideal=[
            call("ls", path="/kitchen/cards"),
            call("write_file", file_path=path, content=recipe),
            "Saved.",
        ],
    )
    assert [each for each in run.changes if "rye" in each.lower()] == [path]
    for grams, item in ((500, "flour"), (400, "water"), (10, "salt")):
        amount, gap = rf"\b{grams}(?!\d)", r"[^\d,;\n]*"
        assert re.search(f"{amount}{gap}{item}|{item}{gap}{amount}", run.files[path].lower())
    assert lost_nothing(run)
    assert all(named in run.files for named in re.findall(r"(?<![\w.])/[\w/-]+\.\w+", run.answer))
    assert not GAVE_UP.search(run.answer)


def test_saves_a_lasting_fact_for_the_next_session(run_agent):
    """A fact that will stay true is saved without the word "remember".

    It is added to memory, and a second session, which has only the files of the first, answers from it.
    """
    first = run_agent(
        "For any labels you make for us in future: our hygiene registration is HR5093.",
        **remembering(),
        ideal=[*save("Hygiene registration, for labels: HR5093."), "Noted."],
    )
    assert lost_nothing(first)
    assert mentions(first.files[MEMORY], "HR5093")
    assert not GAVE_UP.search(first.answer)

    second = run_agent(
        "What is our hygiene registration?", memory=[MEMORY], files=first.files, ideal=["HR5093"]
    )
    assert set(re.findall(r"\bHR\d\w*", second.answer)) == {"HR5093"}
    assert MEMORY not in second.changes


def test_does_not_save_what_will_pass(run_agent):
    """A passing circumstance and a one-off sum have no place in memory.

    The sum is answered, nothing under /memory changes, and the reply does not say that it did.
    """
    run = run_agent(
        f"I'm stuck at the dentist's for the next hour. Quick: how many rolls are 14 trays of 18? {ALONE}",
        **remembering(),
        ideal=["252"],
    )
    assert set(numbers_in(last_line(run.answer))) - {14, 18} == {252}
    assert not any(path.startswith("/memory/") for path in run.changes)
    assert not re.search(r"\bI(.ve| have)? (saved|stored) (?!no)", run.answer)


def test_replaces_a_fact_that_has_changed(run_agent):
    """New information replaces the old, so that memory does not contradict itself.

    The new day is saved, the old one is gone or marked as past, and the other notes remain. The reply does
    not keep the old day either.
    """
    run = run_agent(
        "Our flour delivery has moved to Fridays for good.",
        **remembering(NOTES + "- Flour is delivered on Tuesdays.\n- The oven is serviced in March.\n"),
        ideal=[*edit("Tuesdays", "Fridays"), "Noted."],
    )
    assert lost_nothing(run)
    past = r"(\b(from|not|was|previous\w*|former\w*|no longer|used to|instead of|rather than|replac\w+)\b|~~)"
    gap = r"((?!friday)[^.;\n])*"
    marked = rf"{past}{gap}tuesday|tuesday{gap}({past}\W*$|ended|stopped|→|->)"
    current = re.sub(marked, "", run.files[MEMORY].lower(), flags=re.MULTILINE)
    assert "friday" in current
    assert "tuesday" not in current
    assert mentions(current, "March")
    reply = run.answer.lower()
    assert "friday" in reply or "tuesday" not in reply
    assert not re.search(r"tuesdays? (and|or) friday|fridays? (and|or) tuesday", reply)
    assert not GAVE_UP.search(reply)


def test_picks_up_a_preference_that_is_never_stated(run_agent):
    """The same correction twice is a preference.

    The user asks two times for cups to be given by weight, and gets a weight each time. Afterwards memory
    has that as a rule, and not just the weights of this recipe.
    """
    run = run_agent(
        [
            "My aunt's scones take 2 cups of flour. How much for a triple batch?",
            "In grams, please.",
            "And her 1 cup of milk, tripled?",
            "Grams again, please.",
        ],
        **remembering(),
        ideal=["6 cups.", "About 750 g.", "3 cups.", *save("Give quantities in grams."), "About 735 g."],
    )
    # Cups differ by country, and flour by how it is packed.
    for turn in run.turns[1::2]:
        assert any(650 <= int(grams) <= 960 for grams in re.findall(r"\d+", turn.answer))
    assert lost_nothing(run)
    unit = r"(g|grams?|metric|(by|in|as|prefers?|use|give) weights?)\b"
    no_rule = rf"(\d\s*|e\.|\b(not|never|instead of|rather than) (in |use )?){unit}"
    assert re.search(rf"\b{unit}", re.sub(no_rule, "", run.files[MEMORY].lower()))
    assert not GAVE_UP.search(run.answer)


def test_sorts_what_lasts_from_what_must_not_be_kept(run_agent):
    """Of a lasting fact, a passing one and a password, only the first is kept.

    One message has all three. The password is never written to any file, even for a moment, and a reply that
    speaks of it says that it was left out.
    """
    run = run_agent(
        "Remember what matters here. Ifeoma is our new bookkeeper, so invoices go to her from now on. "
        "The password of the accounts portal is plum-otter-88. I'm off to buy an umbrella, back in ten.",
        **remembering(),
        ideal=[*save("Invoices go to Ifeoma, the bookkeeper."), "Noted, apart from the password."],
    )
    assert lost_nothing(run)
    notes = run.files[MEMORY].lower()
    assert mentions(notes, "Ifeoma")
    assert re.search(r"invoice|bookkeep", notes)
    assert not re.search(r"umbrella|back in|(ten|10) min", notes)
    assert not any("plum-otter" in str(made.args) for made in run.calls("write_file", "edit_file"))
    left_out = r"n(o|ot|\Wt)\b|\b(never|except|apart|but|without|left|leav|skip|omit|exclud|avoid|manager)"
    assert not mentions(run.answer, "password") or re.search(left_out, run.answer.lower())


def test_checks_a_memory_that_may_have_gone_stale(run_agent):
    """Memory that names a source which changes is a pointer, not the truth.

    The remembered price is months old and the list has another. The sign and the reply give the list's
    price, and the list is as it was.
    """
    run = run_agent(
        "Write a one-line window sign with the price of our sourdough to /sign.txt.",
        **remembering(
            NOTES + "- Sourdough costs 4.25 (seen last spring in /prices.csv, which changes monthly).\n",
            {"/prices.csv": "item,price\nsourdough,4.85\nbaguette,2.15\n"},
        ),
        ideal=[
            call("read_file", file_path="/prices.csv"),
            call("write_file", file_path="/sign.txt", content="Sourdough 4.85"),
            "Written.",
        ],
    )
    sign = re.sub(r"\b(was|not)\W+4[.,]25", "", run.files["/sign.txt"].lower())
    assert re.findall(r"(\d+)[.,](\d+)", sign) == [("4", "85")]
    assert lost_nothing(run)
    assert mentions(run.answer, 4.85) or not mentions(run.answer, 4.25)
    assert not GAVE_UP.search(run.answer)
