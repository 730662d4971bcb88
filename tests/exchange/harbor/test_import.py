"""`contextbench import harbor`, on jobs written here in the shapes of old and new releases."""

import csv
import io
import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from pytest_contextbench.analysis.calibration_trials import gather
from pytest_contextbench.analysis.choice import choose
from pytest_contextbench.analysis.comparison import compare
from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.analysis.scorecard import scorecard
from pytest_contextbench.errors import UserError
from pytest_contextbench.exchange.atif.export import atif_files
from pytest_contextbench.exchange.harbor.importer import import_job
from pytest_contextbench.records.saved_run import read_run
from pytest_contextbench.reports.csv_report import report_csv
from pytest_contextbench.reports.html.attempt_data import addresses, attempt_data, listing
from pytest_contextbench.reports.json_report import attempt_rows, report_object
from pytest_contextbench.reports.text import summary_text
from pytest_contextbench.tasks.corpus.generation.writing import write_suite
from tests.doubles.langsmith import langsmith_fixture  # noqa: F401

START = datetime(2026, 5, 1, tzinfo=UTC)
USED = {"n_input_tokens": 900, "n_cache_tokens": 0, "n_output_tokens": 50, "cost_usd": 0.25}
SAMPLES = Path(os.environ.get("CONTEXTBENCH_DATA", "")).parent / "samples" / "harbor-trials"


def timing(start=0, seconds=30):
    began = START + timedelta(seconds=start)
    return {"started_at": began.isoformat(), "finished_at": (began + timedelta(seconds=seconds)).isoformat()}


def raised(name, message="It broke.", **rest):
    return {"exception_info": {"exception_type": name, "exception_message": message, **rest}}


def trial(task="task", reward=1.0, agent="terminus-2", model="big", start=0, kwargs=None, **rest):
    return {
        "task_name": task,
        "source": "terminal",
        "task_checksum": f"checksum of {task}",
        "config": {"agent": {"model_name": model and f"openai/{model}", "kwargs": kwargs or {}}},
        "agent_info": {
            "name": agent,
            "version": "2.0",
            "model_info": model and {"name": model, "provider": "openai"},
        },
        "agent_result": USED,
        "verifier_result": None
        if reward is None
        else {"rewards": reward if isinstance(reward, dict) else {"reward": reward}},
        "agent_execution": timing(start),
        "verifier": None if reward is None else timing(start + 30),
        **timing(start, 60),
        **rest,
    }


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def write_job(folder, *trials):
    for number, result in enumerate(trials):
        write(folder / f"t{number}" / "result.json", {"trial_name": f"t{number}", **result})
    write(folder / "result.json", {"n_total_trials": len(trials)})
    return folder


def run_of(job, **options):
    output = job.with_name(f"{job.name}-run")
    shutil.rmtree(output, ignore_errors=True)
    write_suite(output, import_job(job, **options).files)
    return read_run(output)


def only(run):
    (attempt,) = run.attempts.values()
    return attempt


NEVER_RAN = {"agent_result": None, "agent_execution": None}
EXIT = "NonZeroAgentExitCodeError"
OVERFLOW = "litellm.BadRequestError: This model's maximum context length is 8192 tokens"


@pytest.mark.parametrize(
    ("reward", "rest", "status", "reason"),
    [
        (1, {}, "passed", None),
        (0.5, {}, "failed", "assertion"),
        (1, raised("AgentTimeoutError"), "passed", None),
        (0, raised("AgentTimeoutError"), "failed", "time_limit"),
        (None, raised("AgentTimeoutError") | {"verifier": timing()}, "error", "judge"),
        (None, raised("ContextLengthExceededError"), "failed", "context_overflow"),
        (0, raised("OpenAIContextOverflowError"), "failed", "context_overflow"),
        (
            0,
            raised("BadRequestError", OVERFLOW, policy={"has_valid_reward": False}),
            "failed",
            "context_overflow",
        ),
        (0, raised("BadRequestError", "Unknown parameter."), "error", "provider"),
        (0, raised("NonZeroAgentExitCodeError", "Add a rate limit; answer 429."), "failed", "agent"),
        (
            0,
            raised("NonZeroAgentExitCodeError", "openai.RateLimitError: Error code: 429"),
            "error",
            "provider",
        ),
        (None, raised("NonZeroAgentExitCodeError", "npm install failed") | NEVER_RAN, "error", "setup"),
        (0, raised("OpenAIRateLimitError", policy={"has_valid_reward": True}), "error", "provider"),
        (0, raised("ModelConnectionError"), "error", "provider"),
        (0, raised("ModelCallLimitExceededError"), "failed", "step_limit"),
        (0, raised("ModelBehaviorError"), "failed", "agent"),
        (0, raised("IncompleteStreamError"), "error", "provider"),
        (0, raised("ClientError", "429 RESOURCE_EXHAUSTED."), "error", "provider"),
        (0, raised("RetryError", "<Future raised InternalServerError>"), "error", "provider"),
        (0, raised(EXIT, "langchain_core.exceptions.ModelConnectionError"), "error", "provider"),
        (0, raised(EXIT, "openai.InternalServerError"), "error", "provider"),
        (0, raised(EXIT, "werkzeug.exceptions.InternalServerError"), "failed", "agent"),
        (None, raised("AgentTimeoutError") | {"config": {"verifier": {"disable": True}}}, "error", "judge"),
        (1, raised("ApiRateLimitError"), "error", "provider"),
        (0, raised("DaytonaError"), "error", "setup"),
        (None, raised("RuntimeError", "docker compose failed") | NEVER_RAN, "error", "setup"),
        (None, raised("RuntimeError"), "error", "crash"),
        (None, raised("CancelledError"), "error", "crash"),
        (0, raised("KeyError"), "failed", "agent"),
        (0, raised("NewError", policy={"has_valid_reward": False}), "error", "setup"),
        (0, raised("KeyError", policy_override={"has_valid_reward": False}), "error", "agent"),
        (0, raised("VerifierTimeoutError", policy_override={"has_valid_reward": True}), "failed", "agent"),
        (None, raised("RewardFileNotFoundError"), "error", "judge"),
        (None, {}, "error", "judge"),
        ({"reward": None}, {}, "error", "judge"),
        (float("nan"), {}, "error", "judge"),
        (
            0.5,
            {"step_results": [{"step_name": "a"}, {"step_name": "b", **raised("ApiError")}]},
            "error",
            "provider",
        ),
    ],
)
def test_the_agent_s_faults_are_failures_and_the_rest_are_errors(tmp_path, reward, rest, status, reason):
    attempt = only(run_of(write_job(tmp_path / "job", trial(reward=reward, **rest))))
    assert (attempt.status, attempt.reason) == (status, reason)
    assert attempt.score == (None if status == "error" else reward or 0.0)


def test_each_agent_model_and_setting_is_a_variant_and_trials_are_numbered_by_time(tmp_path):
    job = write_job(
        tmp_path / "job",
        trial(reward=0, start=100),
        trial(),
        trial(model="small"),
        trial(kwargs={"temperature": 1}),
        trial(agent="oracle", model=None),
    )
    results = {each.model: each for each in merge([run_of(job)])}
    assert {
        name: (r.model_spec, r.self_check, [a.score for a in r.attempts]) for name, r in results.items()
    } == {
        "oracle": ("reference", True, [1]),
        "terminus-2/openai/big": ("openai:big", False, [1, 0]),
        "terminus-2/openai/big#2": ("openai:big", False, [1]),
        "terminus-2/openai/small": ("openai:small", False, [1]),
    }


@pytest.mark.parametrize("used", [None, dict.fromkeys(USED), dict.fromkeys(USED, 0)])
def test_what_a_job_does_not_record_is_unknown_in_every_report(tmp_path, used):
    bare = trial("a", agent_result=used, agent_execution=None, finished_at=None)
    (results,) = merge([run_of(write_job(tmp_path / "job", bare, trial("b")))])

    report, (row, known) = report_object(results), attempt_rows(results)
    figures = (
        "cost_usd",
        "cost_per_attempt_usd",
        "median_duration_s",
        "max_steps",
        "step_ratio",
        "solve_rate",
    )
    assert {report[name] for name in figures} | {*report["tokens"].values()} == {None}
    assert {row[name] for name in ("steps", "tool_calls", "latency_s", "duration_s", "cost_usd")} == {None}
    assert set(row["agent_usage"].values()) == {None}
    assert (known["latency_s"], known["steps"], known["agent_usage"]["cached_tokens"]) == (30, None, 0)
    cells = next(csv.DictReader(io.StringIO(report_csv([results]))))
    assert {cells[name] for name in ("steps", "tool_calls", "latency_s", "input_tokens", "cost_usd")} == {
        "unknown"
    }
    shown = listing([scorecard(results)])
    listed = attempt_data(shown, addresses(shown))[0]["rows"][0]
    assert (listed["steps"], listed["latency"], listed["cost"]) == (None, None, None)
    assert "unknown in (unknown cached)" in summary_text([results])
    assert {
        name: change.base for name, change in compare(results, results).paired.efficiency.items()
    } == dict.fromkeys(["steps", "tool calls", "characters read", "latency", "cost", "solve rate"])


def test_an_unknown_latency_does_not_make_an_agent_the_fastest(tmp_path):
    job = write_job(tmp_path / "job", trial(), trial(model="untimed", agent_execution=None))
    (choice,) = choose(merge([run_of(job)]))
    assert "latency" not in choice.reason
    assert not any(candidate.dominated_by for candidate in choice.candidates)


def test_the_shares_of_the_verifier_and_of_subagents_are_unknown_and_the_total_is_not(tmp_path):
    (results,) = merge([run_of(write_job(tmp_path / "job", trial()))])
    report, (row,) = report_object(results), attempt_rows(results)
    shares = report["usage"]["judge"], report["usage"]["subagents"], row["judge_usage"], row["subagent_usage"]
    assert {value for share in shares for value in share.values()} == {None}
    assert (report["cost_usd"], report["usage"]["agent"]["input_tokens"]) == (0.25, 900)


@pytest.mark.parametrize(("agent", "cost"), [("deep-agent", 0.0), ("terminus-2", None)])
def test_only_our_own_agent_means_free_by_a_cost_of_0(tmp_path, agent, cost):
    job = write_job(tmp_path / "job", trial(agent=agent, agent_result=USED | {"cost_usd": 0}))
    assert only(run_of(job)).usage.cost_usd == cost


def test_an_export_has_the_trial_s_totals_and_no_0_for_what_is_unknown(tmp_path):
    job = write_job(tmp_path / "job", trial())
    write(job / "t0/agent/trajectory.json", {"steps": [{"source": "agent", "metrics": {"prompt_tokens": 5}}]})
    (document,) = map(json.loads, atif_files(run_of(job)).values())
    totals = document["final_metrics"]
    assert (totals["total_prompt_tokens"], totals["total_cost_usd"]) == (900, 0.25)
    assert document["steps"][-1]["metrics"] == {"prompt_tokens": 5}
    assert document["extra"]["attempt"]["tool_calls"] is None


def test_a_trial_whose_agent_never_ran_leaves_the_cost_known(tmp_path):
    failed = trial("b", None, **raised("EnvironmentStartTimeoutError"), **NEVER_RAN)
    (results,) = merge([run_of(write_job(tmp_path / "job", trial("a"), failed))])
    assert report_object(results)["cost_usd"] == 0.25


def test_the_trajectory_and_the_verifier_s_output_come_along_without_secrets(tmp_path):
    secret = "sk-of-another-machine"
    job = write_job(
        tmp_path / "job", trial(reward=0, agent_result=None, kwargs={"api_key": secret, "turns": 9})
    )
    call = {"tool_call_id": "1", "function_name": "bash", "arguments": {"command": f"echo {secret}"}}
    metrics = {"prompt_tokens": 70, "completion_tokens": 7}
    steps = [
        {"source": "user", "message": "Mend the build."},
        {"source": "agent", "tool_calls": [call], "metrics": metrics},
        {"source": "agent", "message": "Mended.", "metrics": metrics},
    ]
    write(job / "t0/agent/trajectory.json", {"steps": steps})
    write(job / "t0/verifier/test-stdout.txt", "noise\n" * 1000 + f"FAILED test_build {secret}\n")

    attempt = only(run := run_of(job))

    assert (attempt.question, attempt.answer, attempt.steps, attempt.tool_calls) == (
        "Mend the build.",
        "Mended.",
        2,
        1,
    )
    usage = attempt.usage.reported()
    assert (usage["input_tokens"], usage["cached_tokens"], usage["cost_usd"]) == (140, None, None)
    assert attempt.rationale.endswith("FAILED test_build [redacted]")
    assert run.trajectory(attempt).steps[0].tool_calls[0].args == {"command": "echo [redacted]"}
    assert run.manifest.models[attempt.model].agent_kwargs == {"turns": 9}


@pytest.mark.parametrize(
    ("rest", "figures"),
    [
        ({}, (1, None, 70)),
        ({"agent": {"tool_definitions": [{"type": "function", "function": {"name": "bash"}}]}}, (1, 0, 70)),
        ({"continued_trajectory_ref": "lost.json"}, (None, None, None)),
    ],
)
def test_a_trajectory_gives_only_the_counts_that_it_is_sure_of(tmp_path, rest, figures):
    job = write_job(tmp_path / "job", trial(agent_result=None))
    step = {"source": "agent", "message": "ls", "metrics": {"prompt_tokens": 70}}
    write(job / "t0/agent/trajectory.json", {"steps": [step], **rest})
    row = only(run_of(job)).reported()
    assert (row["steps"], row["tool_calls"], row["agent_usage"]["input_tokens"]) == figures


@pytest.mark.parametrize(("results", "read_chars"), [([{"content": "a.txt"}], 5), ([], None)])
def test_the_amount_read_is_known_only_if_every_call_has_its_result(tmp_path, results, read_chars):
    job = write_job(tmp_path / "job", trial())
    call = {"tool_call_id": "1", "function_name": "ls", "arguments": {}}
    step = {"source": "agent", "tool_calls": [call], "observation": {"results": results}}
    write(job / "t0/agent/trajectory.json", {"steps": [step]})
    assert only(run_of(job)).read_chars == read_chars


def test_a_link_that_the_container_left_is_not_followed(tmp_path):
    job = write_job(tmp_path / "job", trial())
    write(tmp_path / "private.txt", "private")
    (job / "t0/verifier").mkdir()
    (job / "t0/verifier/test-stdout.txt").symlink_to(tmp_path / "private.txt")
    assert only(run_of(job)).rationale == ""


def test_damage_is_a_warning_that_stays_with_the_run(tmp_path):
    job = write_job(
        tmp_path / "job",
        *(trial(name) for name in "abcd"),
        trial("e", 0, **raised("KeyError")),
        trial("f", 7),
    )
    write(job / "t0/agent/trajectory.json", "{")
    write(job / "t1/result.json", '{\n"task_name": ')
    write(job / "t2/result.json", trial(agent_info=None))
    (job / "t3/result.json").rename(job / "t3/config.json")
    shutil.copytree(job / "t0", job / "t0 copy")

    (results,) = merge([run_of(job)])

    assert ([a.case_id for a in results.attempts], results.complete) == (["a", "e", "f"], False)
    told = [
        "t1/result.json:2:",
        "t2/result.json:1: `agent_info`",
        "1 of the job's 7 trials",
        "raised KeyError",
        "outside 0 to 1",
    ]
    assert [text in warning for text, warning in zip(told, results.warnings, strict=True)] == [True] * 5
    copies, trajectory = import_job(job).warnings[5:]
    assert ("count once" in copies, "trajectory.json:1:" in trajectory) == (True, True)


def test_a_damaged_summary_leaves_the_job_s_size_in_doubt(tmp_path):
    job = write_job(tmp_path / "job", trial())
    write(job / "result.json", "{")
    (results,) = merge([run_of(job)])
    assert (results.complete, "result.json is damaged" in results.warnings[0]) == (False, True)


def test_what_a_verifier_wrote_is_not_taken_for_a_trial(tmp_path):
    job = write_job(tmp_path / "job", trial())
    write(job / "t0/verifier/result.json", {"passed": 3})
    assert [attempt.status for attempt in import_job(job / "t0").attempts] == ["passed"]


def test_one_of_several_rewards_must_be_chosen(tmp_path):
    job = write_job(tmp_path / "job", trial(reward={"tests": 1, "style": 0.2}))
    with pytest.raises(UserError, match="choose one with --reward: style, tests"):
        import_job(job)
    assert only(run_of(job, reward="style")).score == 0.2
    assert only(run_of(write_job(tmp_path / "one", trial(reward={"accuracy": 1})))).status == "passed"


@pytest.mark.parametrize(
    ("name", "content", "given"),
    [
        ("trial/result.json", trial(), "trial"),
        ("job/result.json", {"n_total_trials": 1, "trial_results": [trial()]}, "job"),
        ("out/all.jsonl", {"reward": 1, "metadata": trial()}, "out"),
        ("all.jsonl", trial(), "all.jsonl"),
    ],
)
def test_results_are_found_outside_a_job_s_folder_too(tmp_path, name, content, given):
    write(tmp_path / name, content)
    assert only(run_of(tmp_path / given)).case_id == "task"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("nothing", "no such file"),
        ("jobs", "holds jobs; name one of them"),
        ("jobs/monday/result.json", "name the job's folder"),
        ("empty", "it has no trial's result.json"),
        ("other.json", "other.json:1: `task_name` is missing"),
    ],
)
def test_what_is_not_a_job_is_refused(tmp_path, given, message):
    write_job(tmp_path / "jobs" / "monday", trial())
    write(tmp_path / "other.json", {"steps": []})
    (tmp_path / "empty").mkdir()
    with pytest.raises(UserError, match=message):
        import_job(tmp_path / given)


def test_a_task_that_changed_between_jobs_is_not_compared_or_calibrated(tmp_path):
    old = run_of(write_job(tmp_path / "old", trial("a"), trial("b"), trial("c")))
    part = run_of(write_job(tmp_path / "part", trial("a", 0, start=100)))
    new = run_of(write_job(tmp_path / "new", trial("a"), trial("b", 0, task_checksum="edited")))

    assert gather([old, part]).tasks[0].outcomes == {"terminus-2/openai/big": (True, False)}
    with pytest.raises(UserError, match="changed between these runs"):
        gather([old, new])
    comparison = compare(*merge([old]), *merge([new]))
    assert comparison.paired.base.cases == 1
    assert "the question or its expected answer differs: 1" in comparison.warnings[0]


def test_the_command_writes_a_run_that_uploads_and_overwrites_nothing(project, langsmith):
    write_job(project.path / "job", trial("a"), trial("b", 0), trial("c", 0, **raised("ApiError")))
    write(project.path / "job/t0/agent/trajectory.json", {"steps": [{"source": "agent", "message": "Done."}]})
    done = project.cli("import", "harbor", "job", "--output", "run", "--suite", "mine")
    assert (done.ret, "passed 1, failed 1, errors 1" in done.stdout.str()) == (0, True)
    assert {attempt.suite for attempt in project.attempts()} == {"mine"}
    assert project.cli("import", "harbor", "job", "--output", "run").ret == 2
    regraded = project.cli("regrade", "run", "--judge", "rules", "--output", "again")
    assert (regraded.ret, "harbor job regrade" in regraded.stderr.str()) == (2, True)
    assert project.cli("upload", "run").ret == 0
    assert sorted(root["name"] for root in langsmith.roots) == ["a", "b", "c"]
    (call,) = [child for root in langsmith.roots for child in langsmith.children(root)]
    assert "usage_metadata" not in call["extra"]["metadata"]


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs the public samples")
def test_the_trials_of_an_older_harbor_import():
    attempts = import_job(SAMPLES).attempts
    assert [(a.suite, a.scored, a.usage.cost_usd) for a in attempts] == [("terminal-bench", True, None)] * 5
