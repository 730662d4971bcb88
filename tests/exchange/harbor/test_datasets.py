import json
import shutil
import subprocess
import tomllib

import pytest
import typer
from typer.testing import CliRunner

from pytest_contextbench.cli.harbor import command
from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.subsets import load_subset
from tests.harness import record

SUITE = ("--suite", "eval_lockers.jsonl")
EXPORT = (*SUITE, "--output-dir", "tasks")


def harbor(*args):
    app = typer.Typer()
    app.command()(command)
    result = CliRunner().invoke(app, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mode) for path in files}


def config(task):
    return tomllib.loads((task / "task.toml").read_text())


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_dir())


def tiers(**by_id):
    return json.dumps({"tasks": {key.replace("_", "-"): {"tier": tier} for key, tier in by_id.items()}})


@pytest.fixture
def tasks(project):
    project.suite(3)
    harbor(*EXPORT, "--limit", 3)
    return project.path / "tasks"


def test_a_task_has_harbor_s_layout(project):
    project.suite([record(0), record(1, question_type='say "a\\b"'), {"input": "Who?", "ground_truth": 7}])

    result = project.cli("harbor", "--task-ids", "cb-lockers-1", "cb-lockers-2", *EXPORT)

    assert result.outlines == ["Wrote 2 tasks of lockers to tasks"]
    tasks = project.path / "tasks"
    assert names(tasks) == ["cb-lockers-1", "cb-lockers-2"]
    assert sorted(contents(tasks / "cb-lockers-1")) == [
        "environment/.dockerignore",
        "environment/Dockerfile",
        "environment/files/lockers.txt",
        "instruction.md",
        "solution/solve.sh",
        "task.toml",
        "tests/case.json",
        "tests/judge.py",
        "tests/rubric.txt",
        "tests/test.sh",
    ]
    assert config(tasks / "cb-lockers-1")["metadata"].items() >= {
        ("source", "contextbench"),
        ("suite", "lockers"),
        ("difficulty", "medium"),
        ("source_difficulty", "medium"),
        ("question_type", 'say "a\\b"'),
    }
    assert config(tasks / "cb-lockers-2")["metadata"]["difficulty"] == "unknown"
    case = json.loads((tasks / "cb-lockers-2" / "tests" / "case.json").read_text())
    assert case == {"input": "Who?", "ground_truth": "7"}
    assert tomllib.loads((tasks / "dataset.toml").read_text())["dataset"]["name"] == "contextbench/lockers"


def test_the_agent_reaches_only_model_providers_and_the_hosts_given(project, tasks):
    agent = config(tasks / "cb-lockers-0")["agent"]
    assert agent["network_mode"] == "allowlist"
    assert {"api.openai.com", "api.smith.langchain.com"} <= set(agent["allowed_hosts"])
    assert not [host for host in agent["allowed_hosts"] if "github" in host or "*" in host]

    hosts = ["LLM.example.com.", "192.0.2.0/24", "*.githubusercontent.com"]
    output = harbor(*EXPORT, "--limit", 1, *(f"--allow-host={host}" for host in hosts))

    assert "warning: *.githubusercontent.com lets the agent read any answer key" in output
    for phase in ("agent", "verifier"):
        allowed = config(tasks / "cb-lockers-0")[phase]["allowed_hosts"]
        assert allowed == [*agent["allowed_hosts"], "llm.example.com", *hosts[1:]]


def test_credentials_in_the_corpus_are_left_out_with_a_warning(project):
    project.suite(1)
    project.write("files/deep/.env", "TOKEN=1")
    project.write("files/deep/logo.png", b"\x89\r\n\xff")
    assert "credentials: deep/.env" in harbor(*EXPORT, "--limit", 1)
    environment = project.path / "tasks" / "cb-lockers-0" / "environment"
    assert sorted(contents(environment / "files")) == ["deep/logo.png", "lockers.txt"]
    assert (environment / "files" / "deep" / "logo.png").read_bytes() == b"\x89\r\n\xff"
    assert "**/.env\n" in (environment / ".dockerignore").read_text()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((), "give one of --output-dir, --populate, --stamp-tiers"),
        (EXPORT, "exactly one of --task-ids, --limit, --subset"),
        ((*EXPORT, "--limit", 1, "--task-ids", "cb-lockers-0"), "exactly one of"),
        ((*EXPORT, "--limit", 1, "cb-lockers-0"), "unexpected argument"),
        ((*EXPORT, "--limit", 1, "--populate", "."), "--output-dir and --populate exclude each other"),
        (("--populate", ".", "--stamp-tiers", "."), "exclude each other"),
        (("--populate", ".", "--limit", 0), "--populate and --limit exclude each other"),
        (("--stamp-tiers", "."), "needs --calibration"),
        ((*EXPORT, "--task-ids", "cb-lockers-0", "cb-lockers-3"), "no task 'cb-lockers-3'.* to cb-lockers-2"),
        ((*EXPORT, "--task-ids", "../cb-lockers-0"), "no task"),
        ((*EXPORT, "--subset", "langchain-30"), "no task 'cb-cloud-1' .nor 29 more"),
        ((*EXPORT, "--limit", 4), "out of range: give 1 to 3"),
        ((*EXPORT, "--limit", 0), "out of range"),
        ((*EXPORT, "--limit", 1, "--allow-host", "https://example.com"), "no scheme, port or path"),
        ((*EXPORT, "--limit", 1, "--allow-host", "*"), "no scheme, port or path"),
        ((*SUITE, "--output-dir", "files/tasks", "--limit", 1), "inside the corpus"),
        ((*SUITE, "--output-dir", "eval_lockers.jsonl", "--limit", 1), "is a file"),
        (("--output-dir", "tasks", "--limit", 1), "contextbench fetch"),
        (("--populate", "tasks"), "tasks: no such folder"),
        (("--populate", "files"), "holds no exported task"),
    ],
)
def test_a_bad_command_writes_nothing(project, args, message):
    project.suite(3)
    before = sorted(project.path.rglob("*"))
    with pytest.raises(UserError, match=message):
        harbor(*args)
    assert sorted(project.path.rglob("*")) == before


@pytest.mark.parametrize(
    "bad",
    [
        {"id": "../outside"},
        {"id": "/outside"},
        {"id": ".."},
        {"id": "."},
        {"id": "dataset.toml"},
        {"id": "CB-lockers-0"},
        {"id": "cb lockers 0"},
        {"ground_truth": "a\0b"},
        {"rubric_vars": {"half": "\ud800"}},
    ],
    ids=repr,
)
def test_a_bad_last_record_writes_nothing(project, bad):
    project.suite([record(0), record(1, **bad)])
    with pytest.raises(UserError, match=r"eval_lockers.jsonl:2: "):
        harbor(*EXPORT, "--limit", 2)
    assert names(project.path) == ["files"]


def test_an_id_that_is_no_plain_name_keeps_its_identity(project):
    project.suite([record(0, id="Geo/1 [a]")])
    harbor(*EXPORT, "--task-ids", "Geo/1 [a]")
    harbor("--stamp-tiers", "tasks", "--calibration", project.write("c.json", tiers(**{"Geo/1 [a]": "hard"})))
    metadata = config(project.path / "tasks" / "Geo-1-a")["metadata"]
    assert (metadata["case_id"], metadata["difficulty"]) == ("Geo/1 [a]", "hard")


def test_exporting_again_replaces_only_the_tasks_asked_for(project, tasks):
    project.write("tasks/cb-lockers-1/notes.txt", "kept")
    project.write("tasks/mine/task.toml", "")
    project.write("tasks/dataset.toml", "# edited")
    project.write("tasks/.gitignore", (tasks / ".gitignore").read_text() + "jobs/")
    before = contents(tasks)
    project.write("tasks/cb-lockers-0/stale.txt", "dropped")
    harbor(*EXPORT, "--limit", 1)
    assert contents(tasks) == before


def test_tasks_left_from_another_export_are_named_since_harbor_runs_them_too(project, tasks):
    assert harbor(*EXPORT, "--limit", 3) == "Wrote 3 tasks of lockers to tasks\n"

    output = harbor(*EXPORT, "--subset", project.write("subset.json", tiers(cb_lockers_0="easy")))

    assert "warning: tasks holds 2 more from another export, such as cb-lockers-1, and Harbor" in output


def test_the_builtin_suite_is_exported_and_populated_without_any_download(project):
    harbor("--suite", "builtin", "--output-dir", "tasks", "--limit", 2)
    before = contents(project.path)
    shutil.rmtree(project.path / "tasks" / "cb-builtin-1" / "environment")

    assert harbor("--populate", "tasks") == "Populated 2 tasks in tasks\n"
    assert contents(project.path) == before


@pytest.mark.parametrize("intruder", ["folder", "link", "other suite"])
def test_what_is_not_its_own_is_never_replaced(project, tasks, intruder):
    task = tasks / "cb-lockers-2"
    if intruder == "folder":
        (task / "task.toml").write_text("[metadata]\nsource = 'mine'")
    elif intruder == "link":
        task.symlink_to(task.rename(project.path / "elsewhere"))
    else:
        (task / "task.toml").write_text((task / "task.toml").read_text().replace('"lockers"', '"other"'))
    project.write("tasks/cb-lockers-0/stale.txt", "still here")
    before = contents(project.path)
    with pytest.raises(UserError, match="cb-lockers-2: exists, and is not an export"):
        harbor(*EXPORT, "--limit", 3)
    assert contents(project.path) == before


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_populate_restores_exactly_what_git_leaves_out(project, tasks):
    project.write("tasks/mine/task.toml", "[metadata]\nsource = 'mine'")
    project.write("tasks/mine/tests/test.sh", "mine")
    project.write("tasks/broken/task.toml", "[")
    project.write("tasks/deeper/cb-lockers-0/task.toml", (tasks / "cb-lockers-0" / "task.toml").read_text())
    project.write("outside/task.toml", (tasks / "cb-lockers-0" / "task.toml").read_text())
    (tasks / "link").symlink_to(project.path / "outside")
    before = contents(project.path)
    subprocess.run("git init -q && git add . && git clean -qfdX", shell=True, cwd=tasks, check=True)
    kept = ["instruction.md", "solution/solve.sh", "task.toml", "tests/case.json"]
    assert sorted(contents(tasks / "cb-lockers-0")) == kept
    project.write("tasks/cb-lockers-1/environment/files/stale.txt", "dropped")

    output = harbor("--populate", "tasks", *SUITE)

    assert "Populated 3 tasks" in output
    assert "broken/task.toml: invalid TOML" in output
    assert contents(project.path) == before


def test_populate_refuses_another_suite_a_changed_corpus_and_a_link(project, tasks):
    with pytest.raises(UserError, match="from the suite lockers; name that suite with --suite"):
        harbor("--populate", "tasks")
    tests = tasks / "cb-lockers-2" / "tests"
    tests.symlink_to(tests.rename(project.path / "elsewhere"))
    with pytest.raises(UserError, match="must be a folder"):
        harbor("--populate", "tasks", *SUITE)
    project.write("files/lockers.txt", "locker 0: someone else")
    with pytest.raises(UserError, match="another corpus or rubric"):
        harbor("--populate", "tasks", *SUITE)


def test_stamping_changes_only_the_difficulty(project, tasks):
    expected = [config(task) for task in sorted(tasks.glob("cb-*"))]
    for tier in ("medium", " Hard"):
        file = project.write("c.json", "\ufeff" + tiers(cb_lockers_0=tier, cb_lockers_9="easy"))
        output = harbor("--stamp-tiers", "tasks", "--calibration", file)
    expected[0]["metadata"]["difficulty"] = "hard"
    assert [config(task) for task in sorted(tasks.glob("cb-*"))] == expected
    assert expected[0]["metadata"]["source_difficulty"] == "easy"
    assert "no tier for 2 tasks" in output
    assert "lacks 1 task of the calibration, such as cb-lockers-9" in output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tiers(cb_lockers_0="hard", cb_lockers_1="brutal"), "cb-lockers-1 has the unknown tier 'brutal'"),
        ('{"tasks": {"cb-lockers-0": "hard"}}', "cb-lockers-0 has no tier"),
        ('{"tasks": {"a": {"tier": "easy"}, "a ": {"tier": "hard"}}}', "'a' is given twice"),
        ('{"tasks": []}', "at least one task"),
        ('{"tasks":\n}', "c.json:2: invalid JSON"),
        (tiers(other="hard"), "none of its tasks"),
    ],
)
def test_a_bad_calibration_stamps_nothing(project, tasks, text, message):
    before = contents(tasks)
    with pytest.raises(UserError, match=message):
        harbor("--stamp-tiers", "tasks", "--calibration", project.write("c.json", text))
    assert contents(tasks) == before


def test_langchain_s_sample_and_calibration_work(project, real_data, monkeypatch):
    if not (calibration := real_data / "calibration.json").exists():
        pytest.skip("needs LangChain's calibration.json beside the data")
    monkeypatch.setenv("CONTEXTBENCH_DATA", str(real_data))
    assert load_subset("langchain-30") == load_subset(str(calibration))
    assert "Wrote 30 tasks" in harbor("--output-dir", "tasks", "--subset", "langchain-30")
    assert harbor("--stamp-tiers", "tasks", "--calibration", calibration) == "Stamped 30 tasks in tasks\n"
    assert harbor("--populate", "tasks") == "Populated 30 tasks in tasks\n"
    for name, task in json.loads(calibration.read_text())["tasks"].items():
        metadata = config(project.path / "tasks" / name)["metadata"]
        assert (metadata["difficulty"], metadata["source_difficulty"]) == (
            task["tier"],
            task["source_difficulty"],
        )
