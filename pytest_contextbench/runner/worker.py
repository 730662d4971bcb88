"""What one process sets up before any model call, and gives to each attempt: models, agents and judges."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic_core import to_json, to_jsonable_python

from pytest_contextbench.agent.context import AttemptContext
from pytest_contextbench.agent.current import threads_inherit_attempt
from pytest_contextbench.agent.factory import AgentFactory
from pytest_contextbench.agent.limits import STALL_MARGIN_S, Limiter
from pytest_contextbench.agent.recorder import Recorder
from pytest_contextbench.agent.variant import Variant
from pytest_contextbench.agent.warm_up import warm_up
from pytest_contextbench.errors import UserError
from pytest_contextbench.grading.factory import build_judge, variant_record
from pytest_contextbench.grading.judge import Judge, chosen_judge, judge_name
from pytest_contextbench.grading.model_judge import ModelJudge
from pytest_contextbench.models.interception import intercepting_all_models
from pytest_contextbench.models.journal import Journal
from pytest_contextbench.models.providers import TRANSPORT_SETTINGS, build_model
from pytest_contextbench.models.scripted import ScriptedModel
from pytest_contextbench.records.attempt import Attempt, Key, text_digest
from pytest_contextbench.records.manifest import Conditions
from pytest_contextbench.records.prices import Prices
from pytest_contextbench.records.trajectory import Trajectory
from pytest_contextbench.redaction import Redactor, without_secrets
from pytest_contextbench.runner.coordinator import Coordinator
from pytest_contextbench.runner.event_loop import BackgroundLoop
from pytest_contextbench.runner.judges import GatedJudge
from pytest_contextbench.runner.settings import Settings
from pytest_contextbench.tasks.task import Task
from pytest_contextbench.workspace.toolsets import Toolset


class Worker:
    def __init__(
        self,
        name: str,
        variants: Sequence[Variant],
        settings: Settings,
        coordinator: Coordinator,
        *,
        tasks: Collection[Task],
    ) -> None:
        """Raises UserError if a variant cannot work."""
        self.name = name
        self.settings = settings
        self.coordinator = coordinator
        given = [[v.model_kwargs, v.agent_kwargs, v.context] for v in variants]
        self.redactor = Redactor({"variants": given, "tasks": [task.context for task in tasks]})
        self.conditions: dict[str, Conditions] = {}
        self._prices = Prices(settings.prices)
        self._judges: dict[str, Judge] = {}
        self._contexts: dict[str, Callable[..., AttemptContext]] = {}
        self._models: list[BaseChatModel] = []
        self.background = BackgroundLoop()
        self._opened = ExitStack()
        self._opened.callback(self.background.close)
        try:
            self.toolset = Toolset(settings.toolset, settings.sandbox)
            for variant in variants:
                self._load_judge(variant, any(task.needs_judge for task in tasks))
                self._load(variant)
        except BaseException as error:
            self._opened.close()
            if not isinstance(error, UserError):
                raise
            raise UserError(self.redactor.text(str(error))) from None
        self._opened.enter_context(threads_inherit_attempt())
        self._opened.enter_context(intercepting_all_models())

    def warm_up(self) -> None:
        self.background.run(warm_up(self._models))

    def journal(self, key: Key) -> Journal:
        own, earlier = (
            [
                each.model_copy(update={"usage": self._prices.filled_in(each.called, each.usage)})
                for each in saved
            ]
            for saved in self.coordinator.replies(key)
        )
        return Journal(own, earlier, partial(self.coordinator.save_reply, key), self.redactor)

    def context(self, variant: Variant, key: Key, journal: Journal) -> AttemptContext:
        """For one attempt, whose clock starts now."""
        limiter = Limiter(
            key=key,
            variant=variant,
            max_steps=self.settings.max_steps,
            timeout_s=self.settings.timeout_s,
            prices=self._prices,
            account=self.coordinator,
        )
        recorder, conditions = Recorder(limiter, journal), self.conditions[variant.name]
        judge = self._judges.get(chosen_judge(self.settings.judge, variant.model_spec))
        if isinstance(judge, ModelJudge):
            settings = [conditions.judge_variant, conditions.judge_errors]
            judge = GatedJudge(judge, settings, recorder.gate, self.stop_run)
        return self._contexts[variant.name](recorder=recorder, judge=judge, loop=self.background.loop)

    def save(
        self, attempt: Attempt, trajectory: Trajectory | None = None, *, provisional: bool = False
    ) -> Attempt:
        """Save the attempt without its secrets, and return it as saved."""
        # Masking a word of the question or the key would change the grade.
        graded_by = (attempt.question, attempt.expected, attempt.rubric or "", attempt.rubric_vars)
        public = "\n".join(map(str, graded_by)) if attempt.has_key else ""
        redactor = self.redactor.sparing(public)
        texts = attempt.model_dump(include={"question", "answer", "rationale", "cause"})
        clean = Attempt.model_validate(dict(attempt) | redactor.data(texts))
        clean = clean.but(
            message=redactor.message(attempt.message),
            time_limit_s=attempt.time_limit_s or self.settings.timeout_s,
        )
        text = None
        if trajectory is not None:
            text = to_json(
                redactor.data(trajectory.model_dump()), fallback=repr, inf_nan_mode="strings"
            ).decode()
        (self.coordinator.save_provisionally if provisional else self.coordinator.save)(clean, text)
        return clean

    def stop_run(self, reason: str) -> None:
        """Attempts in flight carry on, since what they have cost would otherwise be lost."""
        self.coordinator.stop(self.redactor.message(reason), False)

    def stop_variant(self, name: str, reason: str) -> None:
        self.coordinator.stop_variant(name, self.redactor.message(reason))

    def close(self) -> None:
        with self._opened:
            for judge in self._judges.values():
                self.background.run(judge.close())

    def _load_judge(self, variant: Variant, needed: bool) -> None:
        settings = self.settings
        name = chosen_judge(settings.judge, variant.model_spec)
        try:
            judge = self._judges[name] = self._judges.get(name) or build_judge(
                name, self._prices, settings.judge_variant, clamp=settings.judge_errors == "zero"
            )
        except UserError:
            if needed or settings.judge:
                raise
            return
        if isinstance(judge, ModelJudge):
            self._check_price(judge.priced_as)

    def _check_price(self, spec: str) -> None:
        if not self._prices.knows(spec) and self.settings.budget_usd is not None:
            raise UserError(
                f"--eval-budget cannot be enforced because {spec} has no known price; "
                f"give one with --eval-price {spec}=INPUT,OUTPUT (USD per million tokens)"
            )

    def _load(self, variant: Variant) -> None:
        settings, spec = self.settings, variant.model_spec
        kwargs = {} if variant.self_check else variant.model_kwargs
        factory = AgentFactory(variant)
        model = (
            ScriptedModel(model_name=spec, cache=False)
            if variant.self_check
            else build_model(spec, kwargs, settings.timeout_s + STALL_MARGIN_S)
        )
        self._check_price(spec)
        self._models.append(model)
        self._contexts[variant.name] = partial(
            AttemptContext,
            variant=variant,
            model=model,
            agent=self._opened.enter_context(
                self.background.holding(factory.call(model, self.toolset.backend))
            ),
            factory=factory,
            toolset=self.toolset,
            judge_errors=settings.judge_errors,
            redact=self.redactor.text,
        )
        self.conditions[variant.name] = Conditions(
            model_spec=None if spec == variant.name else spec,
            model_kwargs=self._as_stored({k: v for k, v in kwargs.items() if k not in TRANSPORT_SETTINGS}),
            agent=variant.agent,
            agent_digest=factory.digest,
            agent_kwargs=self._as_stored(variant.agent_kwargs, keep_plain_keys=True),
            system_prompt_digest=variant.system_prompt and text_digest(variant.system_prompt),
            context=None
            if variant.context is None
            else self._as_stored(variant.context, keep_plain_keys=True),
            toolset=self.toolset.name,
            judge=judge_name(settings.judge, spec),
            judge_variant=variant_record(settings.judge_variant),
            judge_errors=settings.judge_errors,
            max_steps=settings.max_steps,
        )

    def _as_stored(self, settings: Mapping[str, Any], *, keep_plain_keys: bool = False) -> Any:
        """As they will be read back, so that a TOML date still equals itself when the run is resumed."""
        plain = to_jsonable_python(dict(settings), inf_nan_mode="strings")
        return self.redactor.data(without_secrets(plain, keep_plain_keys=keep_plain_keys))
