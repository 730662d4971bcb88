import asyncio
import itertools
import shutil
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from pytest_contextbench.exchange.langsmith import account
from pytest_contextbench.exchange.langsmith.history import read_history
from pytest_contextbench.exchange.langsmith.sending import Sender
from pytest_contextbench.exchange.langsmith.service import Service
from pytest_contextbench.grading.factory import build_judge
from pytest_contextbench.grading.regrading import regrade
from pytest_contextbench.records.attempt import Attempt, Cause
from pytest_contextbench.records.links import LINKS, read_links
from pytest_contextbench.records.manifest import Conditions, Manifest, SuiteInfo
from pytest_contextbench.records.prices import Prices
from pytest_contextbench.records.run_writer import RunWriter
from pytest_contextbench.records.saved_run import read_run
from pytest_contextbench.records.trajectory import Step, ToolCall, Trajectory, Turn, Usage
from pytest_contextbench.suites.case import IDEAL_RULE
from tests.doubles.langsmith import KEY, langsmith_fixture  # noqa: F401
from tests.doubles.server import DROP, Response
from tests.harness import MODEL, NOWHERE, ROOT
from tests.processes import wait_until
from tests.saved_runs import invocation, save_run


def attempt(number=0, **changes):
    case = {"suite": "lockers", "case_id": f"locker-{number}", "question": f"Who rents locker {number}?"}
    work = {"steps": 6, "tool_calls": 5, "latency_s": 14.0, "answer": "Ada", "expected": "Ada"}
    ideal = {"ideal_steps": 4, "ideal_tool_calls": 4, "ideal_latency_s": 8.0}
    made = Attempt(model=MODEL, category="retrieval", status="passed", score=1.0, **case, **work, **ideal)
    return made.but(**changes)


def trajectory(*calls):
    usage = Usage(input_tokens=70, output_tokens=5, cost_usd=0.25)
    steps = [Step(model=MODEL, tool_calls=list(calls), usage=usage), Step(text="Done.", start_s=9, seconds=1)]
    return Trajectory(system_prompt="Be brief.", turns=[Turn(prompt="Who?", steps=steps)])


def save(path, attempts, work=None, *, experiment=None, judge="rules"):
    conditions = {MODEL: Conditions(judge=judge, max_steps=9)}
    suites = {"lockers": SuiteInfo(digest="0")}
    manifest = Manifest(sdk_version="1", models=conditions, suites=suites, planned=[], experiment=experiment)
    with closing(RunWriter(path, manifest, resume=True)) as writer:
        for each in attempts:
            writer.save(each, (work or trajectory()).model_dump_json())
    return path


def start(path, *, recheck=True):
    return Sender(Service(), read_run(path).manifest, read_history(path), recheck=recheck)


def upload(path, *, recheck=True):
    sender = start(path, recheck=recheck)
    assert sender.wait(120)
    return "\n".join(sender.close(path))


def test_a_trace_nests_subagents_and_carries_tokens(langsmith, tmp_path):
    inner = Step(
        start_s=2, tool_calls=[ToolCall(name="ls", result="no such folder", is_error=True, start_s=3)]
    )
    task = ToolCall(name="task", args={"description": "Look."}, result="Ada", start_s=1, steps=[inner])
    upload(save(tmp_path, [attempt()], trajectory(task)))

    (root,) = langsmith.roots
    first, tool, last = langsmith.children(root)
    assert [message["content"] for message in first["inputs"]["messages"]] == ["Be brief.", "Who?"]
    (asked,) = first["outputs"]["choices"][0]["message"]["tool_calls"]
    assert last["inputs"]["messages"][-1] == tool["outputs"]
    assert (tool["outputs"]["tool_call_id"], tool["outputs"]["content"]) == (asked["id"], "Ada")
    usage = first["extra"]["metadata"]["usage_metadata"]
    assert (usage["total_tokens"], usage["total_cost"]) == (75, 0.25)
    nested = [(run["run_type"], run.get("error")) for run in langsmith.children(tool)]
    assert nested == [("llm", None), ("tool", "no such folder")]
    assert root["end_time"] == last["end_time"]


def test_each_status_gets_the_feedback_that_it_has_earned(langsmith, tmp_path):
    cause = Cause(name="other_finalist", summary="It chose the runner-up.", details=["Ada has 3."])
    attempts = [
        attempt(0),
        attempt(1, status="failed", score=0.5, rationale="Declined.", cause=cause),
        attempt(2).errored("provider", "HTTP 503"),
        attempt(3, status="skipped"),
        attempt(4, status="ungraded"),
        attempt(5, latency_s=1e-9, ideal_tool_calls=None),
    ]
    upload(save(tmp_path, attempts))

    passed, failed, errored, instant = sorted(langsmith.roots, key=lambda root: root["name"])
    ratios = {"step_ratio": 1.5, "tool_call_ratio": 1.25, "latency_ratio": 1.75}
    right = {"status": "passed", "correctness": 1, "score": 1, "solve_rate": 0.2857}
    wrong = {"status": "failed", "correctness": 0, "score": 0.5, "solve_rate": 0, "cause": "other_finalist"}
    assert (langsmith.verdict(passed), langsmith.verdict(failed)) == (right | ratios, wrong | ratios)
    assert langsmith.feedback_on(failed)["cause"]["comment"] == "It chose the runner-up.\nAda has 3."
    assert (langsmith.verdict(errored), errored["error"]) == ({"status": "error"}, "provider: HTTP 503")
    assert langsmith.verdict(instant)["solve_rate"] == 99999.9999
    assert "tool_call_ratio" not in langsmith.verdict(instant)


@pytest.mark.parametrize("days", [0, 30])
def test_twice_is_the_same_as_once_for_a_run_of_any_age(langsmith, tmp_path, monkeypatch, days):
    then = datetime.now(UTC) - timedelta(days=days)
    upload(save(tmp_path, [attempt(n, started_at=then) for n in range(2)]))
    held, links = langsmith.everything(), read_links(tmp_path)
    (tmp_path / LINKS).write_text("{")
    monkeypatch.setenv("LANGSMITH_TEST_SUITE", "another shell")
    langsmith.requests.clear()

    upload(tmp_path)

    assert {method for method, _ in langsmith.requests} == {"GET"}
    assert (langsmith.everything(), read_links(tmp_path)) == (held, links)
    assert [root["extra"]["metadata"]["started_at"] for root in langsmith.roots] == [then.isoformat()] * 2


def test_an_upload_that_broke_off_days_ago_is_completed(langsmith, tmp_path):
    then = datetime.now(UTC) - timedelta(days=3, hours=5)
    upload(save(tmp_path, [attempt(0, started_at=then)]))
    for experiment in langsmith.experiments.values():
        experiment["start_time"] = then.isoformat()
    langsmith.feedback.popitem()

    upload(save(tmp_path, [attempt(1, started_at=then)]))

    assert [len(langsmith.verdict(root)) for root in langsmith.roots] == [7, 7]


def test_a_regraded_run_is_an_experiment_of_its_own(langsmith, tmp_path):
    wrongly_passed = attempt(answer="Grace", judge="lenient")
    before = save(tmp_path / "before", [wrongly_passed], experiment="nightly", judge="lenient")
    rules = build_judge("rules", Prices(()))
    asyncio.run(regrade(read_run(before), rules, tmp_path / "after", resume=False, explain=lambda _: None))

    upload(before)
    upload(tmp_path / "after")

    names = [langsmith.experiments[root["session_id"]]["name"] for root in langsmith.roots]
    assert names == [f"nightly {MODEL}", f"nightly-rules {MODEL}"]
    assert [langsmith.verdict(root)["correctness"] for root in langsmith.roots] == [1, 0]
    assert len(langsmith.examples) == 1


def test_a_resumed_run_trusts_its_links_unless_the_experiment_is_gone(langsmith, tmp_path):
    upload(save(tmp_path, [attempt()]))
    langsmith.requests.clear()
    upload(tmp_path, recheck=False)
    assert langsmith.requests == [("GET", "/sessions")]

    langsmith.experiments.clear()
    upload(tmp_path, recheck=False)
    assert sum(root["session_id"] in langsmith.experiments for root in langsmith.roots) == 1


def test_an_example_changes_with_its_key_and_with_nothing_else(langsmith, tmp_path):
    upload(save(tmp_path / "a", [attempt(), attempt(trial=2)]))
    upload(save(tmp_path / "b", [attempt()], judge="another"))
    assert (len(langsmith.examples), len(langsmith.experiments), len(langsmith.roots)) == (1, 2, 3)

    upload(save(tmp_path / "c", [attempt(expected="Grace")]))
    assert langsmith.examples[langsmith.roots[-1]["reference_example_id"]]["outputs"] == {"answer": "Grace"}


def test_a_deleted_example_is_made_again_and_later_runs_share_it(langsmith, tmp_path):
    for name in "abc":
        langsmith.delete_examples()
        assert "did not confirm" not in upload(save(tmp_path / name, [attempt()]))
    upload(save(tmp_path / "d", [attempt()]))

    used = [root["reference_example_id"] for root in langsmith.roots]
    assert (len(set(used)), used[2:]) == (3, [*langsmith.examples] * 2)


def test_jobs_that_race_for_every_create_share_one_experiment(langsmith, tmp_path):
    both = threading.Barrier(2, timeout=60)

    def in_step(method, path):
        if method == "POST" and path.endswith(("/datasets", "/sessions", "/examples")):
            both.wait()

    langsmith.before = in_step
    paths = [save(tmp_path / str(trial), [attempt(trial=trial)], experiment="nightly") for trial in (1, 2)]
    for sender in [start(path) for path in paths]:
        assert sender.wait(120)
        sender.close(tmp_path)

    assert langsmith.conflicts == ["dataset", "experiment", "example"]
    assert (len(langsmith.experiments), len(langsmith.roots)) == (1, 2)


def test_each_variant_is_an_experiment_that_names_its_model_and_commit(langsmith, tmp_path):
    specs = {"high": MODEL, "low": MODEL, "smoke": "idle"}
    work = [attempt(model=name, model_spec=spec) for name, spec in specs.items()]
    upload(save_run(tmp_path / "run", work, invocations=[invocation("abc")], context={"user": "u1"}).path)

    found = {e["name"].partition(" ")[2]: e["extra"]["metadata"] for e in langsmith.experiments.values()}
    assert found.keys() == {"high", "low", "smoke (self-check)"}
    expected = {"model": "high", "model_spec": MODEL, "context": {"user": "u1"}, "self_check": False}
    expected |= {"git_commit": "abc", "git_dirty": False, "concurrency": 8}
    expected |= {"git": {"commit": "abc", "dirty": False}, "revision_id": "abc", "models": [MODEL]}
    assert {key: found["high"][key] for key in expected} == expected
    traces = [root["extra"]["metadata"] for root in langsmith.roots]
    assert [(each["model"], each["model_spec"]) for each in traces if each["self_check"]] == [
        ("smoke", "idle")
    ]


def test_a_format_1_run_keeps_the_experiment_that_its_release_made(langsmith, tmp_path):
    """The name and the digest are those that the release which wrote the sample sends. Never change them."""
    upload(shutil.copytree(ROOT / "tests" / "samples" / "run-v1", tmp_path / "run"))

    (experiment,) = langsmith.experiments.values()
    assert experiment["name"] == "20261225-211517-b69ea762 openai:scripted"
    assert experiment["extra"]["metadata"]["settings"] == "f17c6416"
    assert {"eval": "test_ports::test_port"} in [each["inputs"] for each in langsmith.examples.values()]


def measured(number, rule):
    return attempt(number, ideal_source="measured", ideal_rule=rule, read_chars=50, ideal_read_chars=200)


def ratio_keys(langsmith):
    roots = sorted(langsmith.roots, key=lambda root: root["name"])
    return [sorted(key for key in langsmith.verdict(root) if key.startswith("step_ratio")) for root in roots]


def test_the_read_ratio_is_feedback_even_if_a_stated_ideal_opens_the_experiment(langsmith, tmp_path):
    upload(save(tmp_path, [attempt(0, ideal_source="stated")]))
    said = upload(save(tmp_path, [measured(1, IDEAL_RULE)]))

    assert [langsmith.verdict(root).get("read_ratio") for root in langsmith.roots] == [None, 0.25]
    assert "different rules" not in said


@pytest.mark.parametrize("names_its_rule", [True, False])
def test_ratios_under_two_rules_share_no_feedback_key(langsmith, tmp_path, names_its_rule):
    upload(save(tmp_path, [measured(0, None)]))
    if not names_its_rule:
        (experiment,) = langsmith.experiments.values()
        del experiment["extra"]["metadata"]["ideal_rule"]

    said = upload(save(tmp_path, [measured(1, "within_100k"), attempt(2, ideal_source="stated")]))

    assert ratio_keys(langsmith) == [["step_ratio"], ["step_ratio_within_100k"], ["step_ratio"]]
    assert all(langsmith.verdict(root)["correctness"] == 1 for root in langsmith.roots)
    assert "some ratios are sent as step_ratio_within_100k" in said


def test_other_settings_under_one_name_are_kept_apart(langsmith, tmp_path):
    first = upload(save(tmp_path / "a", [attempt()], experiment="nightly"))
    second = upload(save(tmp_path / "b", [attempt()], experiment="nightly", judge="another"))

    assert ("separate experiment" in first, "separate experiment" in second) == (False, True)
    assert len({root["session_id"] for root in langsmith.roots}) == 2


@pytest.mark.parametrize("where", ["/sessions", "/runs/multipart", "/feedback"])
@pytest.mark.parametrize("status", [401, 429, 500])
def test_an_error_is_counted_and_made_good_later(langsmith, tmp_path, caplog, status, where):
    langsmith.before = lambda *call: Response(f"echo {KEY}", status) if call == ("POST", where) else None
    sender = start(save(tmp_path, [attempt()]))
    wait_until(lambda: sender.last_error)
    said = "\n".join(sender.close(tmp_path))

    assert f"did not confirm 1 of 1 attempts (HTTP {status}" in said
    assert KEY not in said
    assert (read_links(tmp_path).attempts, caplog.records) == ({}, [])

    langsmith.before = lambda *call: None
    assert "did not confirm" not in upload(tmp_path)
    assert [len(langsmith.verdict(root)) for root in langsmith.roots] == [7]


def test_a_service_that_is_down_is_named(langsmith, tmp_path, monkeypatch):
    monkeypatch.setenv("LANGSMITH_ENDPOINT", NOWHERE)
    sender = start(save(tmp_path, [attempt()]))
    wait_until(lambda: sender.last_error)

    assert not sender.wait(0)
    assert "1 of 1 attempts (no usable reply; check the network" in sender.close(tmp_path)[0]


def test_transient_errors_lose_nothing(langsmith, tmp_path):
    replies = itertools.cycle(
        [*[None] * 4, DROP, *[None] * 4, Response({}, 503), *[None] * 9, Response({}, 429)]
    )
    langsmith.before = lambda *call: next(replies)

    assert "did not confirm" not in upload(save(tmp_path, [attempt(n) for n in range(6)]))
    assert (len(langsmith.runs), len(langsmith.feedback)) == (6 * 3, 6 * 7)


def test_a_refused_attempt_holds_up_no_other(langsmith, tmp_path):
    refusals = iter([Response({"detail": "unreadable"}, 400)])
    langsmith.before = lambda method, path: next(refusals, None) if path == "/runs/multipart" else None

    said = upload(save(tmp_path, [attempt(n) for n in range(20)]))

    assert "did not confirm 1 of 20 attempts (HTTP 400" in said
    assert len(langsmith.roots) == len(read_links(tmp_path).attempts) == 19


def test_a_trace_over_the_size_limit_arrives_in_parts(langsmith, tmp_path):
    sizes = [3_000_000] * 7 + [5_000_000]
    calls = [ToolCall(name="read_file", result="x" * size, start_s=1 + n) for n, size in enumerate(sizes)]
    upload(save(tmp_path, [attempt()], trajectory(*calls)))

    *whole, cut = (run["outputs"] for run in langsmith.runs.values() if run["run_type"] == "tool")
    assert [len(each["content"]) for each in whole] == sizes[:-1]
    assert "too large for LangSmith" in cut["left_out"]


def test_secrets_and_sampling_do_not_reach_the_experiment(langsmith, tmp_path, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING_SAMPLING_RATE", "0")
    leaky = attempt(question=KEY, expected=KEY, answer=KEY, rationale=KEY)
    upload(save(tmp_path, [leaky], trajectory(ToolCall(name="env", args={"of": KEY}, result=KEY))))

    assert langsmith.roots[0]["outputs"] == {"answer": "[redacted]"}
    assert KEY not in langsmith.everything()


@pytest.mark.parametrize(
    ("variables", "on"),
    [
        ({"LANGSMITH_API_KEY": KEY}, False),
        ({"LANGSMITH_TRACING": "false"}, False),
        ({"LANGSMITH_TRACING": '"True"\r'}, True),
        ({"LANGSMITH_TRACING": "", "LANGCHAIN_TRACING_V2": "true"}, True),
        ({"LANGSMITH_TRACING": "true", "LANGSMITH_TEST_TRACKING": "false"}, False),
    ],
)
def test_tracing_is_read_as_users_set_it(monkeypatch, variables, on):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert account.tracing_is_on() is on
