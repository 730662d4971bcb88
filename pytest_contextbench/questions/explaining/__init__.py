"""The known ways to go wrong on a plan, and the words to tell a chain in."""
