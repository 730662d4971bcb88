import json
import re
from collections import Counter

import pytest

from tests.doubles.provider import answering
from tests.harness import EVALS, number_in


@pytest.mark.parametrize("workers", ["0", "2"])
def test_each_case_runs_once_with_the_same_numbers_in_any_number_of_processes(project, provider, workers):
    project.suite(12)
    provider.agent = answering(lambda r: "nobody" if number_in(r) % 4 == 0 else f"owner-{number_in(r)}")

    result = project.evaluate("-n", workers, "--evals-report-file=report.json")

    result.assert_outcomes(passed=9, failed=3)
    result.stdout.fnmatch_lines(["contextbench: 12 attempts planned*saving to run"])
    assert set(Counter(provider.started).values()) == {1}
    assert (len(provider.started), len(provider.judge_requests)) == (12, 12)
    report = json.loads((project.path / "report.json").read_text())
    assert (report["passed"], report["failed"], report["errors"], report["total"]) == (9, 3, 0, 12)
    assert (report["correctness"], report["step_ratio"], report["tool_call_ratio"]) == (0.75, 1.0, 1.0)


def test_the_real_questions_run_through_real_agents(project, provider, real_data, monkeypatch):
    monkeypatch.setenv("CONTEXTBENCH_DATA", str(real_data))
    project.write("cloud.eval.toml", (EVALS / "retrieval" / "cloud.eval.toml").read_text())
    records = map(json.loads, (real_data / "filesystem_cloud.jsonl").read_text().splitlines())
    keys = {each["input"]: each["ground_truth"] for each in records}
    provider.agent = answering(lambda request: keys[request.prompt.rpartition("\n\n")[0]])

    result = project.evaluate("--eval-category", "retrieval", "-k", "multi_hop_chain")

    result.assert_outcomes(passed=25, deselected=75)
    assert len(provider.started) == 25
    assert all(
        re.search(r"/app/files/addresses.txt: \d+", r.results[0]) for r in provider.agent_requests if r.step
    )
