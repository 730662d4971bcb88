"""What an eval is told of each turn, and the seed of its world."""

from deepagents import create_deep_agent
from langgraph.checkpoint.memory import InMemorySaver

from pytest_contextbench import call
from pytest_contextbench.runner.evaluate import evaluate
from pytest_contextbench.runner.settings import Settings
from pytest_contextbench.tasks.python.files import changes
from tests.core import attempt_at, python_task, variant


def write(path, content):
    return call("write_file", file_path=path, content=content)


def test_changes_are_given_for_each_turn_and_for_the_run(tmp_path):
    runs = []

    def tidy(run_agent):
        first = [write("/draft", "x"), write("/a", "2"), write("/same", "1")]
        second = [call("delete", file_path="/draft"), call("delete", file_path="/b"), write("/empty", "")]
        files = dict.fromkeys(["a", "/b", "/same"], "1")
        runs.append(run_agent(["1", "2", "3"], files=files, ideal=[first, "OK", second, "OK", "OK"]))

    attempt, trajectory = attempt_at(tidy, tmp_path, variant("reference"))

    (run,) = runs
    assert attempt.status == "passed"
    assert [turn.changes for turn in run.turns] == [
        {"/a": "modified", "/draft": "created"},
        {"/b": "deleted", "/draft": "deleted", "/empty": "created"},
        {},
    ]
    assert run.changes == {"/a": "modified", "/b": "deleted", "/empty": "created"}
    assert [len(turn.calls("write_file")) for turn in run.turns] == [3, 1, 0]
    assert [turn.changes for turn in trajectory.turns] == [turn.changes for turn in run.turns]


def test_a_run_that_carries_on_a_thread_starts_from_its_files(tmp_path):
    def comes_back(run_agent, model):
        agent = create_deep_agent(model, checkpointer=InMemorySaver())
        same = {"agent": agent, "config": {"configurable": {"thread_id": 7, "checkpoint_ns": "shop"}}}
        assert not run_agent("1", files={"/a": "1", "/b": "1"}, ideal=["OK"], **same).changes
        run = run_agent("2", files={"/c": "1"}, ideal=[call("delete", file_path="/b"), "OK"], **same)
        assert run.changes == {"/b": "deleted"}

    attempt, _ = attempt_at(comes_back, tmp_path, variant("reference"))
    assert (attempt.status, attempt.message) == ("passed", "")


def test_what_the_harness_offloads_is_no_change():
    after = dict.fromkeys(["/conversation_history/1.md", "/large_tool_results/2", "/history.md"], "x")
    assert changes({}, after, given={}) == {"/history.md": "created"}


def test_an_evals_own_file_counts_whatever_its_folder_is_called(tmp_path):
    def loses_a_chat(run_agent):
        path = "/crm/conversation_history/ana.md"
        run = run_agent("Go.", files={path: "Hi"}, ideal=[call("delete", file_path=path), "OK"])
        assert run.changes == run.turns[0].changes == {path: "deleted"}

    assert attempt_at(loses_a_chat, tmp_path, variant("reference"))[0].status == "passed"


def test_every_model_meets_the_same_seeds_and_each_trial_another(tmp_path):
    def seeded(run_agent, trial_seed):
        run_agent(str(trial_seed), ideal=["OK"])

    models = [variant("reference"), variant("idle")]
    run = evaluate([python_task(seeded)], models, tmp_path / "run", Settings(trials=3))

    seeds = {(each.trial, each.question) for each in run.attempts.values()}
    assert len(run.attempts) == 6
    assert len(seeds) == len({seed for _, seed in seeds}) == 3
