import pytest

from tests.harness import MODEL, record


def collected(project, *args):
    result = project.pytest("--collect-only", "-q", *args)
    return [line.partition("::")[2] for line in result.outlines if "::" in line]


def test_one_item_for_each_record_model_and_trial(project):
    project.suite([record(0), record(1, id="named")])

    names = collected(project, "--model", "idle", "--model", MODEL, "--eval-trials", "2")

    variants = [f"{model}-trial{trial}" for trial in (1, 2) for model in ("idle", MODEL)]
    assert names == [f"{case}[{variant}]" for case in ("cb-lockers-0", "named") for variant in variants]
    assert not (project.path / ".contextbench").exists()


@pytest.mark.parametrize(
    ("args", "numbers"),
    [
        (["-k", "negation and not medium"], [3, 5]),
        (["-m", "hard or (lookup and easy)", "--strict-markers"], [0, 2, 5]),
        (["--eval-category=retrieval", "--eval-tier=baseline"], [0, 1, 2, 3, 4, 5]),
        (["--eval-category=retrieval", "--eval-category-exclude=retrieval"], []),
        (["--eval-tier=hillclimb"], []),
        (["eval_lockers.jsonl::cb-lockers-4"], [4]),
    ],
)
def test_selection(project, args, numbers):
    project.suite(6)

    assert collected(project, "--model=idle", *args) == [f"cb-lockers-{n}[idle]" for n in numbers]


def test_shards_split_evenly_and_leave_nothing_out(project):
    project.suite(7)

    shards = [collected(project, "--model=idle", "--eval-trials=2", f"--eval-shard={i}/3") for i in (1, 2, 3)]

    assert [len(shard) for shard in shards] == [5, 5, 4]
    assert len({name for shard in shards for name in shard}) == 14


def test_a_subset_whose_ids_fit_two_suites_is_refused(project):
    for name in ("one", "two"):
        project.suite([record(0, id="q1")], name=name)
    project.write("subset.json", '{"tasks": {"q1": {}}}')

    project.pytest("--eval-subset=subset.json").stderr.fnmatch_lines(["*q1 is in several suites*"])


def test_only_suites_are_collected_and_each_only_once(project):
    project.suite(1)
    project.write("lockers.eval.toml", 'dataset = "eval_lockers.jsonl"\nname = "described"')
    project.write("logs.jsonl", "not a suite")
    project.write("mine.jsonl", '{"input": "q", "ground_truth": 1, "question_type": "skip"}')

    assert collected(project) == ["cb-described-0"]
    project.pytest("mine.jsonl", "--model=idle").assert_outcomes(failed=1)


def test_without_a_model_nothing_runs_and_one_line_says_why(project, provider):
    project.suite(3)

    result = project.pytest()

    result.assert_outcomes(skipped=3)
    result.stdout.fnmatch_lines(["contextbench: 3 skipped: evals run only with --model*"])
    assert provider.requests == []


@pytest.mark.parametrize("workers", ["0", "1"])
def test_one_bad_suite_stops_the_run_before_any_model_call(project, provider, workers):
    project.suite(3)
    project.write("eval_bad.jsonl", '{"input": "q", "ground_truth": 1}\n{"input": "q"}\n')

    result = project.evaluate("-n", workers)

    result.stdout.fnmatch_lines(["*eval_bad.jsonl:2: `ground_truth` is missing"])
    assert result.ret != 0
    assert provider.requests == []


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--eval-category=retreival"], "*unknown value 'retreival'; the known ones are file_operations, *"),
        (["--eval-shard=0/2"], "*--eval-shard must be I/N with I from 1 to N*"),
        (["--eval-trials=0"], "*--eval-trials must be more than 0*"),
        (["-o", "eval_concurrency=many"], "*eval_concurrency*"),
        (["--eval-model-kwargs={api_key: 1}"], "*--eval-model-kwargs is not JSON*"),
        (["--model=idle", "--evals-report-file=r.json"], "*must hold {model}*"),
        (["--openrouter-provider=x"], "*needs a --model that starts with openrouter:*"),
        (["--model=cohere:command"], "*needs the langchain-cohere package: pip install -U langchain-cohere"),
        (["--model=anthropic:claude-sonnet-4-6"], "*no credentials: set ANTHROPIC_API_KEY"),
        (["--model=baseten:some/model"], "*cannot set up the model baseten:some/model*BASETEN_API_KEY*"),
        (["--model=openai:house-model", "--eval-budget=5"], "*openai:house-model has no known price*"),
        (["--eval-resume"], "*--eval-resume: there is no folder*"),
    ],
)
def test_what_cannot_work_is_a_usage_error_before_any_model_call(project, provider, args, message):
    project.suite(1)

    result = project.evaluate(*args)

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([message])
    assert provider.requests == []
    assert not (project.path / "run").exists()


def test_a_judge_without_credentials_stops_the_run_before_the_agent_is_paid(project, provider, monkeypatch):
    project.suite(1)
    monkeypatch.delenv("OPENAI_API_KEY")

    result = project.evaluate('--eval-model-kwargs={"api_key": "for-the-agent"}')

    result.stderr.fnmatch_lines(["*the judge gpt-5.6-luna has no credentials*"])
    assert provider.requests == []


def test_a_folder_with_only_a_spreadsheet_says_why_nothing_ran(project):
    project.write("faq/questions.csv", "question,answer\nWhen?,May\n")
    hint = "a file of questions must be named on the command line"

    def output(*arguments):
        return project.start("pytest", *arguments).wait().stdout.str()

    assert hint in output("faq", "--model=idle")
    assert hint not in output("faq")
    assert hint not in output("faq/questions.csv", "--model=idle", "-k", "nothing")
