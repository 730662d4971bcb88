import inspect
from functools import partial

import pytest

from tests.doubles.provider import fault, matching_judge, play, tool, verdict
from tests.harness import number_in
from tests.tasks.corpus.slipping import MAX_STEPS, QUESTIONS, slipping, write_slips
from tests.workspace import own_sandbox
from tests.workspace.sandboxes import needs_bubblewrap

EVERY_CAUSE = {name: name for name in QUESTIONS}


def causes(project, run="run"):
    return {attempt.case_id: attempt.cause and attempt.cause.name for attempt in project.attempts(run)}


@pytest.mark.parametrize("toolset", ["files", pytest.param("shell", marks=needs_bubblewrap)])
def test_each_slip_is_named_in_the_record_and_in_the_failure(project, provider, toolset):
    write_slips(project)
    provider.agent = partial(slipping, shell=toolset == "shell")

    result = project.evaluate(MAX_STEPS, f"--eval-tools={toolset}")

    result.assert_outcomes(failed=len(QUESTIONS))
    assert causes(project) == EVERY_CAUSE
    result.stdout.fnmatch_lines(
        [
            "Cause:    lookalike_anchor: This is the answer for 'Joseph' in place of 'Jose'.",
            "          Expected chain * | The agent",
            "          1. find pets name 'Jose': Ada Quill * | WENT WRONG HERE; pets.txt read in step 1; its",
            "* | answer implies Di Okoro",
            "Cause:    cut_off_result: The result of * in step 1 was cut off, * never saw pets.txt:330?, *",
        ]
    )


def test_answers_that_are_graded_later_get_their_causes(project, provider):
    suite = write_slips(project)
    provider.agent, provider.judge = slipping, lambda request: fault(500)
    project.evaluate(MAX_STEPS)
    assert causes(project)["other_finalist"] is None

    provider.judge = lambda request: verdict(1)
    project.cli("regrade", "run", "--judge=gpt-4o", "--output=lenient")
    project.cli("regrade", "lenient", "--judge=rules", "--output=strict")
    assert causes(project, "lenient")["other_finalist"] is None
    assert causes(project, "strict") == EVERY_CAUSE

    provider.judge = matching_judge
    provider.requests.clear()
    project.evaluate(MAX_STEPS, "--eval-resume")
    assert (causes(project), provider.agent_requests) == (EVERY_CAUSE, [])

    # With the suite changed, a cause that was found is kept, and no new one is made up.
    suite.write_text(suite.read_text().replace("What of", "And what of"))
    project.cli("regrade", "run", "--judge=rules", "--output=kept")
    project.cli("regrade", "lenient", "--judge=rules", "--output=blind")
    assert [a.cause for a in project.attempts("kept")] == [a.cause for a in project.attempts()]
    assert causes(project, "blind")["other_finalist"] == "unexplained"


def test_a_python_eval_that_hits_a_limit_says_so(project, provider):
    project.write(
        "test_looping.py",
        "import pytest\n\n@pytest.mark.eval_category('tool_use')\n"
        "def test_loops(run_agent):\n    run_agent('Go on.')\n",
    )
    provider.agent = lambda request: tool("ls", path="/")

    result = project.evaluate("--eval-max-steps=2")

    result.stdout.fnmatch_lines(["*Cause:    step_limit", "*Failures: 1 step?limit*"])


@needs_bubblewrap
def test_an_answer_that_cannot_be_fetched_is_an_error_and_keeps_its_trajectory(project, provider):
    project.suite(2)
    project.write(
        "flaky.py",
        inspect.getsource(own_sandbox)
        + "\n\ndef refuse(self, paths):\n    raise ConnectionError('the link is down')\n"
        + "\n\nBox.download_files = refuse\n",
    )
    writes = tool("execute", command="echo owner-0 >/app/answer.txt")
    provider.agent = lambda request: writes if number_in(request) else play(writes)(request)

    project.evaluate("--eval-tools=shell", "--eval-sandbox=flaky:box", "--eval-max-steps=3")

    unfetched, limited = project.attempts()
    assert (unfetched.status, unfetched.reason, unfetched.steps) == ("error", "setup", 2)
    assert "the link is down" in unfetched.message
    assert len(project.saved().trajectory(unfetched).steps) == 2
    # No answer could have saved this one.
    assert (limited.status, limited.reason) == ("failed", "step_limit")


@needs_bubblewrap
def test_an_answer_too_big_to_hand_over_is_too_long(project, provider):
    project.suite(2)
    commands = ["truncate -s 33M /app/answer.txt", "mkdir /app/answer.txt"]
    provider.agent = lambda request: play(tool("execute", command=commands[number_in(request)]))(request)

    project.evaluate("--eval-tools=shell")

    assert [attempt.reason for attempt in project.attempts()] == ["answer_too_long", "no_answer"]
