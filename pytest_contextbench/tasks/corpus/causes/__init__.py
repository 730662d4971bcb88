"""Says why an attempt failed, from its plan and trajectory alone. docs/failures.md states the rules."""

from pytest_contextbench.tasks.corpus.causes.inquiry import explained

__all__ = ["explained"]
