"""tests/samples/run-v1-parameters was written by format version 1, from EVALS with `-x`. Never edit it."""

import json
import shutil
from importlib.metadata import version

from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.records.saved_run import read_run
from tests.harness import ROOT

SAMPLE = ROOT / "tests" / "samples" / "run-v1-parameters"
EVALS = """\
import pytest


@pytest.mark.parametrize("n", [-1, 1, 0, -2])
def test_not_zero(run_agent, n):
    run_agent(f"Is {n} zero?")
    assert n
"""


def test_a_parameter_gets_back_the_dash_that_format_1_took_off():
    run = read_run(SAMPLE)

    assert [(a.case_id, a.model_spec, a.answer, a.question) for a in run.attempts.values()] == [
        ("test_not_zero[-1]", "idle", "Done.", "Is -1 zero?"),
        ("test_not_zero[0]", "idle", "Done.", "Is 0 zero?"),
    ]
    assert merge([run])[0].unfinished == 1


def test_a_format_1_run_resumes_with_what_it_lacks_and_compares_with_a_new_one(project):
    manifest = shutil.copytree(SAMPLE, project.path / "run") / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"sdk_version": version("deepagents")}))
    project.write("test_numbers.py", EVALS.replace("@pytest", "@pytest.mark.eval_concurrent\n@pytest"))

    project.evaluate("--eval-resume", "-k", "0", model="idle")
    project.evaluate("--eval-resume", model="idle").assert_outcomes(passed=3, failed=1)

    resumed = project.saved()
    assert {a.id for a in read_run(SAMPLE).attempts.values()} < {a.id for a in resumed.attempts.values()}
    assert sorted(a.question for a in resumed.attempts.values()) == [f"Is {n} zero?" for n in (-1, -2, 0, 1)]
    assert (resumed.manifest.format_version, merge([resumed])[0].complete) == (2, True)
    project.evaluate(model="idle", run="new")
    assert project.cli("compare", SAMPLE, "new").ret == 0


def test_a_shard_holds_the_evals_that_it_did_in_format_1(project):
    project.write("test_numbers.py", EVALS)

    project.evaluate("--eval-shard=1/2", model="idle")

    # Format 1 sorted the ids 0, 1 and 2, and took every other one.
    assert [attempt.case_id for attempt in project.attempts()] == ["test_not_zero[-2]", "test_not_zero[0]"]
