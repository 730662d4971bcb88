"""Models, workspaces and agents: one attempt from start to end."""
