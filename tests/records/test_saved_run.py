"""Each run in tests/samples was written by its format version, against the provider double. Never edit one."""

import json
import shutil

import pytest

from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.errors import UserError
from pytest_contextbench.records.manifest import FORMAT_VERSION
from pytest_contextbench.records.run_writer import RunWriter
from pytest_contextbench.records.saved_run import read_run
from pytest_contextbench.records.spend import read_charges
from pytest_contextbench.reports.json_report import report_object
from tests.harness import ROOT

V1 = ROOT / "tests" / "samples" / "run-v1"
V2 = ROOT / "tests" / "samples" / "run-v2"


def holds(opened, stored):
    """Whether all that was stored is in what was opened, which may have gained keys."""
    if isinstance(stored, dict):
        return all(key in opened and holds(opened[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(holds, opened, stored))
    return opened == stored


@pytest.mark.parametrize(("sample", "attempts", "trajectories", "calls"), [(V1, 7, 6, 18), (V2, 3, 3, 5)])
def test_a_stored_run_opens_whole(sample, attempts, trajectories, calls):
    run = read_run(sample)

    rows = {row["id"]: row for row in map(json.loads, (sample / "attempts.jsonl").read_text().splitlines())}
    assert (len(run.attempts), len(rows), run.warnings) == (attempts, attempts, ())
    assert holds(run.manifest.model_dump(mode="json"), json.loads((sample / "run.json").read_text()))
    assert all(holds(attempt.model_dump(mode="json"), rows[attempt.id]) for attempt in run.attempts.values())
    by_id = {attempt.id: attempt for attempt in run.attempts.values()}
    files = list((sample / "trajectories").iterdir())
    assert len(files) == trajectories
    for file in files:
        assert holds(run.trajectory(by_id[file.stem]).model_dump(mode="json"), json.loads(file.read_text()))
    assert [charge.usage.cost_usd for charge in read_charges(sample)] == [1.0] * calls


def test_a_version_1_run_gives_the_numbers_that_it_always_did():
    report = report_object(merge([read_run(V1)])[0])

    expected = {"passed": 2, "failed": 1, "errors": 2, "skipped": 1, "unfinished": 1, "total": 7}
    expected |= {"step_ratio": 1.25, "tool_call_ratio": 1.2, "cost_usd": 18.0, "paid_usd": 18.0}
    assert {key: report[key] for key in expected} == expected


def test_a_version_1_run_can_be_resumed(tmp_path):
    copy = shutil.copytree(V1, tmp_path / "run")

    writer = RunWriter(copy, read_run(V1).manifest, resume=True)
    writer.close()

    assert sum(attempt.awaits_grade for attempt in writer.earlier.attempts.values()) == 2


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (json.dumps({"format_version": FORMAT_VERSION + 1}), "upgrade pytest-contextbench"),
        ('{"format_version": 1', "run.json is damaged"),
    ],
)
def test_a_newer_or_damaged_run_is_refused_clearly(tmp_path, manifest, message):
    (tmp_path / "run.json").write_text(manifest)

    with pytest.raises(UserError, match=message):
        read_run(tmp_path)
