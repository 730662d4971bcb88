"""Finds why an attempt failed, from its plan and trajectory alone. docs/failures.md states the rules."""
