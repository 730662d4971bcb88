import re
from importlib.metadata import version


def test_everyday_commands_come_first_and_only_ci_is_left_unplaced(project):
    text = project.cli("--help").stdout.str()

    _options, first, *_, last = re.split(r"\n\n(?=\w.*:\n)", text)[1:]
    assert re.findall(r"(?m)^  (\w+)", first) == ["init", "fetch", "report", "compare", "show", "history"]
    assert (last.split()[0], re.findall(r"(?m)^  (\w+)", last)) == ("Other:", ["ci"])


def test_the_usual_spellings_of_version_and_help(project):
    assert project.cli("--version").outlines == [f"pytest-contextbench {version('pytest-contextbench')}"]
    assert project.cli("import", "trace", "-h").outlines[0].startswith("Usage: contextbench import trace")
