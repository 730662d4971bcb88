"""Exports a suite as tasks for Harbor."""
