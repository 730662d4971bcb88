from dataclasses import dataclass

import pytest

from pytest_contextbench.tasks.python.sources import parameters_digest, suite_info

A, B, MARK = 'pytest.mark.eval_category("memory")', "pytest.mark.hard", "pytest.mark.eval_concurrent"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"\npytestmark = {MARK}\n"),
        ("", f"@{MARK}\n"),
        (f"pytestmark = {A}\n", f"pytestmark = [{A}, {MARK}]\n"),
        (f"pytestmark = [{A}, {B}]\n", f"pytestmark = [{A}, {B}, {MARK}]\n"),
    ],
)
def test_adding_the_concurrent_mark_keeps_the_digest(tmp_path, before, after):
    digests = []
    for number, marks in enumerate((before, after, f"@{B}\n")):
        (file := tmp_path / f"test_{number}.py").write_text(f"import pytest\n{marks}def test_a(): pass\n")
        digests.append(suite_info(file, [], tmp_path).digest)

    assert digests[0] == digests[1] != digests[2]


def test_the_projects_modules_are_followed_through_every_kind_of_import(tmp_path):
    files = {
        "evals/test_a.py": "import json, app.tools\ndef test_a(): from helper import x",
        "evals/helper.py": "",
        "app/__init__.py": "",
        "app/tools.py": "from . import crm\nfrom .text.words import ALL",
        "app/crm.py": "import app.tools",
        "app/text/words.py": "",
        "app/unused.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    sources = suite_info(tmp_path / "evals/test_a.py", [], tmp_path).sources

    assert set(sources) == {
        "helper.py",
        *(f"../app/{m}.py" for m in ("__init__", "tools", "crm", "text/words")),
    }


def test_parameters_count_by_their_data_and_not_by_their_address():
    @dataclass
    class Row:
        key: str

    assert parameters_digest({"row": Row("a")}) != parameters_digest({"row": Row("b")})
    assert parameters_digest({"client": object()}) == parameters_digest({"client": object()})
