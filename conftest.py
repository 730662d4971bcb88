"""The fixtures of the project's own tests. The evals in tests/evals use none of them."""

pytest_plugins = ["pytester", "tests.harness"]
