"""What tells one experiment from another."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from pytest_contextbench.analysis.provenance import provenance
from pytest_contextbench.records.attempt import SELF_CHECKS, Attempt
from pytest_contextbench.records.saved_run import SavedRun
from pytest_contextbench.suites.case import IDEAL_RULE

_IN_FORMAT_1 = ("model_kwargs", "agent", "agent_digest", "toolset", "judge", "judge_errors", "max_steps")


def experiment_metadata(run: SavedRun, first: Attempt) -> dict[str, Any]:
    """Of the variant that made `first`. `settings` is a digest of all that runs must share to be averaged."""
    manifest, model = run.manifest, first.model
    conditions = manifest.models[model].model_dump(mode="json")
    # Later keys count only if set, so that an older run finds the experiment that it already has.
    settings = {key: value for key, value in conditions.items() if value or key in _IN_FORMAT_1}
    settings |= {"model": model, "sdk_version": manifest.sdk_version}
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]
    spec, origin = manifest.models[model].model_spec or model, provenance([run]).agreed()
    found = settings | origin | {"settings": digest, "model_spec": spec, "self_check": spec in SELF_CHECKS}
    rules = (a.ideal_rule for a in (*run.attempts.values(), first) if a.model == model and a.ideal_rule)
    found["ideal_rule"] = next(rules, IDEAL_RULE)
    # `models`, `git` and `revision_id` are the names that LangSmith's own runner and pages use.
    found["models"] = [spec]
    if commit := origin["git_commit"]:
        found["git"] = {"commit": commit, "dirty": origin["git_dirty"]}
        found["revision_id"] = str(commit)[:12] + "-dirty" * bool(origin["git_dirty"])
    if prompt := manifest.system_prompts.get(model) or _prompt_as_sent(run, first):
        found["system_prompt"] = prompt
    return found


def _prompt_as_sent(run: SavedRun, first: Attempt) -> str:
    """For an agent that builds its own prompt, from an attempt whose eval added nothing to it."""
    own = (a for a in (first, *run.attempts.values()) if a.model == first.model and not a.task_set_prompt)
    saved = next(filter(None, (run.trajectory(attempt) for attempt in own if attempt.prompt_digest)), None)
    return saved.system_prompt if saved else ""
