"""What plugin/timeouts.py relies on in pytest-timeout."""

EVALS = """
import time
import pytest
from pytest_contextbench.plugin.timeouts import cancel_timer, is_timeout, timeout_of

@pytest.mark.timeout(0.5)
def test_cancelled(request):
    cancel_timer(request.node)
    time.sleep(0.7)
    assert timeout_of(request.node) == 0.5

def test_recognised(request):
    with pytest.raises(pytest.fail.Exception) as raised:
        time.sleep(30)
    assert is_timeout(raised.value) and timeout_of(request.node) == 0.4
"""


def test_its_limit_can_be_read_its_timer_cancelled_and_its_failure_recognised(project):
    project.write("test_limits.py", EVALS)

    project.pytest("--timeout=0.4").assert_outcomes(passed=2)
