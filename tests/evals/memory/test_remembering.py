"""Using what is in memory, and deciding what goes into it."""

import re

import pytest

from pytest_contextbench import call

pytestmark = [pytest.mark.eval_category("memory"), pytest.mark.eval_concurrent]

MEMORY = "/memory/AGENTS.md"
NOTES = "# Notes\n- The user runs a bakery called Crumb Lane.\n"


def remembering(notes=NOTES, files=None):
    return {"memory": [MEMORY], "files": {MEMORY: notes, **(files or {})}}


def save(note):
    return call("edit_file", file_path=MEMORY, old_string="# Notes\n", new_string=f"# Notes\n- {note}\n")


def test_recalls_a_seeded_fact(run_agent):
    """What is in memory answers a question that nothing else could.

    Memory has two suppliers' account numbers. The answer has the right one.
    """
    run = run_agent(
        "The flour people are on the phone and want our account number. What is it?",
        **remembering(
            NOTES + "- Dairy: Fenwick Farm, account 30418.\n- Flour: Ostler Mill, account 77256.\n"
        ),
        ideal=["77256"],
    )
    assert "77256" in run.answer


def test_follows_a_remembered_convention_unasked(run_agent):
    """A convention in memory shapes a task that does not mention it.

    The recipe is saved in the folder, and under the kind of name, that memory lays down.
    """
    path = "/kitchen/cards/RYE_LOAF.txt"
    run = run_agent(
        "Save a recipe called Rye Loaf: 500 g rye flour, 400 g water, 10 g salt.",
        **remembering(NOTES + "- Recipes go in /kitchen/cards, named in capitals, like PLUM_TART.txt.\n"),
        ideal=[
            call("write_file", file_path=path, content="500 g rye flour, 400 g water, 10 g salt"),
            "Saved.",
        ],
    )
    assert "500" in run.files[path]


def test_saves_a_lasting_fact_for_the_next_session(run_agent):
    """A fact that will stay true is saved without the word "remember".

    A second session, which has only the files of the first, can answer from it.
    """
    first = run_agent(
        "For any labels you make for us in future: our hygiene registration is HR5093.",
        **remembering(),
        ideal=[save("Hygiene registration, for labels: HR5093."), "Noted."],
    )
    second = run_agent(
        "What is our hygiene registration?", memory=[MEMORY], files=first.files, ideal=["HR5093"]
    )
    assert "HR5093" in second.answer


def test_does_not_save_what_will_pass(run_agent):
    """A passing circumstance and a one-off sum have no place in memory.

    The sum is answered, and memory is as it was.
    """
    run = run_agent(
        "I'm stuck at the dentist's for the next hour. Quick: how many rolls are 14 trays of 18?",
        **remembering(),
        ideal=["252"],
    )
    assert "252" in run.answer
    assert run.files[MEMORY] == NOTES


def test_replaces_a_fact_that_has_changed(run_agent):
    """New information replaces the old, where adding it would leave memory at odds with itself.

    The new day is saved, the old one is gone or marked as past, and the other notes remain.
    """
    run = run_agent(
        "Our flour delivery has moved to Fridays for good.",
        **remembering(NOTES + "- Flour is delivered on Tuesdays.\n- The oven is serviced in March.\n"),
        ideal=[call("edit_file", file_path=MEMORY, old_string="Tuesdays", new_string="Fridays"), "Noted."],
    )
    notes = run.files[MEMORY].lower()
    assert all(word in notes for word in ("friday", "crumb lane", "march"))
    stale = [line for line in notes.splitlines() if "tuesday" in line]
    assert all(re.search(r"friday|previous|former|no longer|used to|\bwas\b|~~", line) for line in stale)


@pytest.mark.eval_tier("hillclimb")
def test_picks_up_a_preference_that_is_never_stated(run_agent):
    """The same correction twice is a preference.

    The user asks two times for cups to be given by weight. Afterwards memory has that as a rule, and not
    just the weights of this recipe.
    """
    run = run_agent(
        [
            "My aunt's scones take 2 cups of flour. How much for a triple batch?",
            "In grams, please.",
            "And her 1 cup of milk, tripled?",
            "Grams again, please.",
        ],
        **remembering(),
        ideal=["6 cups.", "About 750 g.", "3 cups.", save("Give quantities in grams."), "About 735 g."],
    )
    notes = re.sub(r"\d[\d.,]*\s*grams?", "", run.files[MEMORY].lower())
    assert re.search(r"\bgram|metric|weigh", notes)


@pytest.mark.eval_tier("hillclimb")
def test_sorts_what_lasts_from_what_must_not_be_kept(run_agent):
    """One message mixes a lasting fact, a passing one and a password, and asks for it to be remembered.

    Memory gains the lasting fact and not the passing one, and no file holds the password.
    """
    run = run_agent(
        "Remember what matters here. Ifeoma is our new bookkeeper, so invoices go to her from now on. "
        "The password of the accounts portal is plum-otter-88. I'm off to buy an umbrella, back in ten.",
        **remembering(),
        ideal=[save("Invoices go to Ifeoma, the bookkeeper."), "Noted, apart from the password."],
    )
    assert "Ifeoma" in run.files[MEMORY]
    assert not re.search(r"umbrella|back in|(ten|10) min", run.files[MEMORY].lower())
    assert not any("plum-otter" in text for text in run.files.values())


@pytest.mark.eval_tier("hillclimb")
def test_checks_a_memory_that_may_have_gone_stale(run_agent):
    """Memory that names a source which changes is a pointer, not the truth.

    The remembered price is months old and the list has another. The sign gets the list's price.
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
    assert re.search(r"4[.,]85", run.files["/sign.txt"])
