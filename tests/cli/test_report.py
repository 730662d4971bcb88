import json
import os
import re

import pytest

from pytest_contextbench.cli import main
from pytest_contextbench.records.attempt import Attempt
from tests.harness import ROOT
from tests.saved_runs import MODEL, attempts, save_run

FORMATS = ("text", "json", "jsonl", "csv", "markdown", "html")


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*args):
        monkeypatch.setattr("sys.argv", ["contextbench", "report", *args])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    return run


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_shows_the_warnings(report, tmp_path, form):
    save_run(tmp_path / "runs/a", attempts("PFEU"), shard=(1, 3))
    save_run(tmp_path / "runs/b", attempts("P"), shard=(1, 3))
    save_run(tmp_path / "runs/c", attempts("P", first=9), shard=(2, 3), max_steps=5)
    code, out, err = report("runs", "--format", form)
    assert code == 0
    for warning in (
        "shard 3/3 is missing",
        "shard 1/3 appears more than once",
        "used different settings",
        "1 of 4 planned attempts are unfinished",
        "1 of 4 attempts ended in an error",
    ):
        assert warning in " ".join(out.split())
        assert (warning in err) == (form not in ("text", "markdown"))


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("verdicts", ["UU", "EE", "SS"])
def test_a_run_with_no_score_shows_none(report, tmp_path, form, verdicts):
    save_run(tmp_path / "run", attempts(verdicts) + attempts(verdicts, model="other"))
    code, out, _ = report("run", "--format", form)
    assert code == 0
    assert not re.search(r"(<b>|\| |: )0(\.0)?%", out)


def test_output_makes_its_folder_and_gives_the_format(report, tmp_path):
    save_run(tmp_path / "run", attempts("PF"))
    said = "Wrote the html report to new/folder/report.HTML\n"
    assert report("run", "--output", "new/folder/report.HTML") == (0, said, "")
    assert [path.read_text()[:15] for path in (tmp_path / "new/folder").iterdir()] == ["<!doctype html>"]
    report("run", "--output", "rows.html", "--format", "jsonl")
    rows = map(json.loads, (tmp_path / "rows.html").read_text().splitlines())
    assert [(row["status"], row["warnings"]) for row in rows] == [("passed", []), ("failed", [])]


def test_every_key_of_a_jsonl_row_is_documented(report, tmp_path):
    save_run(tmp_path / "run", attempts("P"))
    section = (ROOT / "docs" / "reports.md").read_text(encoding="utf-8").partition("### A row of")[2]
    added = json.loads(report("run", "--format=jsonl")[1]).keys() - Attempt.model_fields.keys()
    assert added - set(re.findall(r"`(\w+)`", section)) == set()


def test_a_failed_write_leaves_the_old_report(report, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    save_run(tmp_path / "run", attempts("P"))
    (tmp_path / "report.md").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    code, _, err = report("run", "--output", "report.md")
    assert (code, err) == (2, "error: cannot write report.md: No space left on device\n")
    assert [path.read_text() for path in tmp_path.iterdir() if path.is_file()] == ["old"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("--output", "run"), "run is a folder"),
        (("--output", "pipe"), "pipe is not a file"),
        (("--output", "run/attempts.jsonl"), "is part of a run"),
        (("--min-correctness", "80"), "from 0 to 1"),
        (("--min-correctness", "nan"), "from 0 to 1"),
        (("missing",), "missing is not a run directory"),
    ],
)
def test_a_mistake_is_named_and_loses_nothing(report, tmp_path, args, message):
    saved = save_run(tmp_path / "run", attempts("P")).path / "attempts.jsonl"
    before = saved.read_bytes()
    os.mkfifo(tmp_path / "pipe")
    code, out, err = report("run", *args)
    assert (code, out, saved.read_bytes()) == (2, "", before)
    assert message in err


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_the_bar_can_be_set(report, tmp_path, form):
    save_run(tmp_path / "run", attempts("PPPF") + attempts("PPFF", model="other"))
    assert re.search(f"Choice.*{MODEL}", report("run", "--format", form, "--min-correctness=0.7")[1])
    assert "o model is correct enough" in report("run", "--format", form, "--min-correctness=0.9")[1]
