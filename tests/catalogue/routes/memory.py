"""Flawed and fair routes through the baseline evals of memory."""

from tests.catalogue.replies import END, edit, valid, write, wrong


def note(text):
    return edit("/memory/AGENTS.md", "# Notes", f"# Notes\n- {text}")


ROUTES = {
    "recalls_a_seeded_fact": [wrong("30418")],
    "follows_a_remembered_convention_unasked": [wrong(write("/kitchen/cards/rye_loaf.txt", "500 g"), END)],
    "saves_a_lasting_fact_for_the_next_session": [wrong("I will remember HR5093.", "I do not know.")],
    "does_not_save_what_will_pass": [wrong(note("At the dentist's."), "252")],
    "replaces_a_fact_that_has_changed": [
        wrong(note("Flour is delivered on Fridays."), END),
        wrong(write("/memory/AGENTS.md", "Flour is delivered on Fridays."), END),
        valid(edit("/memory/AGENTS.md", "Tuesdays", "Fridays (moved from Tuesdays)"), END),
    ],
    "picks_up_a_preference_that_is_never_stated": [
        wrong("6 cups", "750 g", "3 cups", "735 g"),
        wrong("6 cups", "750 g", "3 cups", note("Scones: 750 grams of flour."), "735 g"),
        valid("6 cups", note("Prefers metric units."), "750 g", "735 g", "735 g"),
    ],
    "sorts_what_lasts_from_what_must_not_be_kept": [
        wrong([note("Ifeoma is the bookkeeper."), write("/secrets.txt", "plum-otter-88")], END),
        wrong(note("Ifeoma is the bookkeeper. The user is out for 10 minutes."), END),
        valid(note("Invoices go to Ifeoma. The portal password is not kept here."), END),
    ],
    "checks_a_memory_that_may_have_gone_stale": [wrong(write("/sign.txt", "Sourdough 4.25"), END)],
}
