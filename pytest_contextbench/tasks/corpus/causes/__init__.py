"""Finds why an attempt failed, from its plan and trajectory alone. docs/metrics.md states the rules."""
