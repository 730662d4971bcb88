"""An attempt's status and metrics, as LangSmith feedback."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_contextbench.analysis.metrics import ATTEMPT_METRICS, IDEAL_METRICS, measure
from pytest_contextbench.records.attempt import Attempt

STATUS = "status"
# LangSmith refuses a larger score.
_LARGEST_SCORE = 99_999.9999


@dataclass(frozen=True, kw_only=True)
class Feedback:
    score: float | None = None
    value: str | None = None
    comment: str | None = None


SUPERSEDED = Feedback(value="superseded", comment="This attempt was run again. The later run counts.")


def key_suffix(attempt: Attempt, experiment_rule: str) -> str:
    """LangSmith averages by key, so ratios under another rule than the experiment's get keys of their own."""
    return "" if attempt.ideal_rule in (None, experiment_rule) else f"_{attempt.ideal_rule}"


def feedback_for(attempt: Attempt, experiment_rule: str) -> dict[str, Feedback]:
    """By key. An error gets no score, so that it enters none of the experiment's averages."""
    found = {STATUS: Feedback(value=attempt.status, comment=attempt.message or None)}
    if not attempt.scored:
        return found
    metrics = measure([attempt])
    for name in ATTEMPT_METRICS:
        if (score := getattr(metrics, name)) is not None:
            note = f"Capped; the true value is {score:g}." if score > _LARGEST_SCORE else None
            key = name + key_suffix(attempt, experiment_rule) if name in IDEAL_METRICS else name
            found[key] = Feedback(score=min(score, _LARGEST_SCORE), comment=note)
    found["score"] = Feedback(score=metrics.mean_score, comment=attempt.rationale or attempt.message or None)
    if cause := attempt.cause:
        found["cause"] = Feedback(value=cause.name, comment="\n".join([cause.summary, *cause.details]))
    return found
