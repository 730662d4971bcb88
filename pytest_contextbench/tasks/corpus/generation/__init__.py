"""Generates a suite from a seed: a corpus, plans that have one answer on it, and their wording."""
