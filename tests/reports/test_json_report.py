import json
import re

import pytest

from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.records.links import ExperimentLink, Links
from pytest_contextbench.reports.json_report import attempt_rows, report_object
from tests.harness import ROOT
from tests.saved_runs import MODEL, attempt, attempts, results_of, save_run, usage


def report_of(results):
    return json.loads(json.dumps(report_object(results), allow_nan=False))


def test_the_keys_of_the_deepagents_report_are_kept(tmp_path):
    link = ExperimentLink(name="nightly", url="http://127.0.0.1/nightly")
    run = save_run(tmp_path / "run", attempts("PPPHESU"), links=Links(experiments={MODEL: link}))

    report = report_of(merge([run])[0])

    expected = {
        "created_at": run.manifest.created_at.isoformat(),
        "sdk_version": "0.7.32",
        "model": MODEL,
        "passed": 3,
        "failed": 1,
        "skipped": 1,
        "total": 7,
        "correctness": 0.75,
        "category_scores": {"retrieval": 0.75},
        "step_ratio": 1.5,
        "tool_call_ratio": 1.25,
        "solve_rate": pytest.approx(3 / 14),
        "median_duration_s": 14,
        "experiment_urls": [link.url],
        "experiment_links": [{"name": "nightly", "url": link.url}],
    }
    assert {key: report[key] for key in expected} == expected
    (failure,), (error,) = report["failures"], report["error_details"]
    assert (failure["test_name"], failure["category"]) == ("eval_lockers.jsonl::cb-lockers-3", "retrieval")
    assert failure["failure_message"].startswith("expected owner-3, got nobody")
    assert (error["case_id"], error["reason"]) == ("cb-lockers-4", "provider")
    assert (report["errors"], report["unfinished"], report["complete"]) == (1, 1, False)
    assert (report["mean_score"], report["latency_ratio"], report["judge"]) == (0.875, 1.75, "gpt-judge")


def test_intervals_trials_breakdowns_and_costs():
    report = report_of(results_of(attempts("PPF", "PFF", key_status="confirmed", subagent_usage=usage(None))))

    low, high = report["correctness_interval"]
    assert 0 < low < report["correctness"] == report["confirmed"]["correctness"] == 0.5 < high < 1
    assert [each["correctness"] for each in report["by_difficulty"].values()] == [1, 0.5, 0]
    assert report["trials"]["pass_at_k"]["2"]["value"] == 2 / 3
    assert report["trials"]["flipping"] == [
        {"suite": "lockers", "case_id": "cb-lockers-1", "passes": 1, "trials": 2}
    ]
    assert {name: part["cost_usd"] for name, part in report["usage"].items()} == {
        "agent": 0.6,
        "subagents": None,
        "judge": 0.006,
    }
    assert (report["cost_usd"], report["tokens"]["cached_tokens"]) == (None, 48000)


def test_a_run_with_no_verdict_has_every_key_and_no_score():
    report = report_of(results_of(attempts("E")))

    assert report.keys() == report_of(results_of(attempts("PF", "FP"))).keys()
    assert (report["correctness"], report["correctness_interval"], report["macro_correctness"]) == (
        None,
        None,
        None,
    )


def test_a_row_has_the_attempt_and_its_metrics():
    (row,) = attempt_rows(results_of([attempt(model="reference")], toolset="shell"))

    expected = {"case_id": "cb-lockers-0", "trial": 1, "status": "passed", "score": 1, "answer": "owner-0"}
    expected |= {"steps": 6, "tool_calls": 5, "ideal_steps": 4, "ideal_tool_calls": 4, "latency_s": 14}
    expected |= {
        "correctness": 1,
        "step_ratio": 1.5,
        "cost_usd": 0.101,
        "self_check": True,
        "toolset": "shell",
    }
    assert {key: row[key] for key in expected} == expected
    assert next(attempt_rows(results_of(attempts("E"))))["correctness"] is None


def test_every_key_of_the_report_is_documented():
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "reports.md").read_text(encoding="utf-8")))

    assert report_of(results_of(attempts("PF"))).keys() - documented == set()
