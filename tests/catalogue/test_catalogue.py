"""The shipped evals as a set: what the catalogue says of them, and that each can be passed and failed."""

import json
import runpy
from collections import Counter

from pytest_contextbench.results.attempt import CATEGORIES
from tests.doubles.provider import play, tool, verdict
from tests.harness import KEY, ROOT

SCRIPT = runpy.run_path(str(ROOT / "docs" / "make_catalogue.py"))
LISTED = list(SCRIPT["evals"]())


def test_the_page_is_current():
    assert SCRIPT["PAGE"].read_text(encoding="utf-8") == SCRIPT["page"](), "run python docs/make_catalogue.py"


def test_every_category_is_covered_from_its_own_folder():
    counts = Counter(each.category for each in LISTED)
    assert len({each.name for each in LISTED}) == len(LISTED) >= 50
    assert min(counts[category] for category in CATEGORIES) >= 6
    assert all(each.path.parent.name == each.category for each in LISTED)
    assert 0.25 < sum(each.tier == "hillclimb" for each in LISTED) / len(LISTED) < 0.4


def test_reference_passes_every_eval_and_idle_passes_none(shipped, provider):
    # A judge that passes anything, so that it is not what fails idle.
    provider.judge = lambda request: verdict(1.0)

    shipped.evaluate("tests/evals", "--model=idle", "--eval-judge=gpt-5.6-luna", "--tb=no", model="reference")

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
