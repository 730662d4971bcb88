import json

import pytest
import typer

from pytest_contextbench.cli.check_judge import command as check_judge
from pytest_contextbench.errors import UserError
from tests.doubles.provider import fault, verdict
from tests.harness import number_in
from tests.saved_runs import attempts, save_run


def checked(capsys, source, judge=None, **options):
    check_judge(str(source), judge, as_json=True, **options)
    return json.loads(capsys.readouterr().out)


def counts(rate):
    return rate["misjudged"], rate["judged"]


def lenient(request):
    """It passes any answer that mentions the key."""
    return verdict(float(f"owner-{number_in(request)}" in request.prompt.partition("<submission>")[2]))


def test_a_lenient_judge_is_found_out(project, provider):
    project.suite(5)
    provider.judge = lenient

    result = project.cli("check-judge", "eval_lockers.jsonl", "--judge=gpt-4o", "--cases=3")

    result.stdout.fnmatch_lines(
        [
            "Judge gpt-4o, on 21 answers to 3 questions",
            "*Wrong answers passed*9 of 15*60.0% (*-*%)",
            "*a hedge*3 of 3*100.0%*",
            "*another key*0 of 3*",
            "*Right answers failed*0 of 6*0.0% (0-*%)",
            "False pass: cb-lockers-? [[]a hedge]",
            "Grading cost $0.0*",
        ]
    )
    assert (result.ret, len(provider.requests)) == (0, 21)


def test_rules_makes_no_mistake_on_the_built_in_suite(capsys):
    found = checked(capsys, "builtin", "rules")

    assert found["misjudged"] == []
    assert found["kinds"]["a hedge"]["judged"] == 40
    assert found["kinds"]["a plan's rival"]["judged"] > 20


def test_a_judge_that_cannot_work_gets_no_rate_and_few_calls(project, provider, capsys):
    provider.judge = lambda request: fault(402, "No credit.")

    with pytest.raises(typer.Exit):
        check_judge(str(project.suite(20)), "gpt-4o", as_json=True)

    out, err = capsys.readouterr()
    assert json.loads(out)["false_pass"] == {"misjudged": 0, "judged": 0, "rate": None, "interval": None}
    assert "leave out 140 ungraded answers" in err
    assert "No credit." in err
    assert len(provider.requests) <= 8


def test_labels_are_compared_with_the_saved_verdicts_or_with_another_judges(tmp_path, capsys):
    work = attempts("PPFFZE")
    work[1] = work[1].but(answer="somebody else")
    run = save_run(tmp_path / "run", work).path
    labels = tmp_path / "labels.csv"
    verdicts = ["pass", "fail", "fail", "fail", "pass", "fail"]
    labels.write_text("case_id,verdict\n" + "".join(f"cb-lockers-{n},{v}\n" for n, v in enumerate(verdicts)))

    saved, again = checked(capsys, run, labels=labels), checked(capsys, run, "rules", labels=labels)

    assert (counts(saved["false_pass"]), counts(saved["false_fail"])) == ((1, 3), (0, 1))
    low, high = saved["agreement"]["interval"]
    assert (saved["agreement"]["rate"], round(low, 2), round(high, 2)) == (0.75, 0.30, 0.95)
    assert [each["answer"] for each in saved["misjudged"]] == ["somebody else"]
    assert (counts(again["false_pass"]), counts(again["false_fail"])) == ((0, 3), (0, 2))


def test_labels_and_a_run_need_each_other(tmp_path):
    run = save_run(tmp_path / "run", attempts("P")).path

    with pytest.raises(UserError, match="needs --labels"):
        check_judge(str(run), "rules")
    with pytest.raises(UserError, match="builtin is not one"):
        check_judge("builtin", "rules", labels=tmp_path / "labels.csv")
