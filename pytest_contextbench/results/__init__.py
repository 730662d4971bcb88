"""The attempt record, the run directory, and every number computed from them."""
