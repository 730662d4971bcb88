"""The reference model's route through a question, and its size."""
