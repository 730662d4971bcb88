"""What a task runs with: the variant, its agent, the recorder and the limits."""
