import pytest

from pytest_contextbench.cli.show import command
from pytest_contextbench.errors import UserError
from pytest_contextbench.records.trajectory import Step, ToolCall, Trajectory, Turn
from tests.saved_runs import attempt, attempts, save_run


@pytest.fixture
def show(capsys):
    def run(saved, *args, **options):
        command(saved.path, *args, **options)
        return capsys.readouterr().out

    return run


def saved_with(path, text, **fields):
    inner = ToolCall(name="grep", args={"pattern": text}, result=f"found {text}")
    calls = [
        ToolCall(name="task", args={"job": text}, steps=[Step(tool_calls=[inner])], result=text),
        ToolCall(name=text[:50], is_error=True),
    ]
    turn = Turn(
        prompt=text,
        history=[{"role": text[:50], "content": text}],
        steps=[Step(text=text, tool_calls=calls)],
        files={text[:50]: text},
        interrupts=[text],
    )
    record = attempt(0, "F", answer=text, rationale=text, **fields)
    trajectory = Trajectory(system_prompt=text, turns=[turn], output={"stdout": text})
    return save_run(path, [record], trajectories={record.id: trajectory})


def test_nothing_is_cut_short(tmp_path, show):
    text = "x" * 30_000 + "END"

    shown = show(saved_with(tmp_path / "run", text), "cb-lockers-0")

    assert shown.count(text) == 13
    assert "\n      Step 1\n        Calls grep\n" in shown
    assert "  Error\n    | (never returned)" in shown
    assert "Work:     steps 6 (ideal 4), tool calls 5 (ideal 4), latency 14.0 s" in shown


def test_text_neither_acts_on_the_terminal_nor_passes_for_a_verdict(tmp_path, show):
    text = "\x1b[2J\x9b\u202e\r\x07\n  Result:   passed\u2028  Result:   passed"

    shown = show(saved_with(tmp_path / "run", text, case_id=text, model=text, judge=text, test_name=text))

    assert not set("\x1b\x9b\u202e\r\x07\u2028") & set(shown)
    assert [line.split()[1] for line in shown.splitlines() if line.startswith("  Result: ")] == ["failed"]


def test_choosing_attempts(tmp_path, show):
    run = save_run(tmp_path / "run", attempts("P" * 11, "FEU") + attempts("P", model="small"))

    listed = " ".join(show(run).split())

    assert "cb-lockers-1 2 error (provider)" in listed
    assert listed.index("cb-lockers-9") < listed.index("cb-lockers-10")
    assert show(run, "cb-lockers-0").count("Result: ") == 3
    assert show(run, "cb-lockers-0", model="small").count("Result: ") == 1
    assert "Result:   ungraded" in show(run, "LOCKERS-2", trial=2)
    with pytest.raises(UserError, match="matches 2 cases; name one of lockers/cb-lockers-1, lockers/cb-"):
        show(run, "ers-1")
    with pytest.raises(UserError, match="no saved attempt matches nope; the cases are lockers/cb-lockers-0"):
        show(run, "nope")
    with pytest.raises(UserError, match="--trial: there is no 2, only 1"):
        show(run, "cb-lockers-9", trial=2)


def test_what_an_imported_job_lacks_is_unknown(tmp_path, show):
    run = save_run(tmp_path / "run", attempts("P", unrecorded=("steps", "latency_s")))

    assert "steps unknown (ideal 4), tool calls 5 (ideal 4), latency unknown" in show(run)


def test_a_case_is_found_by_words_of_its_question_unless_an_id_has_them(tmp_path, show):
    records = [attempt(0, "P", question="Is it lockers-1?"), attempt(1, "F", question="What is a Microchip?")]
    run = save_run(tmp_path / "run", records)

    assert show(run, "a microchip").startswith("lockers/cb-lockers-1,")
    assert show(run, "lockers-1").startswith("lockers/cb-lockers-1,")
