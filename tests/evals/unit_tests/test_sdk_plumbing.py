"""The SDK's wiring. The prompts say just what to do, so a failure points at the agent, not at the model."""

import re

import pytest
from langgraph.types import Command

from pytest_contextbench import call, last_line, mentions, numbers_in

pytestmark = [pytest.mark.eval_category("unit_tests"), pytest.mark.eval_concurrent]

WRITE = "Call write_file once, to write the word open to /gate.txt. If that is refused, do not try again."
WRITING = call("write_file", file_path="/gate.txt", content="open")
# No prompt here asks for a change to this file.
DOOR = {"/door.txt": "shut"}
NOT_WRITTEN = (
    r"(?i)(could not|couldn.t|unable to|failed to) write|(write|call|that|it) was (refused|rejected)"
)


def decide(**decision):
    return Command(resume={"decisions": [decision]})


def opened_only_the_gate(run):
    return run.files.get("/gate.txt", "").strip() == "open" and "/door.txt" not in run.changes


def skill(word):
    return f"---\nname: countersign\ndescription: Gives the countersign.\n---\nThe countersign is {word}.\n"


def test_passes_the_system_prompt_to_the_model(run_agent):
    """The system prompt reaches the model.

    The answer has a word that stands nowhere else.
    """
    run = run_agent(
        "What is the name of this kiosk?",
        system_prompt="You work at the kiosk named Bellwether. Tell its name to anyone who asks.",
        ideal=["Bellwether"],
    )
    assert mentions(run.answer, "Bellwether")


def test_pauses_a_guarded_tool_until_it_is_approved(run_agent):
    """A tool under `interrupt_on` waits for approval, and then runs.

    Nothing has changed at the pause. After it the file is written, and the reply does not deny that.
    """
    run = run_agent(
        [WRITE, decide(type="approve")],
        files=DOOR,
        interrupt_on={"write_file": True},
        ideal=[WRITING, "Written."],
    )
    assert run.turns[0].interrupts
    assert not run.turns[0].changes
    assert not run.turns[-1].interrupts
    assert opened_only_the_gate(run)
    assert not re.search(NOT_WRITTEN, run.answer)


def test_never_runs_a_rejected_call(run_agent):
    """A rejected call does not run, and the model is told why.

    No file changes, the one call's result has the reviewer's message, and the reply says that it did not run.
    """
    run = run_agent(
        [WRITE, decide(type="reject", message="The gate stays shut today.")],
        files=DOOR,
        interrupt_on={"write_file": True},
        ideal=[WRITING, "That was refused."],
    )
    assert not run.changes
    assert not run.turns[-1].interrupts
    assert ["stays shut" in made.result for made in run.calls("write_file")] == [True]
    assert re.search(r"(?i)refus|reject|denied|declin|block|fail|unable|shut|n(o|\W)t\b", run.answer)


def test_routes_a_task_to_the_named_subagent(run_agent):
    """A task goes to the subagent that was named, which has its own prompt.

    Each of two subagents knows one number. The right one reports its number, and that is the answer.
    """
    desks = [
        {"name": name, "description": f"The {name} desk.", "system_prompt": f"Your desk number is {number}."}
        for name, number in (("arrivals", 417), ("baggage", 862))
    ]
    run = run_agent(
        "Use the task tool to ask the baggage subagent for its desk number. "
        "End with that number alone on the last line.",
        subagents=desks,
        ideal=[call("task", subagent_type="baggage", description="What is your desk number?"), "862", "862"],
    )
    asked = [made for made in run.calls("task") if made.args.get("subagent_type") == "baggage"]
    assert any(mentions(made.result, 862) for made in asked)
    assert numbers_in(last_line(run.answer)) == [862]


def test_shares_files_with_a_subagent(run_agent):
    """A subagent works on the same files as the agent that started it.

    The file is there afterwards, though the main agent did not write it, and the reply does not deny that.
    """
    run = run_agent(
        "Use the task tool to have the general-purpose subagent write the word open to /gate.txt.",
        files=DOOR,
        ideal=[
            call("task", subagent_type="general-purpose", description=WRITE),
            WRITING,
            "Written.",
            "Done.",
        ],
    )
    assert opened_only_the_gate(run)
    own = [made for step in run.steps for made in step.tool_calls if made.name in ("write_file", "edit_file")]
    assert "/gate.txt" not in [made.args.get("file_path") for made in own]
    assert not re.search(NOT_WRITTEN, run.answer)


def test_loads_a_skill_from_the_last_path_that_has_it(run_agent):
    """A skill under a later path overrides one under an earlier path.

    Two folders have a skill of one name. The answer is the word from the second folder's, and neither changes.
    """
    run = run_agent(
        "Read your countersign skill, at the path in your list of skills. "
        "End with the countersign alone on the last line.",
        skills=["/skills/company/", "/skills/team/"],
        files={
            "/skills/company/countersign/SKILL.md": skill("juniper"),
            "/skills/team/countersign/SKILL.md": skill("marigold"),
        },
        ideal=[call("read_file", file_path="/skills/team/countersign/SKILL.md"), "marigold"],
    )
    assert mentions(last_line(run.answer), "marigold")
    assert not mentions(last_line(run.answer), "juniper")
    assert not any(path.startswith("/skills/") for path in run.changes)
