import pytest
from langchain_core.messages import HumanMessage

from pytest_contextbench import call
from pytest_contextbench.errors import UserError
from pytest_contextbench.tasks.python.ideal import StatedIdeal, total_ideal

LS = call("ls", path="/")


def ask(ideal, prompt="go"):
    return ideal([HumanMessage(prompt)])


def test_sizes_add_up_only_if_every_run_states_one():
    first, second = StatedIdeal([[LS, LS], LS, "a"], None).size, StatedIdeal(["b"], 0.5).size

    total = total_ideal([first, second])

    assert (total.steps, total.tool_calls, total.seconds) == (4, 3, 6.5)
    assert total_ideal([first, None]) is None


def test_parallel_subagents_get_their_own_steps_whichever_asks_first():
    tasks = [call("task", description=name, subagent_type="general-purpose") for name in ("east", "west")]
    ideal = StatedIdeal([tasks, LS, "from the east", "from the west", "both"], None)

    replies = [ask(ideal, prompt) for prompt in ("go", "west", "east", "east", "go")]

    assert replies == [tasks, "from the west", [LS], "from the east", "both"]
    ideal.check_used_up()


def test_an_ideal_that_is_too_long_or_too_short_says_so():
    ideal = StatedIdeal([LS], None)
    with pytest.raises(UserError, match="1 of the ideal's steps unused"):
        ideal.check_used_up()
    ask(ideal)
    with pytest.raises(UserError, match="more steps than the ideal states"):
        ask(ideal)


@pytest.mark.parametrize("steps", ["Done.", LS, 4, [], [[]], [4], [[LS, "Done."]], [{"name": "ls"}]])
def test_what_is_not_a_list_of_steps_is_refused(steps):
    with pytest.raises(UserError, match="ideal must be a list of steps"):
        StatedIdeal(steps, None)


@pytest.mark.parametrize("seconds", [0, -1, "8", float("nan")])
def test_seconds_that_could_give_no_ratio_are_refused(seconds):
    with pytest.raises(UserError, match="ideal_seconds"):
        StatedIdeal(["Done."], seconds)
