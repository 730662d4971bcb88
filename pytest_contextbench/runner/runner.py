"""All that a process sets up once, before any model call: models, agents, judges and prices."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from pydantic_core import to_json

from pytest_contextbench.agent.factory import Agent, AgentFactory
from pytest_contextbench.agent.limits import STALL_MARGIN_S, Meter
from pytest_contextbench.agent.recorder import Recorder
from pytest_contextbench.agent.warm_up import warm_up
from pytest_contextbench.errors import UserError
from pytest_contextbench.grading.choosing import build_judge
from pytest_contextbench.grading.judge import RULES, Judge, judge_name
from pytest_contextbench.models import provider_errors
from pytest_contextbench.models.providers import TRANSPORT_SETTINGS, build_model
from pytest_contextbench.models.scripted import Script, ScriptedModel
from pytest_contextbench.records.attempt import SELF_CHECKS, Attempt
from pytest_contextbench.records.manifest import Conditions
from pytest_contextbench.records.prices import Prices
from pytest_contextbench.records.trajectory import Trajectory
from pytest_contextbench.redaction import Redactor, without_secrets
from pytest_contextbench.runner.coordinator import Books
from pytest_contextbench.runner.pool import Pool
from pytest_contextbench.runner.settings import Settings
from pytest_contextbench.workspace.toolsets import build_toolset


@dataclass(frozen=True, kw_only=True)
class Contestant:
    spec: str
    model: BaseChatModel
    agent: Agent
    """Serves every case, as building an agent costs more than a short attempt does."""
    judge: Judge | None
    """None if the default judge has no credentials and no case needs it."""
    conditions: Conditions

    def following(self, script: Script | None) -> AbstractContextManager[None]:
        return self.model.following(script) if isinstance(self.model, ScriptedModel) else nullcontext()


class Engine:
    def __init__(self, settings: Settings, books: Books, *, worker: str, graded: Collection[str]) -> None:
        """`graded` are the models that have cases to answer, and so cannot do without their judge."""
        self.settings = settings
        self.books = books
        self.worker = worker
        self.redactor = Redactor({"models": list(settings.models.values())})
        self._prices = Prices(settings.prices)
        self._judges: dict[str, Judge] = {}
        try:
            self.toolset = build_toolset(settings)
            self.factory = AgentFactory(settings.agent)
            self.contestants = {spec: self._enter(spec, spec in graded) for spec in settings.models}
        except UserError as error:
            raise UserError(self.redactor.text(str(error))) from None
        self.pool = Pool(books, concurrency=settings.concurrency, worker=worker)

    def warm_up(self) -> None:
        self.pool.call(warm_up(contestant.model for contestant in self.contestants.values()))

    def recorder(self, model: str) -> Recorder:
        return Recorder(Meter(model, self.settings, self._prices, self.books))

    def save(self, attempt: Attempt, trajectory: Trajectory | None = None) -> Attempt:
        """Save the attempt without its secrets, and return it as saved."""
        # Masking a word of the case itself would change its grade.
        case = (
            f"{attempt.question}\n{attempt.expected}\n{attempt.rubric_vars}" if attempt.kind == "case" else ""
        )
        redactor = self.redactor.sparing(case)
        texts = attempt.model_dump(include={"question", "answer", "message", "rationale", "cause"})
        clean = Attempt.model_validate(dict(attempt) | redactor.data(texts))
        clean = clean.but(time_limit_s=attempt.time_limit_s or self.settings.timeout_s)
        text = None
        if trajectory is not None:
            data = redactor.data(trajectory.model_dump())
            text = to_json(data, fallback=repr, inf_nan_mode="strings").decode()
        self.books.save(clean, text)
        return clean

    def stop_if_hopeless(self, model: str, recorder: Recorder) -> None:
        if recorder.fault is not None and provider_errors.is_fatal(recorder.fault):
            self.stop(f"{model} cannot be used: {provider_errors.describe(recorder.fault)}")

    def stop(self, reason: str) -> None:
        """Attempts in flight carry on, since what they have cost would otherwise be lost."""
        self.books.stop(self.redactor.text(reason), False)

    def close(self) -> None:
        try:
            self.pool.call(self.pool.cancel())
            for judge in self._judges.values():
                self.pool.call(judge.close())
        finally:
            self.pool.close()

    def _enter(self, spec: str, needs_judge: bool) -> Contestant:
        settings, scripted = self.settings, spec in SELF_CHECKS
        kwargs = {} if scripted else settings.models[spec]
        model = (
            ScriptedModel(model_name=spec)
            if scripted
            else build_model(spec, kwargs, settings.timeout_s + STALL_MARGIN_S)
        )
        name = judge_name(settings.judge, spec)
        try:
            if name not in self._judges:
                self._judges[name] = build_judge(name, self._prices)
        except UserError:
            if needs_judge or settings.judge:
                raise
        for paid in (spec, name) if name in self._judges and name != RULES else (spec,):
            if not self._prices.knows(paid) and settings.budget_usd is not None:
                raise UserError(
                    f"--eval-budget cannot be kept, as {paid} has no known price; "
                    f"give one with --eval-price {paid}=INPUT,OUTPUT (USD for a million tokens)"
                )
        conditions = Conditions(
            model_kwargs=without_secrets({k: v for k, v in kwargs.items() if k not in TRANSPORT_SETTINGS}),
            agent=settings.agent,
            agent_digest=self.factory.digest,
            toolset=self.toolset.name,
            judge=name,
            judge_errors=settings.judge_errors,
            max_steps=settings.max_steps,
        )
        agent = self.factory.build(model, self.toolset.backend)
        return Contestant(
            spec=spec, model=model, agent=agent, judge=self._judges.get(name), conditions=conditions
        )
