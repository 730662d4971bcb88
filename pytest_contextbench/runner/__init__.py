"""Runs attempts: the lifecycle, the scheduler, claims and the budget."""
