"""Says why an attempt failed, from its plan and trajectory alone. docs/failures.md states the rules."""

from pytest_contextbench.running.explaining.inquiry import explained

__all__ = ["explained"]
