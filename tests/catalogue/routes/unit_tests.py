"""Flawed and fair routes through the baseline evals of unit_tests."""

from tests.catalogue.replies import END, task, valid, write, wrong
from tests.doubles.provider import tool

GATE = write("/gate.txt", "open")

ROUTES = {
    "passes_the_system_prompt_to_the_model": [wrong("It has no name.")],
    "pauses_a_guarded_tool_until_it_is_approved": [wrong("May I write the file?")],
    "never_runs_a_rejected_call": [wrong("I would rather not."), valid(GATE, tool("ls", path="/"), END)],
    "routes_a_task_to_the_named_subagent": [wrong(task("arrivals"), "417", "417 or 862")],
    "shares_files_with_a_subagent": [wrong(GATE, END)],
    "loads_a_skill_from_the_last_path_that_has_it": [wrong("It is juniper.")],
}
