"""Grades with a model and a rubric, through the openai client."""

from __future__ import annotations

import os
from typing import Any

import openai

from pytest_contextbench.errors import UserError
from pytest_contextbench.grading import judge_api
from pytest_contextbench.grading.judge import Grade, JudgeError, Submission
from pytest_contextbench.records.prices import Prices
from pytest_contextbench.records.trajectory import Usage
from pytest_contextbench.suites.rubric import fill_rubric


class ModelJudge:
    def __init__(self, name: str, prices: Prices) -> None:
        key = (os.environ.get("JUDGE_API_KEY") or os.environ.get("OPENAI_API_KEY") or "").strip()
        if not key:
            raise UserError(
                f"the judge {name} has no credentials: set OPENAI_API_KEY or JUDGE_API_KEY, "
                "or grade without a model by choosing the judge `rules`"
            )
        self.name = name
        self._prices = prices
        self._client = openai.AsyncOpenAI(
            api_key=key,
            base_url=os.environ.get("JUDGE_BASE_URL") or os.environ.get("OPENAI_BASE_URL") or None,
            max_retries=judge_api.RETRIES,
            timeout=judge_api.TIMEOUT_S,
        )
        self._completions = self._client.chat.completions

    async def grade(self, submission: Submission) -> Grade:
        prompt = fill_rubric(
            submission.rubric,
            question=submission.question,
            key=submission.key,
            submission=submission.answer,
            variables=submission.variables,
        )
        try:
            response = await self._completions.with_raw_response.create(
                **judge_api.judge_request(self.name, prompt)
            )
            reply = response.http_response.json()
        except openai.APIStatusError as error:
            fatal = judge_api.is_fatal(error.status_code, error.code)
            raise JudgeError(f"the judge {self.name} failed: {error}", fatal=fatal) from None
        except (openai.OpenAIError, ValueError) as error:
            raise JudgeError(f"the judge {self.name} failed: {type(error).__name__}: {error}") from None
        usage = self._prices.priced(self.name, _usage(reply))
        try:
            return Grade(*judge_api.read_verdict(reply), usage)
        except ValueError as error:
            raise JudgeError(f"the judge {self.name} gave no verdict: {error}", usage=usage) from None

    async def close(self) -> None:
        await self._client.close()


def _usage(reply: Any) -> Usage:
    counts = (reply.get("usage") if isinstance(reply, dict) else None) or {}
    return Usage(
        input_tokens=counts.get("prompt_tokens") or 0,
        cached_tokens=(counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        output_tokens=counts.get("completion_tokens") or 0,
        reasoning_tokens=(counts.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0,
    )
