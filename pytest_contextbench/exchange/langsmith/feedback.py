"""An attempt's status and metrics, as LangSmith feedback."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_contextbench.analysis.metrics import ATTEMPT_METRICS, measure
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


def feedback_for(attempt: Attempt) -> dict[str, Feedback]:
    """By key. An error gets no score, so that it enters none of the experiment's averages."""
    found = {STATUS: Feedback(value=attempt.status, comment=attempt.message or None)}
    if not attempt.scored:
        return found
    metrics = measure([attempt])
    for name in ATTEMPT_METRICS:
        if (score := getattr(metrics, name)) is not None:
            note = f"Capped; the true value is {score:g}." if score > _LARGEST_SCORE else None
            found[name] = Feedback(score=min(score, _LARGEST_SCORE), comment=note)
    found["score"] = Feedback(score=metrics.mean_score, comment=attempt.rationale or attempt.message or None)
    if cause := attempt.cause:
        found["cause"] = Feedback(value=cause.name, comment="\n".join([cause.summary, *cause.details]))
    return found
