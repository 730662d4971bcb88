HEAVY = ("deepagents", "langchain_core", "openai", "pydantic", "rich", "typer", "genai_prices")
ONLY_OURS = ("--disable-plugin-autoload", "-p", "contextbench", "-p", "no:cacheprovider")


def test_it_imports_nothing_heavy_and_writes_nothing(project):
    project.write("data.jsonl", "not ours")
    project.write(
        "test_app.py",
        f"""
import sys, pytest

@pytest.fixture
def model():
    return "theirs"

def test_own_fixture(model):
    assert model == "theirs"
    assert not set({HEAVY}) & set(sys.modules)

@pytest.mark.parametrize("judge", [1])
def test_own_parameter(judge):
    assert judge == 1
""",
    )

    result = project.pytester.runpytest_subprocess(*ONLY_OURS)

    result.assert_outcomes(passed=2)
    assert not (project.path / ".contextbench").exists()
    assert not [line for line in result.outlines if "contextbench" in line and not line.startswith("plugins")]


def test_collecting_evals_does_not_import_deepagents(project):
    project.suite(3)
    project.write(
        "conftest.py", "import sys\ndef pytest_unconfigure():\n    print('deepagents' in sys.modules)"
    )

    result = project.pytester.runpytest_subprocess(*ONLY_OURS, "--collect-only", "-q", "--model=openai:x")

    result.stdout.fnmatch_lines(["3 tests collected*", "False"])


def test_a_conftest_keeps_its_own_flags(project):
    project.suite(1)
    project.write(
        "conftest.py",
        "def pytest_addoption(parser):\n    parser.addoption('--model')\n    parser.addoption('--eval-category')",
    )
    project.write(
        "test_app.py",
        "def test_flags(pytestconfig):\n"
        "    assert (pytestconfig.option.model, pytestconfig.option.eval_category) == ('theirs', 'any')",
    )
    theirs = ("--model", "theirs", "--eval-category", "any")

    project.pytest(*theirs).assert_outcomes(passed=1, skipped=1)
    project.pytest(*theirs, "--contextbench-model", "idle").assert_outcomes(passed=1, failed=1)
