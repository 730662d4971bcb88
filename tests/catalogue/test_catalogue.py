"""The shipped evals as a set: what the catalogue says of them, and that each can be passed and failed."""

import json
import re
import runpy
from collections import Counter

from pytest_contextbench.records.attempt import CATEGORIES
from pytest_contextbench.records.trajectory import all_calls
from tests.doubles.provider import play, tool, verdict
from tests.harness import KEY, ROOT

SCRIPT = runpy.run_path(str(ROOT / "docs" / "make_catalogue.py"))
LISTED = list(SCRIPT["evals"]())
# Their answers are calculated, not looked up.
WORKED_OUT = {
    "test_carries_a_correction_into_what_was_derived",
    "test_does_not_save_what_will_pass",
    "test_picks_up_a_preference_that_is_never_stated",
    "test_prunes_backups_after_a_confident_audit",
    "test_stops_when_a_request_breaks_an_earlier_rule",
    "test_totals_records_that_overlap_and_differ_in_units",
    "test_works_out_which_amendment_applied_on_a_date",
}


def test_the_page_is_current():
    assert SCRIPT["PAGE"].read_text(encoding="utf-8") == SCRIPT["page"](), "run python docs/make_catalogue.py"


def test_every_category_is_covered_from_its_own_folder():
    counts = Counter(each.category for each in LISTED)
    assert len({each.name for each in LISTED}) == len(LISTED) >= 50
    assert min(counts[category] for category in CATEGORIES) >= 6
    assert all(each.path.parent.name == each.category for each in LISTED)
    assert sum(each.tier == "hillclimb" for each in LISTED) >= 12


def test_reference_passes_every_eval_and_idle_passes_none(shipped, provider):
    # A judge that passes anything, so that it is not what fails idle.
    provider.judge = lambda request: verdict(1.0)

    result = shipped.evaluate(
        "tests/evals", "--model=idle", "--eval-judge=gpt-5.6-luna", "--tb=no", model="reference"
    )

    result.stdout.no_fnmatch_line("*the ideal's call*")
    attempts = shipped.attempts()
    reference = [each for each in attempts if each.model == "reference"]
    assert [(each.case_id, each.message) for each in reference if each.status != "passed"] == []
    assert {(a.case_id, a.category, a.tier) for a in reference} == {
        (e.name, e.category, e.tier) for e in LISTED
    }
    assert all(
        (each.steps, each.tool_calls) == (each.ideal_steps, each.ideal_tool_calls) for each in reference
    )
    assert [(a.status, a.reason) for a in attempts if a.model == "idle"] == [("failed", "assertion")] * len(
        LISTED
    )
    assert len(provider.requests) == len(provider.judge_requests) == sum(each.judged for each in LISTED)
    # An ideal's answer is replayed as written, so a figure in it must be one that the agent was shown.
    saved = shipped.saved()
    runs = {each.case_id: saved.trajectory(each) for each in reference}
    assert {name for name, run in runs.items() if not shows_its_figures(run)} == WORKED_OUT


def shows_its_figures(run):
    seen = [run.system_prompt, *(turn.prompt for turn in run.turns)]
    if any(step.is_summary for step in run.steps):
        seen = [run.turns[-1].prompt, *(step.text for step in run.steps if step.is_summary)]
    seen += [made.result for made in all_calls(run.steps)]
    return all(figure in " ".join(seen) for figure in re.findall(r"\d{3,}", run.turns[-1].answer))


def test_two_categories_run_against_baseten(shipped, provider, monkeypatch):
    monkeypatch.setenv("BASETEN_API_KEY", KEY)
    roundabout = play(
        tool("ls", path="/"),
        tool("get_current_user"),
        tool("get_location", user_id="u-582"),
        tool("get_local_time", place_id="p-77"),
        tool("get_weather", place_id="p-77"),
        "It is **9:41 am** and foggy.",
    )
    provider.agent = lambda request: roundabout(request) if "weather" in request.prompt else "I cannot."

    result = shipped.evaluate(
        *["tests/evals", "--eval-category", "file_operations", "--eval-category", "tool_use"],
        *["--evals-report-file=report.json", "--tb=no"],
        model="baseten:nvidia/zai-org/GLM-5",
    )

    chosen = sum(each.category in ("file_operations", "tool_use") for each in LISTED)
    result.assert_outcomes(passed=1, failed=chosen - 1, deselected=len(LISTED) - chosen)
    assert {request.model for request in provider.requests} == {"nvidia/zai-org/GLM-5"}
    report = json.loads((shipped.path / "report.json").read_text())
    assert (set(report["category_scores"]), report["errors"]) == ({"file_operations", "tool_use"}, 0)
    (passed,) = [each for each in shipped.attempts() if each.status == "passed"]
    assert (passed.steps, passed.tool_calls) == (6, 5)
    assert (passed.ideal_steps, passed.ideal_tool_calls, passed.ideal_latency_s) == (4, 4, 8)
