import shutil
from datetime import UTC, datetime

import pytest

from pytest_contextbench.analysis.calibration_trials import gather
from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.analysis.prompts import without_dates
from pytest_contextbench.records.saved_run import SavedRun
from pytest_contextbench.records.trajectory import ToolDefinition
from tests.saved_runs import MODEL, attempts, save_prompted

LS, GREP = ToolDefinition(name="ls"), ToolDefinition(name="grep")
FRIDAY, SATURDAY = "Today is Friday, 2027-12-31.", "Today is Saturday, 2028-01-01."
FIRST, SECOND = attempts("PPF"), attempts("PFF", first=3)


@pytest.fixture(autouse=True)
def _short_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y-%m-%dT%H:%M:%S.%f+00:00",
        "%Y-%m-%d %H:%M:%SZ",
        "%Y%m%d-%H%M%S",
        "%A, %B %d, %Y at %I:%M %p",
        "%a, %d %b %Y %H:%M:%S %z",
        "%dth of %B %Y",
        "%B %Y",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%c",
        "%s",
        "%I%p",
    ],
)
def test_dates_and_times_are_masked(form):
    times = datetime(2027, 12, 31, 23, 59, 58, 7, UTC), datetime(2028, 1, 1, 0, 0, 1, 9, UTC)

    before, after = (without_dates(f"It is {time:{form}}. Be brief.") for time in times)

    assert before == after
    assert before.endswith(". Be brief.")


def test_other_numbers_and_words_are_not_masked():
    text = "Version 2, v1.2.3: you may 3 times sat in the sun, at most 2026 words, 1/2 of 10 decisions."

    assert without_dates(text) == text


def test_each_version_of_a_prompt_is_a_result_of_its_own():
    merged = merge(
        [save_prompted(f"v{n}", attempts("P" * n + "F" * (6 - n)), f"Rule {n}.") for n in range(6)]
    )

    assert [each.label for each in merged] == [f"{MODEL} (v{n})" for n in range(6)]
    assert [sum(a.status == "passed" for a in each.attempts) for each in merged] == [0, 1, 2, 3, 4, 5]
    assert merged[0].warnings[0] == (
        "v1 used different settings and is reported separately (the agent sent different system prompts)"
    )


@pytest.mark.parametrize(
    ("one", "other", "results"),
    [
        ({"prompt": "Be brief."}, {"prompt": "Be kind."}, 2),
        ({"prompt": FRIDAY}, {"prompt": SATURDAY}, 1),
        ({"prompt": FRIDAY}, {"prompt": f"{SATURDAY} Be kind."}, 2),
        ({"tools": [LS]}, {"tools": [LS, GREP]}, 2),
        ({"tools": [GREP, LS]}, {"tools": [LS, GREP]}, 1),
        ({"tools": []}, {"tools": [LS]}, 1),
    ],
)
def test_shards_merge_unless_the_agent_changed(one, other, results):
    merged = merge(
        [save_prompted("a", FIRST, shard=(1, 2), **one), save_prompted("b", SECOND, shard=(2, 2), **other)]
    )

    assert len(merged) == results
    assert (merged[0].warnings == ()) == (results == 1)


def test_a_timestamp_in_each_attempt_and_a_shard_run_again_leave_one_result():
    def stamped(day):
        return lambda attempt: f"It is 2027-03-0{day}T09:00:0{attempt.case_id[-1]}."

    shards = (("a", FIRST, 1), ("b", SECOND, 2), ("again", FIRST, 1))
    runs = [save_prompted(n, work, stamped(day), shard=(i, 2)) for day, (n, work, i) in enumerate(shards, 1)]

    assert [each.warnings for each in merge(runs[:2])] == [()]
    assert [each.warnings[0] for each in merge(runs)] == ["shard 1/2 appears more than once"]


def test_a_whole_run_with_another_date_is_shown_but_calibrates_as_more_trials():
    runs = [save_prompted("a", attempts("PP"), FRIDAY), save_prompted("b", attempts("PF"), SATURDAY)]

    assert [each.label for each in merge(runs)] == [f"{MODEL} (a)", f"{MODEL} (b)"]
    assert [task.outcomes for task in gather(runs).tasks] == [{MODEL: (True, True)}, {MODEL: (True, False)}]


def test_a_change_midway_is_a_warning():
    run = save_prompted("a", FIRST, lambda a: FRIDAY if a.status == "passed" else f"{SATURDAY} Be kind.")

    assert merge([run])[0].warnings == (
        "the agent sent 2 different system prompts in lockers; was it changed midway?",
    )


def test_a_prompt_written_for_each_case_does_not_split_shards():
    runs = [save_prompted(n, work, lambda a: a.question) for n, work in (("a", FIRST), ("b", SECOND))]

    (merged,) = merge(runs)

    assert "6 different system prompts" in merged.warnings[0]


def test_prompts_that_tasks_added_to_are_compared_only_on_the_same_task():
    def run(name, first, prompt):
        return save_prompted(name, attempts("P", first=first, task_set_prompt=True), prompt)

    one = run("a", 0, "Use the clock.")

    assert [each.warnings for each in merge([one, run("b", 1, "Use the map.")])] == [()]
    assert len(merge([one, run("c", 0, "Be brief. Use the clock.")])) == 2


def test_without_trajectories_a_different_digest_is_a_change():
    runs = [save_prompted("a", FIRST, FRIDAY), save_prompted("b", SECOND, SATURDAY)]
    shutil.rmtree("b/trajectories")

    assert len(merge(runs)) == 2


def test_a_trajectory_is_read_once_for_each_digest_and_only_if_they_differ(monkeypatch):
    read, real = [], SavedRun.trajectory
    monkeypatch.setattr(SavedRun, "trajectory", lambda run, a: read.append(run.path.name) or real(run, a))
    first = save_prompted("a", FIRST, FRIDAY, tools=[LS])

    merge([first, save_prompted("b", SECOND, FRIDAY, tools=[LS])])
    assert read == []
    merge([first, save_prompted("c", SECOND, SATURDAY, tools=[LS])])
    assert sorted(read) == ["a", "c"]
