"""The self-checks, the audit's marks and the measured ideal, through real runs."""

import shutil

import pytest

from tests.doubles.provider import answering
from tests.harness import EVALS, MODEL
from tests.tasks.corpus.towns import RICHEST, SAME_STATE, hamlet, owner_of, write_suite

SOUND = [owner_of("Pip"), SAME_STATE, RICHEST]
OPEN = [owner_of("Moss"), SAME_STATE, RICHEST]
QUESTIONS = {
    "sound": ("Cy Fenn", SOUND),
    "sum": ("$10.00", [*SOUND, {"total": "sum(bank_accounts.balance)"}]),
    "quoted": ("Cy Fenn", [*SOUND, {"lacks": "pets", "name": 'O\'Hara "$(exit)"\nPROGRAM\n'}]),
    "open-hit": ("Di Okoro", OPEN),
    "open-miss": ("Cy Fenn", OPEN),
    "off": ("Ed Vance", SOUND),
    "stated": ("Cy Fenn", {"plan": SOUND, "ideal_steps": 9, "ideal_tool_calls": 8}),
    "bare": ("Cy Fenn", {"required_files": ["pets.txt"]}),
}


def by_case(project, model):
    return {attempt.case_id: attempt for attempt in project.attempts() if attempt.model == model}


def work(attempt):
    return attempt.steps, attempt.tool_calls, attempt.read_chars


def ideal(attempt):
    return attempt.ideal_steps, attempt.ideal_tool_calls, attempt.ideal_read_chars


@pytest.mark.parametrize(("tools", "expected"), [("files", (4, 6)), ("shell", (3, 2))])
def test_the_reference_model_meets_the_ideal_that_others_are_held_to(project, provider, tools, expected):
    if tools == "shell" and not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")
    provider.agent = answering(lambda request: "Bo Marsh")
    write_suite(project.path, hamlet(), QUESTIONS)
    result = project.evaluate("--model=reference", "--model=idle", f"--eval-tools={tools}", "-rxs")

    reference, real = by_case(project, "reference"), by_case(project, MODEL)
    assert {name for name, attempt in reference.items() if attempt.status != "passed"} == {
        "open-miss",
        "off",
        "bare",
    }
    assert reference["bare"].status == "skipped"
    assert "This one has no `plan`" in reference["bare"].message
    assert "16 failed, 5 passed, 1 skipped, 2 xfailed" in result.stdout.str()
    assert "the key is wrong. No reading of the question gives the key" in result.stdout.str()
    # Whatever the key says, it answers what the corpus does.
    assert reference["off"].answer == "Cy Fenn"

    assert work(reference["sound"])[:2] == expected
    for name in QUESTIONS.keys() - {"stated", "bare"}:
        assert work(reference[name]) == ideal(reference[name]) == ideal(real[name])
        assert (real[name].ideal_source, real[name].ideal_rule) == ("measured", "within_100k")
    assert (ideal(real["stated"]), real["stated"].ideal_source) == ((9, 8, None), "stated")
    assert real["bare"].ideal_source == "estimated"

    statuses = [real[name].key_status for name in ("sound", "open-miss", "off", "bare")]
    assert statuses == ["confirmed", "ambiguous", "wrong", "unplanned"]
    assert "Di Okoro; Cy Fenn" in real["open-miss"].key_note
    assert {(a.status, a.tool_calls) for a in by_case(project, "idle").values()} == {("failed", 0)}


def test_marks_select_by_the_audit_and_not_by_a_tag(project):
    write_suite(project.path, hamlet(), QUESTIONS | {"posing": ("Ed Vance", {"question_type": "confirmed"})})

    def selected(expression):
        output = project.pytest("--collect-only", "-q", "--strict-markers", "-m", expression).stdout.str()
        return [line.partition("::")[2] for line in output.splitlines() if "::" in line]

    assert selected("confirmed") == ["sound", "sum", "quoted", "stated"]
    assert selected("wrong_key or ambiguous") == ["open-hit", "open-miss", "off"]


def test_a_bad_plan_stops_the_run_before_any_call(project, provider):
    write_suite(project.path, hamlet(), {"good": ("Cy Fenn", SOUND), "bad": ("Cy Fenn", [{"rank": "best"}])})
    assert "eval_town.jsonl:2: `plan`: step 1: 'best' is not an order" in project.evaluate().stdout.str()
    assert not provider.requests


def test_context_bench_questions_with_many_calls_or_much_to_read(project, real_data, monkeypatch):
    monkeypatch.setenv("CONTEXTBENCH_DATA", str(real_data))
    shutil.copy(EVALS / "retrieval" / "cloud.eval.toml", project.path)
    chosen = [f"cloud.eval.toml::cb-cloud-{number}[reference]" for number in (0, 45, 76, 78)]
    assert "3 passed, 1 xfailed" in project.evaluate(*chosen, model="reference").stdout.str()
    assert [work(attempt) for attempt in project.attempts()] == [ideal(a) for a in project.attempts()]
