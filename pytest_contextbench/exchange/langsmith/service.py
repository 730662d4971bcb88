"""Writes experiments, traces and feedback to LangSmith. Every call is safe to repeat after an error."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar
from uuid import UUID, uuid5

from langsmith import Client
from langsmith.schemas import TracerSession
from langsmith.utils import LangSmithConflictError, LangSmithNotFoundError
from urllib3.util import Retry

from pytest_contextbench.analysis.provenance import provenance
from pytest_contextbench.errors import UserError
from pytest_contextbench.exchange.langsmith import account
from pytest_contextbench.exchange.langsmith.feedback import STATUS, SUPERSEDED, feedback_for
from pytest_contextbench.exchange.langsmith.traces import accepted_start, in_batches, tags_of, trace_of
from pytest_contextbench.records.attempt import SELF_CHECKS, Attempt
from pytest_contextbench.records.links import ExperimentLink
from pytest_contextbench.records.saved_run import SavedRun
from pytest_contextbench.records.trajectory import Trajectory
from pytest_contextbench.redaction import Redactor

Found = TypeVar("Found")

_ADDED_IN_FORMAT_2 = ("model_spec", "agent_kwargs", "system_prompt_digest", "context")


@dataclass(frozen=True, kw_only=True)
class Experiment:
    id: UUID
    dataset_id: UUID
    name: str
    start_time: datetime
    project_url: str
    name_was_taken: bool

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
        self._examples: set[UUID] = set()
        self._experiments: dict[tuple[str, str], Experiment] = {}
        self._opening = threading.Lock()
        self._dropped: dict[int, Exception] = {}
        """By thread. The client tells of a refused batch only through a callback."""
        self._client = Client(
            api_key=account.api_key(),
            # Its own queue confirms nothing, and holds up the exit for minutes when the server is down.
            auto_batch_tracing=False,
            # If the client fetched this and failed once, it would assume an old server from then on.
            info={"instance_flags": {"dataset_examples_multipart_enabled": True}},
            retry_config=Retry(
                total=2,
                backoff_factor=0.1,
                allowed_methods=None,
                status_forcelist=(500, 502, 503, 504),
                raise_on_status=False,
                respect_retry_after_header=False,
            ),
            timeout_ms=(5_000, 20_000),
            tracing_mode="langsmith",
            tracing_sampling_rate=1.0,
            omit_traced_runtime_info=True,
            tracing_error_callback=lambda error: self._dropped.update({threading.get_ident(): error}),
        )

    def experiment(self, run: SavedRun, model: str) -> Experiment:
        with self._opening:
            if (run.manifest.id, model) not in self._experiments:
                self._experiments[run.manifest.id, model] = self._open(run, model)
            return self._experiments[run.manifest.id, model]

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
        for key, feedback in feedback_for(attempt).items():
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
        for batch in in_batches(self.redactor.data(run) | {"session_id": experiment.id} for run in runs):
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
        example_id = uuid5(experiment.dataset_id, content)
        if example_id not in self._examples:
            _read_or_create(
                lambda: self._client.read_example(example_id),
                lambda: self._client.create_example(
                    inputs=self.redactor.data(inputs),
                    reference_outputs=self.redactor.data(outputs),
                    metadata=tags_of(attempt),
                    dataset_id=experiment.dataset_id,
                    # So that it is in the version of the dataset with which the experiment began.
                    created_at=experiment.start_time,
                    example_id=example_id,
                ),
            )
            self._examples.add(example_id)
        return example_id

    def _open(self, run: SavedRun, model: str) -> Experiment:
        manifest = run.manifest
        conditions = manifest.models[model].model_dump(mode="json")
        # Unset new keys are left out, so that a format 1 run finds the experiment that it already has.
        settings = {key: value for key, value in conditions.items() if value or key not in _ADDED_IN_FORMAT_2}
        settings |= {"model": model, "sdk_version": manifest.sdk_version}
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]
        spec = manifest.models[model].model_spec or model
        details = {"model_spec": spec, "self_check": spec in SELF_CHECKS, **provenance([run]).agreed()}
        metadata = self.redactor.data(settings | details) | {"settings": digest}
        label = f"{model} (self-check)" if spec in SELF_CHECKS else model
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
