"""Questions that carry their proof: corpus tables, query plans, the solver, the audit and the generator."""
