"""What a trial's agent did and used, from its result and its ATIF files. The rest is marked as unrecorded."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from pytest_contextbench.errors import UserError
from pytest_contextbench.exchange.atif.reading import AtifRun, read_atif
from pytest_contextbench.exchange.harbor.trial import OUR_AGENT, AgentResult, Phase, Timing, Trial
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.trajectory import TOKEN_COUNTS, Trajectory, Usage, all_calls

_VERIFIER_OUTPUT_BYTES = 900


def with_work(
    attempt: Attempt, trial: Trial, folder: Path | None, warn: Callable[[str], None]
) -> tuple[Attempt, Trajectory | None]:
    phases = [phase for phase in trial.phases if phase.agent_execution or phase.agent_result] or trial.phases
    read = [_atif(_folder_of(phase, folder), warn) if folder else None for phase in phases]
    trajectory = None
    if parts := [each.trajectory for each in read if each]:
        trajectory = parts[0].model_copy(update={"turns": [turn for part in parts for turn in part.turns]})
        turns = trajectory.turns
        attempt = attempt.with_work(trajectory, 0.0).but(
            question=turns[0].prompt if turns else "",
            answer=turns[-1].answer if turns else None,
            # Many agents put the task, or the name of its container, into their system prompt.
            task_set_prompt=True,
            task_set_tools=True,
        )
    steps = _sum([each.model_calls if each else None for each in read])
    figures = {
        "steps": steps,
        "tool_calls": _tool_calls(trajectory) if trajectory and steps is not None else None,
        "latency_s": _sum([(phase.agent_execution or Timing()).seconds for phase in phases]),
        "duration_s": trial.seconds,
    }
    # A call with no result may have had one that its agent did not record.
    has_results = trajectory and all(call.result is not None for call in all_calls(trajectory.steps))
    attempt = attempt.but(
        **{name: value or 0 for name, value in figures.items()},
        unrecorded=(*(name for name, value in figures.items() if value is None), "judge_usage"),
        read_chars=attempt.read_chars if figures["tool_calls"] is not None and has_results else None,
        rationale=_verifier_output(_folder_of(phases[-1], folder)) if folder else "",
    )
    if trial.agent_never_ran:
        return attempt, trajectory
    is_ours = trial.agent_info.name == OUR_AGENT
    total = Usage.total(_usage(phase, atif, is_ours) for phase, atif in zip(phases, read, strict=True))
    split = attempt.usage
    if split.cost_usd != total.cost_usd or split.input_tokens != total.input_tokens or not total.input_tokens:
        # The steps do not add up to the total, so they cannot tell the subagents' share.
        rest = Usage(cost_usd=total.cost_usd and 0.0, unrecorded=total.unrecorded)
        unrecorded = (*attempt.unrecorded, "subagent_usage")
        return attempt.but(agent_usage=total, subagent_usage=rest, unrecorded=unrecorded), trajectory
    own = attempt.agent_usage.model_copy(update={"unrecorded": total.unrecorded})
    return attempt.but(agent_usage=own), trajectory


def _tool_calls(trajectory: Trajectory) -> int | None:
    """An agent that has no tools parses commands out of text, and records none however many it ran."""
    count = len(all_calls(trajectory.steps))
    return count if count or trajectory.tools or not trajectory.steps else None


def _usage(phase: Phase, atif: AtifRun | None, is_ours: bool) -> Usage:
    """As the result states it, or else as a trajectory that lacks no part does."""
    stated = phase.agent_result or AgentResult()
    traced = atif.usage if atif and atif.usage and atif.model_calls is not None else Usage(cost_usd=None)
    if atif and atif.model_calls == 0 and stated.n_input_tokens == 0:
        return Usage()  # It ended before its first reply.
    given = {
        "input_tokens": stated.n_input_tokens,
        "cached_tokens": stated.n_cache_tokens,
        "output_tokens": stated.n_output_tokens,
    }
    counts = {name: given.get(name) or getattr(traced, name) for name in TOKEN_COUNTS}
    # Other agents also write 0 for what they did not count, or could not price. No real call is empty.
    counted = counts["input_tokens"] > 0
    unrecorded = tuple(
        name for name, count in counts.items() if not count and (given.get(name) is None or not counted)
    )
    cost = stated.cost_usd if is_ours else stated.cost_usd or traced.cost_usd or None
    return Usage(**counts, cost_usd=cost and round(cost, 10), unrecorded=unrecorded)


def _sum(parts: list[float | None]) -> float | None:
    known = [part for part in parts if part is not None]
    return sum(known) if len(known) == len(parts) else None


def _folder_of(phase: Phase, trial: Path) -> Path:
    return trial / "steps" / Path(phase.step_name).name if phase.step_name else trial


def _is_own_file(path: Path) -> bool:
    """The container writes to these folders, as another user, and a link could lead to any file of ours."""
    return os.access(path, os.R_OK) and path.is_file() and not path.is_symlink()


def _atif(folder: Path, warn: Callable[[str], None]) -> AtifRun | None:
    if not _is_own_file(path := folder / "agent" / "trajectory.json"):
        return None
    try:
        found = read_atif(path)
    except UserError as error:
        warn(f"a trajectory was left out: {error}")
        return None
    for warning in found.warnings:
        warn(warning)
    return found


def _verifier_output(folder: Path) -> str:
    if not _is_own_file(path := folder / "verifier" / "test-stdout.txt"):
        return ""
    with path.open("rb") as file:
        start = file.seek(max(path.stat().st_size - _VERIFIER_OUTPUT_BYTES, 0))
        text = file.read().decode(errors="replace")
    # Half a line could hold half a secret, which would not be masked.
    return (text.partition("\n")[2] if start else text).strip()
