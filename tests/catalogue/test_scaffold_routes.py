"""The eval that `init` gives users to copy is as strict and as fair as the shipped ones."""

import pytest

from tests.catalogue.replies import grep, read, valid, write, wrong
from tests.doubles.provider import play


@pytest.mark.parametrize(
    ("due", "replies"),
    [
        wrong(read("/app.conf"), "18012"),
        wrong(write("/app.conf", "port=80"), "8012"),
        valid(grep("port"), "It is **8012**, not the usual 8080."),
    ],
)
def test_the_first_eval_gives_each_route_its_verdict(project, provider, due, replies):
    project.cli("init", "--bare")
    provider.agent = play(*replies)

    project.evaluate("tests/evals/file_operations/test_first_eval.py")

    assert [each.status for each in project.attempts()] == [due]
