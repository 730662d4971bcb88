"""Metrics, statistics, comparison, choice and calibration: pure functions of saved attempts."""
