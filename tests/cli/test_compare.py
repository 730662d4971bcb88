import pytest
import typer

from pytest_contextbench.cli.compare import command
from pytest_contextbench.errors import UserError
from tests.saved_runs import MODEL, attempts, save_run

GOOD, POOR, SMALL = "P" * 20, "P" * 12 + "F" * 8, "openai:small"


@pytest.fixture
def gate(capsys):
    """The exit code and the output of `compare --fail-on-regression`."""

    def run(base, new, **options):
        code = 0
        try:
            command(base.path, new.path, **{"fail_on_regression": True} | options)
        except typer.Exit as stop:
            code = stop.exit_code
        return code, " ".join(capsys.readouterr().out.split())

    return run


@pytest.fixture
def both(tmp_path):
    return save_run(tmp_path / "both", attempts(GOOD) + attempts(POOR, model=SMALL))


def test_a_regression_in_a_folder_of_shards_fails_the_command(project):
    save_run(project.path / "main", attempts(GOOD))
    for n in (0, 1):
        save_run(
            project.path / "shards" / str(n), attempts(POOR, steps=9)[n::2], shard=(n + 1, 2), max_steps=9
        )

    result = project.cli("compare", "main", "shards", "--fail-on-regression")

    assert result.ret == 1
    result.stdout.fnmatch_lines(
        [
            "  New:      openai:large in shards/0, shards/1 (judge gpt-judge, toolset files)",
            "  Changed:  max steps: 100 against 9",
            "    correctness * 100.0% * 60.0% * -40.0 points * -60.1 to -12.6",
            "    steps * 6.00 * 9.00 * +50.0% * higher",
            "  Cases:    new won 0, lost 8 and tied 12",
            "  Lost:     cb-lockers-12, *",
            "  Power:    this many cases can reliably detect a difference of about * points or more",
            "Correctness: new is worse (-40.0 points, p = 0.008).",
        ]
    )
    assert max(map(len, result.outlines)) <= 100
    assert project.cli("compare", "main", "nowhere", "--fail-on-regression").ret == 2


@pytest.mark.parametrize(
    ("new", "code", "conclusion"),
    [
        ("P" * 19 + "F", 0, "no detectable difference (-5.0 points, p = 1.000)."),
        (POOR, 1, "new is worse (-40.0 points, p = 0.008)."),
        (
            "P" * 12 + "E" * 8,
            2,
            "too little to judge: only 12 of 20 cases were scored in both runs, and 90% are needed.",
        ),
        ("E" * 20, 2, "too little to judge: only 0 of 20 cases"),
        ("F" * 12 + "E" * 8, 1, "new is worse (-100.0 points, p < 0.001), though only 12 of 20"),
    ],
)
def test_exit_codes(tmp_path, gate, new, code, conclusion):
    runs = save_run(tmp_path / "base", attempts(GOOD)), save_run(tmp_path / "new", attempts(new))

    found, text = gate(*runs)

    assert found == code
    assert f"Correctness: {conclusion}" in text
    assert gate(*runs, fail_on_regression=False) == (0, text)


def test_two_models_of_one_run(gate, both):
    code, text = gate(both, both, base_model=SMALL, new_model=MODEL)

    assert code == 0
    assert text.endswith("new is better (+40.0 points, p = 0.008).")
    with pytest.raises(UserError, match="holds openai:large, openai:small; choose two with --base-model"):
        gate(both, both)
    with pytest.raises(UserError, match="holds openai:large, openai:small, and not large"):
        gate(both, both, base_model="large", new_model=SMALL)


def test_two_variants_of_one_model_in_one_run(tmp_path, gate):
    high, low = (attempts(v, model=name, model_spec=MODEL) for name, v in (("high", GOOD), ("low", POOR)))
    run = save_run(tmp_path / "run", high + low)

    code, text = gate(run, run, base_model="high", new_model="low")

    assert code == 1
    assert f"New: low in {run.path} (model {MODEL}, judge" in text
    assert "Changed" not in text


def test_two_runs_of_one_model_each_need_no_names(tmp_path, gate):
    base, new = (
        save_run(tmp_path / "a", attempts(GOOD)),
        save_run(tmp_path / "b", attempts(POOR, model=SMALL)),
    )

    assert gate(base, new)[0] == 1


def test_each_model_is_compared_with_itself_unless_one_is_named(tmp_path, gate, both):
    new = save_run(tmp_path / "new", attempts(POOR) + attempts(POOR, model=SMALL))

    code, text = gate(both, new)

    assert (code, text.count("new is worse"), text.count("no detectable difference")) == (1, 1, 1)
    assert gate(both, new, new_model=SMALL)[0] == 0


def test_a_model_that_is_missing_from_the_new_run_does_not_pass_the_gate(tmp_path, gate, both):
    one = save_run(tmp_path / "one", attempts(GOOD))

    code, text = gate(both, one)

    assert code == 2
    assert text.endswith("lacks them: openai:small")
    assert (gate(both, one, base_model=MODEL)[0], gate(one, both)[0]) == (0, 0)


def test_a_folder_of_runs_under_different_settings_is_refused(tmp_path, both):
    for toolset in ("files", "shell"):
        save_run(tmp_path / "mixed" / toolset, attempts(GOOD), toolset=toolset)

    with pytest.raises(UserError, match="runs of openai:large under different settings"):
        command(both.path, tmp_path / "mixed")


@pytest.mark.parametrize(
    ("base", "new", "most", "code", "ending"),
    [
        ("P" * 6, "PPPPPF", 0.1, 1, "100.0% to 83.3% is over the 10 points allowed."),
        ("P" * 10, "P" * 7 + "FFF", 0.3, 0, "100.0% to 70.0% is within the 30 points allowed."),
        (GOOD, POOR, 0.5, 0, "is within the 50 points allowed."),
        ("PPF", "PPP", 0, 0, "is within the 0 points allowed."),
        (GOOD, "P" * 12 + "E" * 8, 0.1, 2, "and 90% are needed."),
        ("SS", "SS", 0.1, 2, "no case was scored in both runs."),
    ],
)
def test_max_drop_goes_by_the_measured_value(tmp_path, gate, base, new, most, code, ending):
    runs = save_run(tmp_path / "base", attempts(base)), save_run(tmp_path / "new", attempts(new))

    found, text = gate(*runs, fail_on_regression=False, max_drop=most)

    assert (found, text[-len(ending) :]) == (code, ending)


@pytest.mark.parametrize("most", [5, 1, -0.1, float("nan")])
def test_a_max_drop_that_nothing_could_exceed_is_refused(gate, both, most):
    with pytest.raises(UserError, match="--max-drop is a fraction"):
        gate(both, both, max_drop=most)


@pytest.mark.parametrize("options", [{}, {"fail_on_regression": False, "max_drop": 0.1}])
def test_a_shard_that_both_sides_lack_does_not_pass_the_gate(tmp_path, gate, options):
    runs = [save_run(tmp_path / side, attempts(GOOD), shard=(1, 2)) for side in ("base", "new")]

    code, text = gate(*runs, **options)

    assert code == 2
    assert "too little to judge: both runs are missing a shard" in text
