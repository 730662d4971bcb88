"""Grades with a rubric and any provider's model, which is built and retried as an agent's is."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import langsmith
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import ModelAPIError
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage
from langchain_core.outputs import LLMResult

from pytest_contextbench.errors import UserError
from pytest_contextbench.grading import judge_api
from pytest_contextbench.grading.judge import Grade, JudgeError, Submission, judge_name
from pytest_contextbench.models import provider_errors
from pytest_contextbench.models.providers import build_model
from pytest_contextbench.models.replies import billing_of, ending_of, usage_of
from pytest_contextbench.models.requests import endpoint_of
from pytest_contextbench.records.attempt import SELF_CHECKS
from pytest_contextbench.records.prices import Prices
from pytest_contextbench.records.trajectory import UNMETERED, Usage
from pytest_contextbench.redaction import Redactor
from pytest_contextbench.suites.rubric import fill_rubric

# Longer than the reference judge's, since a reply that is given up may still be billed.
_TIMEOUT_S = 600.0
_OPENAIS_OWN = re.compile(r"gpt-|o\d|chatgpt-|codex-|ft:")


class ModelJudge:
    def __init__(
        self,
        name: str,
        prices: Prices,
        *,
        spec: str | None = None,
        kwargs: Mapping[str, Any] | None = None,
        clamp: bool = False,
    ) -> None:
        """`name` is the model's spec, unless it is a variant's and `spec` is given."""
        self.name = judge_name(name)
        self._prices, self._clamp, self._redactor = prices, clamp, Redactor(kwargs)
        self.priced_as = next(filter(prices.knows, (spec or name, judge_name(spec or name))), spec or name)
        try:
            self._spec, settings = _with_endpoint(self.name, spec or name, kwargs or {})
            self._model = build_model(self._spec, {"max_retries": judge_api.RETRIES} | settings, _TIMEOUT_S)
        except UserError as error:
            # The same model may also be under test, so the message must say which of the two is meant.
            about = "" if "the judge" in str(error) else f"the judge {self.name}: "
            raise UserError(about + self._redactor.text(str(error))) from None
        self.endpoint = endpoint_of(dumpd(self._model))
        model, self._tier = self._model, settings.get("service_tier")
        self._chat_completions = hasattr(model, "extra_body") and not getattr(
            model, "use_responses_api", False
        )
        self._without = frozenset(() if self._chat_completions else {"response_format"})
        """The parts of the reference judge's request that this model is not sent."""
        # The reference's temperature for a reasoning model is the default, which every model accepts.
        refuses = (model.profile or {}).get("temperature") is False and not self._request("").get(
            "temperature"
        )
        if refuses or "temperature" in settings or not hasattr(model, "temperature"):
            self._without |= {"temperature"}

    async def grade(self, submission: Submission) -> Grade:
        prompt = fill_rubric(
            submission.rubric,
            question=submission.question,
            key=submission.key,
            submission=submission.answer,
            variables=submission.variables,
        )
        meter = _Meter(self._prices, self.priced_as, self._tier)
        try:
            reply = await self._ask(prompt, meter, self._without)
        except Exception as error:
            message = f"the judge {self.name} failed: {self._redactor.text(provider_errors.describe(error))}"
            raise JudgeError(message, fatal=provider_errors.is_fatal(error), usage=meter.usage) from None
        text, cut_off = self._redactor.text(str(reply.text)), ending_of(reply) == "output_limit"
        try:
            verdict = judge_api.read_verdict(text, submission.rubric, cut_off=cut_off, clamp=self._clamp)
        except ValueError as error:
            cause = "it, or its provider's filter, refused" if ending_of(reply) == "refusal" else error
            raise JudgeError(f"the judge {self.name} gave no verdict: {cause}", usage=meter.usage) from None
        return Grade(*verdict, meter.usage)

    async def close(self) -> None:
        """LangChain's models share their connections, so there is nothing to release."""

    async def _ask(self, prompt: str, meter: _Meter, without: frozenset[str]) -> AIMessage:
        body, model, options = self._request(prompt, without), self._model, dict[str, Any]()
        if self._chat_completions:
            from openai import omit  # Other judges need not load it.

            # This sends the reference's bytes. Also, given the schema as an argument, the client would
            # raise on a reply that is cut off, and its cost would be lost.
            own = cast("Any", model).extra_body or {}
            options = {"stream": False, "extra_body": body | {"stream": omit} | dict(own)}
        elif "temperature" in body:
            model = model.model_copy(update={"temperature": body["temperature"]})
        try:
            with langsmith.tracing_context(enabled=False):
                reply = await model.ainvoke(body["messages"], {"callbacks": [meter]}, **options)
        except Exception as error:
            refused = judge_api.refused_part(provider_errors.describe(error), without)
            if refused is None or provider_errors.is_retryable(error):
                raise
            return await self._ask(prompt, meter, without | {refused})
        # Only a reply proves that the error was about that part: an error may also just quote the request.
        self._without |= without
        return reply

    def _request(self, prompt: str, without: frozenset[str] = frozenset()) -> dict[str, Any]:
        return judge_api.judge_request(self._spec.split(":", 1)[-1], prompt, without)


class _Meter(BaseCallbackHandler):
    """Adds up what each try at one verdict cost."""

    run_inline = True
    raise_error = True

    def __init__(self, prices: Prices, spec: str, tier: str | None) -> None:
        """`tier` is the one asked for, as not every reply names its own."""
        self.usage = Usage()
        self._prices, self._spec, self._tier = prices, spec, tier

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        reply = getattr(next(iter(response.generations[0]), None), "message", None)
        broken = reply is None or ending_of(reply) == "broken"
        if reply is not None and (not broken or usage_of(reply).input_tokens):
            billing = billing_of(reply)
            billing = replace(billing, service_tier=billing.service_tier or self._tier)
            self._add(self._prices.priced(self._spec, usage_of(reply), billing))
        if broken:
            # Raised from inside the call, so that it is retried.
            raise ModelAPIError("the provider answered 200 with a failure in place of a reply")

    def on_llm_error(self, error: BaseException, **_: Any) -> None:
        if provider_errors.is_timeout(error):
            self._add(UNMETERED)

    def _add(self, usage: Usage) -> None:
        self.usage = Usage.total([self.usage, usage])


def _with_endpoint(name: str, spec: str, kwargs: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """A name with no provider belongs to the OpenAI-compatible endpoint, unless that is OpenAI and lacks it."""
    if spec in SELF_CHECKS:
        raise UserError(f"the judge {name} is a self-check, which cannot grade; choose a model, or `rules`")
    own_url = kwargs.get("base_url") or kwargs.get("openai_api_base")
    url = own_url or _first_set("JUDGE_BASE_URL", "OPENAI_BASE_URL", "OPENAI_API_BASE")
    if not judge_api.names_provider(spec) and (url or _OPENAIS_OWN.match(spec)):
        spec = f"openai:{spec.removeprefix('openai:')}"
    elif spec.startswith("claude"):
        spec = f"anthropic:{spec}"  # So that a missing key is noticed now.
    if not spec.startswith("openai:"):
        return spec, dict(kwargs)
    if url and not str(url).startswith(("http://", "https://")):
        raise UserError(f"the address of the judge {name} must start with https:// or http://")
    # Chat Completions has no place for `reasoning`.
    settings: dict[str, Any] = {"use_responses_api": "reasoning" in kwargs}
    if url and not own_url:
        settings["base_url"] = url
    if not kwargs.keys() & {"api_key", "openai_api_key"}:
        settings["api_key"] = _first_set("JUDGE_API_KEY", "OPENAI_API_KEY")
        if not settings["api_key"]:
            raise UserError(
                f"the judge {name} has no credentials: set OPENAI_API_KEY or JUDGE_API_KEY in the environment, "
                "or choose another judge. `rules` needs no model (in pytest, --eval-judge rules)"
            )
    return spec, settings | dict(kwargs)


def _first_set(*names: str) -> str:
    return next((os.environ[name].strip() for name in names if os.environ.get(name)), "")
