"""A changed prompt, from pytest to its verdict and on to the page."""

import json
import shutil

import pytest

from tests.browser import chromium
from tests.doubles.provider import tool, write_answer
from tests.harness import MODEL, number_in


def agent(request):
    """Searches and answers rightly, unless its prompt tells it not to search."""
    search = tool("grep", pattern=f"locker {number_in(request)}:", path="/app/files", output_mode="content")
    steps = [search, write_answer(f"owner-{number_in(request)}")]
    if "Never search" in request.system:
        steps = [write_answer("nobody")]
    return steps[request.step] if request.step < len(steps) else "Done."


def test_a_changed_prompt_is_called_worse_and_shown_beside_the_old_one(project, provider):
    provider.agent = agent
    project.suite(14)
    project.write("variants.toml", f'[ours]\nmodel = "{MODEL}"\nsystem_prompt_file = "prompt.md"\n')
    flags = ("--eval-variants=variants.toml", "--eval-judge=rules", "--eval-concurrency=2")
    project.write("prompt.md", "Search first.\n")
    assert project.evaluate(*flags, model="ours", run="old").ret == 0

    project.write("prompt.md", "Never search.\n")
    gate = ("--eval-baseline=old", "--eval-reuse=old", "--eval-stop-early", "--evals-report-file=new.json")
    done = project.evaluate(*flags, *gate, model="ours", run="new")

    assert done.ret == 1
    done.stdout.fnmatch_lines(["ours: worse against old: 0.0% correct against 100.0% on 6 paired cases*"])
    assert json.loads((project.path / "new.json").read_text())["verdict"] == "worse"
    assert len(project.attempts("new")) < 14
    assert project.cli("report", "old", "new", "--output", "report.html").ret == 0

    pytest.importorskip("playwright")
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    new = project.attempts("new")[0]
    old = project.saved("old").attempts[new.key]
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{(project.path / 'report.html').as_uri()}#attempt={new.id}&beside={old.id}")
        assert "The trajectories diverge at step 1." in page.inner_text("dialog .parting")
        for status in ("passed", "failed"):
            assert page.locator(f"dialog[open] .sides .side .tag.{status}").count() == 1
