"""Things to attempt. Each kind of task has a folder."""
