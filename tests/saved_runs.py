"""Builds attempts and run directories for tests, with no agent and no process.

run = save_run(tmp_path / "run", attempts("PPFE") + attempts("PFFF", model="openai:small"))
first, second = merge([run])
"""

from datetime import UTC, datetime
from pathlib import Path

from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.links import LINKS
from pytest_contextbench.records.manifest import Conditions, Invocation, Manifest, Shard, SuiteInfo
from pytest_contextbench.records.saved_run import (
    ATTEMPTS,
    MANIFEST,
    TRAJECTORIES,
    SavedRun,
    read_run,
    trajectory_path,
)
from pytest_contextbench.records.trajectory import Step, Trajectory, Turn, Usage

MODEL = "openai:large"
JUDGE = "gpt-judge"

_UNGRADED = {"score": None, "judge": None, "rationale": "", "judge_usage": Usage()}
_UNRUN = _UNGRADED | {"answer": None, "steps": 0, "tool_calls": 0, "latency_s": 0.0, "agent_usage": Usage()}
_WRONG = {"status": "failed", "reason": "wrong_answer", "answer": "nobody", "rationale": "Not the key."}
_VERDICTS = {
    "P": {"status": "passed", "score": 1.0},
    "F": _WRONG | {"score": 0.0},
    "H": _WRONG | {"score": 0.5},
    "Z": {"status": "failed", "score": 0.0, "reason": "judge", "message": "503", "rationale": ""},
    "E": _UNRUN | {"status": "error", "reason": "provider", "message": "503 from the provider"},
    "S": _UNRUN | {"status": "skipped", "message": "has no plan"},
    "U": _UNGRADED | {"status": "ungraded"},
}


def attempt(number=0, verdict="P", **fields):
    """An attempt at case `number`: 6 steps, 5 calls and 14 s against an ideal of 4, 4 and 8, for $0.10.

    Verdicts: Passed, Failed, Half marks, judge error scored Zero, Error, Skipped, Ungraded.
    """
    usual = {
        "model": MODEL,
        "suite": "lockers",
        "case_id": f"cb-lockers-{number}",
        "test_name": f"eval_lockers.jsonl::cb-lockers-{number}",
        "category": "retrieval",
        "question_type": ("lookup", "negation")[number % 2],
        "difficulty": ("easy", "medium", "hard")[number % 3],
        "question": f"Who rents locker {number}?",
        "expected": f"owner-{number}",
        "answer": f"owner-{number}",
        "judge": JUDGE,
        "rationale": "It matches.",
        "duration_s": 15.0,
        "latency_s": 14.0,
        "steps": 6,
        "tool_calls": 5,
        "ideal_steps": 4,
        "ideal_tool_calls": 4,
        "ideal_latency_s": 8.0,
        "ideal_source": "measured",
        "agent_usage": usage(0.10),
        "judge_usage": Usage(input_tokens=400, output_tokens=40, cost_usd=0.001),
    }
    return Attempt(**usual | _VERDICTS[verdict] | fields)


def attempts(*trials, first=0, **fields):
    """One string for each trial, one verdict letter for each case: `attempts("PPF", "PFF")`."""
    return [
        attempt(number, verdict, trial=trial, **fields)
        for trial, verdicts in enumerate(trials, 1)
        for number, verdict in enumerate(verdicts, first)
    ]


def usage(cost_usd):
    return Usage(
        input_tokens=9000, cached_tokens=4000, output_tokens=500, reasoning_tokens=200, cost_usd=cost_usd
    )


def invocation(commit, concurrency=8, *, dirty=False, started_at=datetime(2026, 1, 1, tzinfo=UTC)):
    return Invocation(started_at=started_at, git_commit=commit, git_dirty=dirty, concurrency=concurrency)


def run_of(
    records,
    *,
    path="run",
    unstarted=(),
    shard=None,
    digest="d1",
    sources=None,
    sdk_version="0.7.32",
    invocations=(),
    **conditions,
):
    """A run in memory. `unstarted` are planned and never saved; `shard` is (number, of[, selection]).

    Other keywords are conditions, such as `judge` and `toolset`.
    """
    planned = [*records, *unstarted]
    judge = next((each.judge for each in planned if each.judge), JUDGE)
    conditions = {"judge": judge, "max_steps": 100} | conditions
    manifest = Manifest(
        sdk_version=sdk_version,
        invocations=invocations,
        shard=shard and Shard(number=shard[0], of=shard[1], selection=(*shard, "all")[2]),
        models={
            each.model: Conditions(
                model_spec=None if each.model_spec == each.model else each.model_spec, **conditions
            )
            for each in planned
        },
        suites={
            each.suite: SuiteInfo(digest=digest, rubric="{submission}", sources=sources) for each in planned
        },
        planned=[each.key for each in planned],
    )
    return SavedRun(Path(path), manifest, {each.key: each for each in records})


def results_of(records, **options):
    """The ModelResults of one model's attempts, with the options of `run_of`."""
    (results,) = merge([run_of(records, **options)])
    return results


def save_run(path, records, *, trajectories=None, links=None, **options):
    """`run_of`, on disk. `trajectories` maps attempt ids to Trajectory objects, and `links` is a Links."""
    (path / TRAJECTORIES).mkdir(parents=True)
    (path / MANIFEST).write_text(run_of(records, **options).manifest.model_dump_json(), encoding="utf-8")
    (path / ATTEMPTS).write_text("".join(each.model_dump_json() + "\n" for each in records), encoding="utf-8")
    for each in records:
        if trajectory := (trajectories or {}).get(each.id):
            trajectory_path(path, each).write_text(trajectory.model_dump_json(), encoding="utf-8")
    if links:
        (path / LINKS).write_text(links.model_dump_json(), encoding="utf-8")
    return read_run(path)


def save_prompted(path, records, prompt="", *, tools=(), **options):
    """`save_run`, with the agent's system prompt and tools. `prompt` may be a function of the attempt."""
    turns = [Turn(prompt="Who?", steps=[Step()])]
    trajectories = {
        each.id: Trajectory(
            system_prompt=prompt(each) if callable(prompt) else prompt, tools=tools, turns=turns
        )
        for each in records
    }
    worked = [each.with_work(trajectories[each.id], each.latency_s) for each in records]
    return save_run(Path(path), worked, trajectories=trajectories, **options)
