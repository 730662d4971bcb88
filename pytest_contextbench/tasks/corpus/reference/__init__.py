"""The reference model's script for a question, and the ideal that is measured from it."""
