"""The agent for `harbor run`. Only Harbor imports this module, and only it needs the `harbor` extra."""

from __future__ import annotations

import asyncio
import json
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harbor.agents.base import BaseAgent
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed import base as harbor_errors
from harbor.agents.options import AgentOptions
from harbor.environments.base import BaseEnvironment, HealthcheckError
from harbor.models.agent.context import AgentContext
from harbor.models.trial.result import AgentInfo, ModelInfo
from langchain_core.language_models import BaseChatModel
from pydantic import Field

from pytest_contextbench.agent.factory import AgentFactory
from pytest_contextbench.agent.variant import Variant, load_variants, select_variant
from pytest_contextbench.errors import UserError
from pytest_contextbench.exchange.atif.writing import to_atif
from pytest_contextbench.exchange.harbor.attempt import Outcome, attempt_task
from pytest_contextbench.exchange.harbor.container import Container
from pytest_contextbench.exchange.harbor.trial import OUR_AGENT
from pytest_contextbench.models.providers import build_model
from pytest_contextbench.records.prices import Prices
from pytest_contextbench.records.run_writer import write_whole
from pytest_contextbench.redaction import Redactor
from pytest_contextbench.workspace.sandbox.limits import SandboxError

# Well below a task's time limit. A call that hung until that limit would be scored as the agent's time-out.
_LONGEST_CALL_S = 300.0


class Options(AgentOptions):  # type: ignore[misc]
    agent: str | None = Field(None, description="MODULE:FACTORY of your own agent, as for --eval-agent.")
    model_kwargs: dict[str, Any] = Field(default_factory=dict, description="The model's arguments, as JSON.")
    variants: Path | None = Field(None, description="A variants file, whose names --model can select.")
    price: str | list[str] = Field([], description="MODEL=INPUT,OUTPUT in USD per million tokens.")
    max_steps: int = Field(500, gt=0, description="Model calls for one task, with those of subagents.")


class DeepAgent(BaseAgent):  # type: ignore[misc]
    """It runs on the host, so no key enters the task's container."""

    capabilities = AgentCapabilities(atif=True)
    options_model = Options

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Harbor would parse the model's name by LiteLLM's rules.
        super().__init__(*args, **kwargs | {"skip_model_parsing": True})
        self._variant = _variant(self.model_name, self.options)

    @staticmethod
    def name() -> str:
        return OUR_AGENT

    def version(self) -> str:
        return version("deepagents")

    def to_agent_info(self) -> AgentInfo:
        provider, colon, name = self._variant.model_spec.partition(":")
        model = ModelInfo(name=name, provider=provider) if colon else ModelInfo(name=provider)
        return AgentInfo(name=self.name(), version=self.version(), model_info=model)

    @classmethod
    def check_model_credentials(cls, connection: object, *, kwargs: Mapping[str, Any], **_: Any) -> None:
        """Harbor calls this once, before it starts any container, and shows a ValueError as a message."""
        options = cls.parse_options({k: v for k, v in kwargs.items() if k in Options.model_fields})
        try:
            _prices(options)
            _parts(_variant(kwargs.get("model_name"), options))
        except UserError as error:
            raise ValueError(str(error)) from None

    async def setup(self, environment: BaseEnvironment) -> None:
        """Nothing is installed in the container."""

    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        container, options = Container(environment), self.options
        try:
            prompt = f"{instruction.rstrip()}\n\n{await container.describe()}"
            factory, model = _parts(self._variant)
            # Harbor has no hook after the run, so what the factory opens is opened and closed here.
            async with factory.open(model, container) as agent:
                outcome = await attempt_task(
                    agent, self._variant, prompt, max_steps=options.max_steps, prices=_prices(options)
                )
                self._save(outcome, context)
        except (UserError, SandboxError) as error:
            raise HealthcheckError(_redactor(self._variant).text(str(error))) from None
        if error_type := _error_type(outcome):
            if outcome.cancellation and (task := asyncio.current_task()):
                # Harbor's time-out takes its cancellation back as this unwinds. One that stays is Ctrl-C.
                asyncio.get_running_loop().call_soon(lambda: task.cancelling() and task.cancel())
            raise error_type(_redactor(self._variant).text(outcome.attempt.message))
        if outcome.cancellation:
            raise outcome.cancellation

    def _save(self, outcome: Outcome, context: AgentContext) -> None:
        usage = outcome.attempt.usage
        context.cost_usd = usage.cost_usd
        if usage.input_tokens or not outcome.attempt.steps:
            context.n_input_tokens, context.n_output_tokens = usage.input_tokens, usage.output_tokens
            context.n_cache_tokens = usage.cached_tokens
        document = to_atif(
            outcome.trajectory,
            session_id=str(self.context_id or outcome.attempt.id),
            agent_name=self.name(),
            agent_version=self.version(),
            model=self._variant.model_spec,
            started_at=outcome.attempt.started_at,
        )
        self.logs_dir.mkdir(parents=True, exist_ok=True)
        text = json.dumps(_redactor(self._variant).data(document), ensure_ascii=False, indent=2)
        write_whole(self.logs_dir / "trajectory.json", text)


def _error_type(outcome: Outcome) -> Any:
    """Harbor decides from an exception's name whether to grade, score and retry the trial."""
    if outcome.attempt.reason is None:
        return None
    unusable = outcome.provider_is_unusable
    return {
        "provider": harbor_errors.AgentAuthenticationError if unusable else harbor_errors.ApiError,
        "setup": HealthcheckError,
        "context_overflow": harbor_errors.ContextWindowExceededError,
        "refusal": harbor_errors.AgentSafetyRefusalError,
    }.get(outcome.attempt.reason, harbor_errors.NonZeroAgentExitCodeError)


def _variant(name: str | None, options: Options) -> Variant:
    if not name:
        raise UserError("give a model, as in --model openai/gpt-5.6-luna")
    # Harbor writes provider/name, and LangChain provider:name.
    spec = re.sub(r"^([\w-]+)/", r"\1:", name)
    variant = select_variant(spec, load_variants(options.variants) if options.variants else {})
    if variant.self_check:
        raise UserError(f"{name} does not run in Harbor, whose own self-checks are --agent oracle and nop")
    return replace(
        variant,
        agent=variant.agent or options.agent,
        model_kwargs={**options.model_kwargs, **variant.model_kwargs},
    )


def _parts(variant: Variant) -> tuple[AgentFactory, BaseChatModel]:
    # The user's agent is found from the working directory, as it is under pytest.
    sys.path.extend({str(Path.cwd())} - set(sys.path))
    try:
        return AgentFactory(variant), build_model(variant.model_spec, variant.model_kwargs, _LONGEST_CALL_S)
    except UserError as error:
        raise UserError(_redactor(variant).text(str(error))) from None


def _prices(options: Options) -> Prices:
    return Prices([options.price] if isinstance(options.price, str) else options.price)


def _redactor(variant: Variant) -> Redactor:
    return Redactor({"variant": [variant.model_kwargs, variant.agent_kwargs, variant.context]})
