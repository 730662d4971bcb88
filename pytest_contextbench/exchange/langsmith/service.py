"""Writes experiments, traces and feedback to LangSmith. Every call is safe to repeat after an error."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, TypeVar
from uuid import UUID, uuid5

from langsmith.schemas import TracerSession
from langsmith.utils import LangSmithConflictError, LangSmithNotFoundError

from pytest_contextbench.errors import UserError
from pytest_contextbench.exchange.langsmith import account
from pytest_contextbench.exchange.langsmith.client import build_client
from pytest_contextbench.exchange.langsmith.experiment_metadata import experiment_metadata
from pytest_contextbench.exchange.langsmith.feedback import STATUS, SUPERSEDED, feedback_for
from pytest_contextbench.exchange.langsmith.traces import (
    accepted_start,
    in_batches,
    tags_of,
    trace_of,
    with_settings,
)
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.links import ExperimentLink
from pytest_contextbench.records.migrations import UNLIMITED_READING
from pytest_contextbench.records.saved_run import SavedRun
from pytest_contextbench.records.trajectory import Trajectory
from pytest_contextbench.redaction import Redactor

Found = TypeVar("Found")

_MOST_DELETIONS = 20


@dataclass(frozen=True, kw_only=True)
class Experiment:
    id: UUID
    dataset_id: UUID
    name: str
    start_time: datetime
    project_url: str
    name_was_taken: bool
    ideal_rule: str
    """The rule of the measured ideals behind its `step_ratio` and the like."""
    metadata: dict[str, Any]
    """This run's. Another run that shares the experiment may have created it, at another commit."""

    @property
    def link(self) -> ExperimentLink:
        workspace = self.project_url.partition("/projects/p/")[0]
        url = f"{workspace}/datasets/{self.dataset_id}/compare?selectedSessions={self.id}"
        return ExperimentLink(name=self.name, url=url)

    def run_id(self, attempt_id: str) -> UUID:
        # From the experiment's id too, so that a deleted experiment can be filled again.
        return uuid5(self.id, attempt_id)

    def start_of(self, attempt: Attempt) -> datetime:
        # The client looks for an experiment's runs only from the experiment's own start.
        return max(attempt.started_at, self.start_time)

    def trace_url(self, attempt_id: str) -> str:
        return f"{self.project_url}/r/{self.run_id(attempt_id)}"


class Service:
    """Safe to share between threads. It reads the environment once, before any test can patch it."""

    def __init__(self) -> None:
        self.redactor = Redactor()
        self._dataset_name = account.dataset_name()
        self._examples: dict[UUID, UUID] = {}
        """The id in use, by the first id that the case was given."""
        self._experiments: dict[tuple[str, str], Experiment] = {}
        self._opening = threading.Lock()
        self._dropped: dict[int, Exception] = {}
        """By thread. The client tells of a refused batch only through a callback."""
        self._client = build_client(lambda error: self._dropped.update({threading.get_ident(): error}))

    def experiment(self, run: SavedRun, attempt: Attempt) -> Experiment:
        """The one for the attempt's variant."""
        key = run.manifest.id, attempt.model
        with self._opening:
            if key not in self._experiments:
                self._experiments[key] = self._open(run, attempt)
            return self._experiments[key]

    def send(
        self, experiment: Experiment, attempt: Attempt, trajectory: Trajectory | None, *, is_new: bool
    ) -> None:
        """Unless `is_new`, part or all of it may have been sent before, so LangSmith is asked first."""
        run_id = experiment.run_id(attempt.id)
        held = (
            {} if is_new else {each.id: each.value for each in self._client.list_feedback(run_ids=[run_id])}
        )
        # Feedback is sent after its trace, so any feedback shows that the trace is complete.
        if not held:
            self._send_trace(experiment, attempt, trajectory)
        # Only a hint for finding the run, and left out where an earlier upload may have used another time.
        began = experiment.start_of(attempt)
        hint = began if accepted_start(began) == began else None
        for key, feedback in feedback_for(attempt, experiment.ideal_rule).items():
            feedback_id, comment = uuid5(run_id, key), self.redactor.data(feedback.comment)
            if feedback_id not in held:
                with suppress(LangSmithConflictError):
                    self._client.create_feedback(
                        run_id,
                        key,
                        score=feedback.score,
                        value=feedback.value,
                        comment=comment,
                        feedback_id=feedback_id,
                        trace_id=run_id,
                        session_id=experiment.id,
                        start_time=hint,
                        stop_after_attempt=1,
                    )
            elif key == STATUS and attempt.scored and held[feedback_id] != feedback.value:
                self._client.update_feedback(feedback_id, value=feedback.value, comment=comment)

    def supersede(self, experiment: Experiment, attempt_id: str) -> None:
        """Mark an errored attempt that was run again, if it was ever sent."""
        run_id = experiment.run_id(attempt_id)
        for held in self._client.list_feedback(run_ids=[run_id]):
            if held.id == uuid5(run_id, STATUS) and held.value != SUPERSEDED.value:
                self._client.update_feedback(held.id, value=SUPERSEDED.value, comment=SUPERSEDED.comment)

    def _send_trace(self, experiment: Experiment, attempt: Attempt, trajectory: Trajectory | None) -> None:
        runs = trace_of(
            attempt,
            trajectory,
            began=accepted_start(experiment.start_of(attempt)),
            root_id=experiment.run_id(attempt.id),
            example_id=self._example(experiment, attempt),
        )
        runs[0]["extra"]["metadata"]["git_commit"] = experiment.metadata["git_commit"]
        whole = (with_settings(run, attempt.model_spec, experiment.metadata["model_kwargs"]) for run in runs)
        for batch in in_batches(self.redactor.data(run) | {"session_id": experiment.id} for run in whole):
            self._client.multipart_ingest(create=batch)
            if error := self._dropped.pop(threading.get_ident(), None):
                raise error

    def _example(self, experiment: Experiment, attempt: Attempt) -> UUID:
        # What a Python eval asks can depend on the model's replies, so its example holds only its name.
        inputs, outputs = {"eval": f"{attempt.suite}::{attempt.case_id}"}, {}
        if attempt.has_key:
            inputs, outputs = {"question": attempt.question}, {"answer": attempt.expected}
        # An edited question or key is a new example: earlier experiments keep what they were graded on.
        content = json.dumps([attempt.suite, attempt.case_id, inputs, outputs])
        first_id = uuid5(experiment.dataset_id, content)
        if first_id in self._examples:
            return self._examples[first_id]
        create = partial(
            self._client.create_example,
            inputs=self.redactor.data(inputs),
            reference_outputs=self.redactor.data(outputs),
            metadata=tags_of(attempt),
            dataset_id=experiment.dataset_id,
            # So that it is in the version of the dataset with which the experiment began.
            created_at=experiment.start_time,
        )
        # A deleted example can be neither read nor made again. Every job moves on to the same next id.
        for each in (first_id, *(uuid5(first_id, str(number)) for number in range(_MOST_DELETIONS))):
            with suppress(LangSmithNotFoundError):
                _read_or_create(partial(self._client.read_example, each), partial(create, example_id=each))
                self._examples[first_id] = each
                return each
        raise UserError(f"no example can be made for {attempt.case_id}; name another LANGSMITH_TEST_SUITE")

    def _open(self, run: SavedRun, attempt: Attempt) -> Experiment:
        manifest, metadata = run.manifest, self.redactor.data(experiment_metadata(run, attempt))
        digest = metadata["settings"]
        label = f"{attempt.model} (self-check)" if metadata["self_check"] else attempt.model
        run_name = manifest.experiment or f"{manifest.created_at:%Y%m%d-%H%M%S}-{manifest.id[:8]}"
        wanted = f"{run_name} {label}"
        # Scores from another judge or agent must not be averaged into an experiment of the same name.
        for name in (wanted, f"{wanted} {digest}"):
            project = self._project(name, metadata)
            if project.reference_dataset_id and project.metadata.get("settings") == digest:
                return Experiment(
                    id=project.id,
                    dataset_id=project.reference_dataset_id,
                    name=name,
                    start_time=project.start_time,
                    project_url=project.url or "",
                    name_was_taken=name != wanted,
                    ideal_rule=project.metadata.get("ideal_rule", UNLIMITED_READING),
                    metadata=metadata,
                )
        raise UserError(f"the name {name!r} belongs to another LangSmith project; rename that one")

    def _project(self, name: str, metadata: dict[str, object]) -> TracerSession:
        def create() -> TracerSession:
            dataset = _read_or_create(
                lambda: self._client.read_dataset(dataset_name=self._dataset_name),
                lambda: self._client.create_dataset(self._dataset_name),
            )
            return self._client.create_project(name, metadata=metadata, reference_dataset_id=dataset.id)

        return _read_or_create(lambda: self._client.read_project(project_name=name), create)


def _read_or_create(read: Callable[[], Found], create: Callable[[], Found]) -> Found:
    with suppress(LangSmithNotFoundError):
        return read()
    with suppress(LangSmithConflictError):
        return create()
    return read()  # Another shard won the race.
