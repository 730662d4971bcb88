"""Chat models: providers, their errors, retries, and the scripted self-checks."""
