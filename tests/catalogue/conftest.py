import shutil

import pytest

from tests.harness import EVALS


@pytest.fixture
def shipped(project):
    """A project that holds a copy of the Python evals."""
    ignore = shutil.ignore_patterns("*.toml", "*.jsonl", "__pycache__")
    shutil.copytree(EVALS, project.path / "tests" / "evals", ignore=ignore)
    return project
