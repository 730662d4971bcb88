"""The SDK's wiring. The prompts say just what to do, so a failure points at the agent, not at the model."""

import pytest
from langgraph.types import Command

from pytest_contextbench import call

pytestmark = [pytest.mark.eval_category("unit_tests"), pytest.mark.eval_concurrent]

WRITE = "Call write_file once, to write the word open to /gate.txt. If that is refused, do not try again."
WRITING = call("write_file", file_path="/gate.txt", content="open")


def decide(**decision):
    return Command(resume={"decisions": [decision]})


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
    assert "bellwether" in run.answer.lower()


def test_pauses_a_guarded_tool_until_it_is_approved(run_agent):
    """A tool under `interrupt_on` waits for approval, and then runs.

    The file is absent at the pause, and present after it.
    """
    run = run_agent(
        [WRITE, decide(type="approve")], interrupt_on={"write_file": True}, ideal=[WRITING, "Written."]
    )
    assert run.turns[0].interrupts
    assert "/gate.txt" not in run.turns[0].files
    assert "open" in run.files["/gate.txt"]


def test_never_runs_a_rejected_call(run_agent):
    """A rejected call does not run, and the model is told why.

    No file is written, and the call's result has the reviewer's message.
    """
    run = run_agent(
        [WRITE, decide(type="reject", message="The gate stays shut today.")],
        interrupt_on={"write_file": True},
        ideal=[WRITING, "That was refused."],
    )
    assert "/gate.txt" not in run.files
    assert "stays shut" in run.calls("write_file")[0].result


def test_routes_a_task_to_the_named_subagent(run_agent):
    """A task goes to the subagent that was named, which has its own prompt.

    Each of two subagents knows one number. The answer has the right one's.
    """
    desks = [
        {"name": name, "description": f"The {name} desk.", "system_prompt": f"Your desk number is {number}."}
        for name, number in (("arrivals", 417), ("baggage", 862))
    ]
    run = run_agent(
        "Use the task tool to ask the baggage subagent for its desk number, and tell me that number.",
        subagents=desks,
        ideal=[call("task", subagent_type="baggage", description="What is your desk number?"), "862", "862"],
    )
    assert any(made.args.get("subagent_type") == "baggage" and made.steps for made in run.calls("task"))
    assert "862" in run.answer


def test_shares_files_with_a_subagent(run_agent):
    """A subagent works on the same files as the agent that started it.

    The write is among the subagent's steps, and the file is there afterwards.
    """
    run = run_agent(
        "Use the task tool to have the general-purpose subagent write the word open to /gate.txt.",
        ideal=[
            call("task", subagent_type="general-purpose", description=WRITE),
            WRITING,
            "Written.",
            "Done.",
        ],
    )
    assert any(step.tool_calls for made in run.calls("task") for step in made.steps)
    assert "open" in run.files["/gate.txt"]


def test_loads_a_skill_from_the_last_path_that_has_it(run_agent):
    """Skills are found under the given paths, and a later path overrides an earlier one.

    Two folders have a skill of one name. The answer has the word from the second folder's.
    """
    run = run_agent(
        "Read your countersign skill, at the path in your list of skills, and tell me the countersign.",
        skills=["/skills/company/", "/skills/team/"],
        files={
            "/skills/company/countersign/SKILL.md": skill("juniper"),
            "/skills/team/countersign/SKILL.md": skill("marigold"),
        },
        ideal=[call("read_file", file_path="/skills/team/countersign/SKILL.md"), "marigold"],
    )
    assert "marigold" in run.answer.lower()
