"""Run by Harbor's Python: `load_dataset.py DIR COUNT` fails unless Harbor loads exactly COUNT tasks."""

import asyncio
import sys
from pathlib import Path

from harbor.models.dataset.manifest import DatasetManifest
from harbor.models.job.config import DatasetConfig
from harbor.models.task.task import Task

if __name__ == "__main__":
    folder, expected = Path(sys.argv[1]), int(sys.argv[2])
    DatasetManifest.from_toml_file(folder / "dataset.toml")
    tasks = [Task(found.path) for found in asyncio.run(DatasetConfig(path=folder).get_task_configs())]
    # Harbor skips an invalid task in silence.
    if len(tasks) != expected:
        sys.exit(f"Harbor loaded {len(tasks)} tasks from {folder}, not {expected}")
    for task in tasks:
        for phase in (task.config.agent, task.config.verifier):
            assert phase.explicit_phase_policy().network_mode == "allowlist", task.name
    print(f"Harbor loaded {len(tasks)} tasks")
