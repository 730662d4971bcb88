from tests.doubles.provider import play, tool

READS_A_FILE = """
import pytest
from pytest_contextbench import call

@pytest.mark.eval_category("file_operations")
def test_port(run_agent):
    run = run_agent(
        "Which port is in /a.conf?",
        files={"/a.conf": "port=8012"},
        ideal=[call("read_file", file_path="/a.conf"), "8012"],
    )
    assert "8012" in run.answer
    assert "8012" in run.calls("read_file")[0].result

def test_ordinary():
    assert True
"""


def test_a_python_eval_is_an_attempt_and_an_ordinary_test_is_not(project, provider):
    project.write("test_files.py", READS_A_FILE)
    provider.agent = play(tool("ls", path="/"), tool("read_file", file_path="/a.conf"), "It is 8012.")

    result = project.evaluate("--model=reference", "--model=idle")

    result.assert_outcomes(passed=3, failed=1)
    idle, real, reference = project.attempts()
    assert (idle.status, idle.reason) == ("failed", "assertion")
    assert (real.case_id, real.category, real.status) == ("test_port", "file_operations", "passed")
    assert (real.steps, real.tool_calls, real.ideal_steps, real.ideal_tool_calls) == (3, 2, 2, 1)
    assert (reference.status, reference.steps, reference.tool_calls) == ("passed", 2, 1)
