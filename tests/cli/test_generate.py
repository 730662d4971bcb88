"""`contextbench generate`, and the suites that it makes, as a user runs them."""

import json
import os
import resource
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.loading import find_suite
from pytest_contextbench.tasks.corpus.generation.recipe import Recipe
from pytest_contextbench.tasks.corpus.generation.suite import generate
from pytest_contextbench.tasks.corpus.generation.writing import write_suite
from tests.doubles.provider import answering
from tests.harness import EVALS

SMALL = ("--seed=5", "--people=80", "--questions=8")


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_a_deep_suite_is_confirmed_and_solved_with_no_set_up(project):
    made = project.cli("generate", "new/my suite", *SMALL, "--hops=8")
    assert made.ret == 0
    assert "pytest 'new/my suite' --model reference" in made.stdout.str()

    findings = json.loads(project.cli("audit", "new/my suite", "--json").stdout.str())
    assert [finding["status"] for finding in findings] == ["confirmed"] * 8
    assert findings[0]["id"] == "cb-seed5-p80-q8-h8-0"
    project.evaluate("new/my suite", model="reference").assert_outcomes(passed=8)


def test_reference_passes_the_builtin_suite_at_the_ideal_and_idle_passes_none(project):
    project.write("builtin.eval.toml", (EVALS / "retrieval" / "builtin.eval.toml").read_bytes())
    project.evaluate("--model=idle", "--tb=no", model="reference").assert_outcomes(passed=40, failed=40)
    passed = [attempt for attempt in project.attempts() if attempt.status == "passed"]
    assert {attempt.model for attempt in passed} == {"reference"}
    assert all((a.steps, a.tool_calls) == (a.ideal_steps, a.ideal_tool_calls) for a in passed)


def test_a_model_judge_is_shown_the_key_and_the_answer(project, provider):
    write_suite(project.path / "suite", generate(Recipe(seed=5, people=20, questions=2)))
    known = find_suite("suite", project.path).cases[0]
    provider.agent = answering(
        lambda request: known.ground_truth if known.input in request.prompt else "Nobody"
    )
    project.evaluate("suite").assert_outcomes(passed=1, failed=1)


def test_the_bytes_do_not_depend_on_the_process_or_the_folder(tmp_path):
    expected = generate(Recipe(seed=3, people=100, questions=120, hops=4))
    for hash_seed, zone in (("1", "UTC-14"), ("2", "UTC+12")):
        command = [sys.executable, "-c", "from pytest_contextbench.cli import main; main()", "generate"]
        command += [tmp_path / hash_seed, "--seed=3", "--people=100", "--questions=120", "--hops=4"]
        environment = os.environ | {"PYTHONHASHSEED": hash_seed, "TZ": zone, "LC_ALL": "C"}
        subprocess.run(command, env=environment, check=True, capture_output=True, timeout=240)
        assert contents(tmp_path / hash_seed) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mine"], "mine: is not empty (it holds rubric.txt)"),
        (["mine/rubric.txt"], "rubric.txt: is not a folder"),
        (["mine/rubric.txt/below"], "rubric.txt: is not a folder"),
        (["new", "--people=20", "--questions=5000"], "20 people are too few"),
    ],
)
def test_a_refusal_names_its_cause_and_touches_nothing(project, arguments, cause):
    project.write("mine/rubric.txt", "my own")
    before = sorted(project.path.rglob("*"))
    refused = project.cli("generate", *arguments)
    assert refused.ret == 2
    assert cause in refused.stderr.str()
    assert sorted(project.path.rglob("*")) == before
    assert (project.path / "mine/rubric.txt").read_text() == "my own"


def test_a_write_that_fails_leaves_nothing(project):
    limit_files = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (12_000, 12_000))
    failed = project.start("contextbench", "generate", "new/suite", *SMALL, prepare=limit_files).wait()
    assert "File too large; nothing was written" in failed.stderr.str()
    assert not (project.path / "new").exists()


def test_an_interruption_takes_back_what_was_moved_into_place(tmp_path, monkeypatch):
    rename = Path.rename

    def interrupted(path, target):
        if target == tmp_path / "last":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_suite(tmp_path, {"files/a.txt": b"a", "first": b"b", "last": b"c"})
    assert not list(tmp_path.iterdir())


def test_hidden_files_may_stay_but_one_saved_meanwhile_is_not_overwritten(tmp_path):
    (tmp_path / ".gitkeep").write_bytes(b"")
    write_suite(tmp_path, {"rubric.txt": b"first"})
    with pytest.raises(UserError, match="is not empty"):
        write_suite(tmp_path, {"files/a.txt": b"a", "rubric.txt": b"second"})
    assert contents(tmp_path) == {".gitkeep": b"", "rubric.txt": b"first"}
