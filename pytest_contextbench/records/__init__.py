"""What is stored: attempts, trajectories, the run directory and prices."""
