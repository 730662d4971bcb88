"""The judges: a model with a rubric, or rules."""
