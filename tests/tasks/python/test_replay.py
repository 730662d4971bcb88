import pytest
from langgraph.types import Command

from pytest_contextbench.records.trajectory import Step, ToolCall, Trajectory, Turn
from pytest_contextbench.tasks.python.conversation import Conversation
from pytest_contextbench.tasks.python.replay import Replay


def replay_of(*turns):
    return Replay(None, Trajectory(turns=list(turns), replayable=True))


@pytest.mark.parametrize(
    ("deleted", "reused"), [("/old", True), ("/old/", True), ("old/a.txt", True), ("/ol", False)]
)
def test_a_file_that_the_agent_removed_is_no_change_to_the_eval(deleted, reused):
    step = Step(tool_calls=[ToolCall(name="delete", args={"file_path": deleted})])
    turn = Turn(prompt="Tidy up.", steps=[step])

    taken = replay_of(turn).take(Conversation("Tidy up.", {"/old/a.txt": "a"}), None)

    assert taken == ([turn] if reused else None)


def test_a_conversation_that_ended_for_want_of_a_pause_is_reused():
    unpaused, paused = Turn(prompt="Open it."), Turn(prompt="Open it.", interrupts=["approve?"])
    resumed = Turn(prompt="Command(resume='yes')")
    replay = replay_of(unpaused, paused, resumed)
    conversation = Conversation(["Open it.", Command(resume="yes")], {})

    assert replay.take(conversation, None) == [unpaused]
    assert replay.take(conversation, None) == [paused, resumed]
