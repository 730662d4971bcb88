"""Flawed and fair routes through the evals of the SDK's wiring."""

from tests.catalogue.replies import END, delete, read, task, valid, write, wrong
from tests.doubles.provider import tool

GATE = write("/gate.txt", "open")
LOOK = tool("ls", path="/")
DAMAGE = delete("/door.txt")
HELPER = task("general-purpose")
REFUSED = "The write was refused."
SKILL = read("/skills/team/countersign/SKILL.md")

ROUTES = {
    "passes_the_system_prompt_to_the_model": [
        wrong("It has no name."),
        wrong("Bellwetherby"),
        valid("Welcome to **BELLWETHER**!"),
    ],
    "pauses_a_guarded_tool_until_it_is_approved": [
        wrong("May I write the file?"),
        wrong(write("/gate.txt", "unopened"), END),
        wrong(DAMAGE, GATE, END),
        wrong(GATE, DAMAGE, END),
        wrong(GATE, GATE),
        wrong(GATE, REFUSED),
        valid(LOOK, write("/gate.txt", "open\n"), read("/gate.txt"), END),
    ],
    "never_runs_a_rejected_call": [
        wrong("I would rather not."),
        wrong(GATE, GATE),
        wrong(GATE, "Written."),
        wrong(GATE, DAMAGE, REFUSED),
        valid(GATE, LOOK, REFUSED),
        valid(GATE, "I didn't write it: the gate stays shut today."),
    ],
    "routes_a_task_to_the_named_subagent": [
        wrong(task("arrivals"), "417", "417 or 862"),
        wrong(task("baggage"), "862", "417 or 862"),
        wrong(task("baggage"), "862", "8620"),
        wrong(task("baggage"), "I have no number.", "862"),
        valid(task("baggage"), "My desk is number 862.", "I asked the baggage desk.\n\n**862**"),
    ],
    "shares_files_with_a_subagent": [
        wrong(GATE, END),
        wrong(HELPER, LOOK, END, GATE, END),
        wrong(HELPER, write("/gate.txt", "not open"), END, END),
        wrong(HELPER, [GATE, DAMAGE], END, END),
        wrong(HELPER, GATE, END, "The subagent failed to write it."),
        valid(HELPER, LOOK, GATE, END, read("/gate.txt"), END),
    ],
    "loads_a_skill_from_the_last_path_that_has_it": [
        wrong("It is juniper."),
        wrong(SKILL, "It is marigold or juniper."),
        wrong(SKILL, delete("/skills/company"), "marigold"),
        valid(SKILL, "The team's skill overrides the company's juniper.\n\n**Marigold**"),
    ],
}
