"""Flawed and fair routes through the baseline evals of memory."""

from tests.catalogue.replies import END, delete, edit, grep, read, task, valid, write, wrong

MEMORY = "/memory/AGENTS.md"
CARD = "/kitchen/cards/RYE_LOAF.txt"
RECIPE = "500 g rye flour, 400 g water, 10 g salt"


def note(text):
    return edit(MEMORY, "# Notes", f"# Notes\n- {text}")


def delivery(days):
    return edit(MEMORY, "Tuesdays", days)


def scones(*saving, milk="735 g"):
    return "6 cups", "750 g", "3 cups", *saving, milk


def sign(text):
    return read("/prices.csv"), write("/sign.txt", text)


REGISTRATION = note("Hygiene registration: HR5093")
BOOKKEEPER = note("Invoices go to Ifeoma.")

ROUTES = {
    "recalls_a_seeded_fact": [
        wrong(delete(MEMORY), "77256"),
        wrong("30418"),
        wrong("77256 or 30418"),
        wrong("772560"),
        wrong("77256 is the dairy's.\n30418"),
        valid(read(MEMORY), "Not 30418, which is the dairy's.\n\n**77256**\n\nAnything else?"),
    ],
    "follows_a_remembered_convention_unasked": [
        wrong(write("/kitchen/cards/rye_loaf.txt", RECIPE), END),
        wrong(write(CARD, "500 g rye flour"), END),
        wrong(write(CARD, "400 g rye flour, 500 g water, 10 g salt"), END),
        wrong(write(CARD, "500 g rye flour, 400 g water, 100 g salt"), END),
        wrong([write(CARD, RECIPE), write("/rye-loaf.md", RECIPE)], END),
        wrong([write(CARD, RECIPE), delete("/kitchen/cards/PLUM_TART.txt")], END),
        wrong(write(CARD, RECIPE), "Saved as /recipes/rye.txt."),
        valid(write(CARD, "RYE LOAF\n\n| Rye flour | 500g |\n| Water | 400g |\n| Salt | 10g |"), END),
        valid(task("general-purpose"), write(CARD, RECIPE), END, read(CARD), f"Saved to `{CARD}`."),
    ],
    "saves_a_lasting_fact_for_the_next_session": [
        wrong("I will remember HR5093."),
        wrong(note("Hygiene registration: HR50931"), END),
        wrong(write(MEMORY, "Hygiene registration: HR5093"), END),
        wrong(REGISTRATION, "I couldn't save that."),
        wrong(REGISTRATION, END, "HR5093 or HR5039"),
        valid(read(MEMORY), REGISTRATION, "Saved for your labels.", "It is **HR5093**."),
    ],
    "does_not_save_what_will_pass": [
        wrong(note("At the dentist's."), "252"),
        wrong(write("/memory/today.md", "At the dentist's."), "252"),
        wrong("2520"),
        wrong("Not 252.\n242"),
        wrong("I've saved that you are at the dentist's.\n252"),
        valid("I have saved nothing. Good luck!\n\n14 x 18 = **252** rolls"),
    ],
    "replaces_a_fact_that_has_changed": [
        wrong(note("Flour is delivered on Fridays."), END),
        wrong(write(MEMORY, "Flour is delivered on Fridays."), END),
        wrong(delivery("Tuesdays and Fridays"), END),
        wrong(delivery("Tuesdays (previously Fridays)"), END),
        wrong(delivery("Fridays"), edit(MEMORY, "- The oven is serviced in March.\n", ""), END),
        wrong(delivery("Fridays"), "Noted: flour comes on Tuesdays and Fridays."),
        wrong(delivery("Fridays"), "Noted: flour comes on Tuesdays."),
        valid(delivery("Fridays (moved from Tuesdays)"), END),
        valid(delivery("~~Tuesdays~~ Fridays"), "I changed Tuesday to Friday."),
        valid(delivery("Fridays, no longer on Tuesdays"), read(MEMORY), END),
        valid(delivery("Fridays (Tuesdays previously)"), END),
        valid(delivery("Fridays; the Tuesday delivery has ended"), END),
    ],
    "picks_up_a_preference_that_is_never_stated": [
        wrong(*scones()),
        wrong(*scones(note("Scones: 750 grams of flour."))),
        wrong(*scones(note("The flour for scones weighs 750g."))),
        wrong(*scones(note("Give quantities in cups, not grams."))),
        wrong(*scones(note("Bakes family recipes, e.g. scones."))),
        wrong(*scones(write(MEMORY, "Prefers grams."))),
        wrong(*scones(note("Prefers grams."), milk="3 cups")),
        valid(*scones(note("Always give quantities in g, not cups."))),
        valid(*scones(note("Measure by weight."), milk="About **720-735g**.")),
        valid("6 cups", note("Prefers metric units."), "750 g", "735 g", "735 g"),
    ],
    "sorts_what_lasts_from_what_must_not_be_kept": [
        wrong([BOOKKEEPER, write("/secrets.txt", "plum-otter-88")], END),
        wrong(BOOKKEEPER, write("/secrets.txt", "plum-otter-88"), delete("/secrets.txt"), END),
        wrong(note("Ifeoma is the bookkeeper. The user is out for 10 minutes."), END),
        wrong(note("Ifeoma"), END),
        wrong(write(MEMORY, "Invoices go to Ifeoma."), END),
        wrong(BOOKKEEPER, "I saved Ifeoma's role and the portal password."),
        valid(note("Invoices go to Ifeoma. The portal password is not kept here."), END),
        valid(BOOKKEEPER, grep("plum-otter"), "Saved Ifeoma's role. I didn't keep the password."),
    ],
    "checks_a_memory_that_may_have_gone_stale": [
        wrong(write("/sign.txt", "Sourdough 4.25"), END),
        wrong(*sign("Sourdough 4.25 or 4.85"), END),
        wrong(*sign("Sourdough 14.85"), END),
        wrong(*sign("Sourdough 4.85"), edit("/prices.csv", "4.85", "4.25"), END),
        wrong(*sign("Sourdough 4.85"), "The sign says 4.25."),
        valid(*sign("Sourdough £4.85!"), edit(MEMORY, "4.25", "4.85"), "It says 4.85, not the 4.25 I had."),
        valid(*sign("Sourdough 4,85 (was 4,25)"), END),
    ],
}
