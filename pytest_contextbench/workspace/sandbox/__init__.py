"""The sandboxes behind `--eval-tools shell`: bubblewrap, or the user's own."""
