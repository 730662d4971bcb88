"""Evals written as Python functions."""
