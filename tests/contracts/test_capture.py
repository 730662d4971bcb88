"""What plugin/output.py relies on in pytest."""

CONFTEST = """
import logging, sys

streams = set()

def pytest_runtest_logstart(): streams.add(sys.stdout)
def pytest_runtest_setup(): streams.add(sys.stdout)
def pytest_runtest_call():
    streams.add(sys.stdout)
    assert "LogCaptureHandler" in [type(handler).__name__ for handler in logging.root.handlers]
def pytest_terminal_summary(terminalreporter): terminalreporter.write_line(f"{len(streams)} streams")
"""


def test_pytest_swaps_between_two_streams_and_logs_through_its_capture_handler(project):
    project.write("conftest.py", CONFTEST)
    project.write("test_two.py", "def test_a(): pass\ndef test_b(): pass")

    result = project.pytest()

    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(["2 streams"])
