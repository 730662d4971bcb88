"""Builds a provider's chat model from its spec, and fails early if it cannot work."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Mapping
from typing import Any

from deepagents.profiles.provider import apply_provider_profile
from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel

from pytest_contextbench.errors import UserError
from pytest_contextbench.models.ollama import ollama_settings, refuse_old_server
from pytest_contextbench.models.openrouter import adjust_sdk
from pytest_contextbench.models.retries import add_retries

DEFAULT_RETRIES = 8
DEFAULT_REQUEST_TIMEOUT_S = 1800.0
# Settings that decide whether a call gets through, not what it answers. A resumed run may change them.
TRANSPORT_SETTINGS = ("timeout", "request_timeout", "max_retries")

_TAKE_SECONDS = (
    "anthropic",
    "baseten",
    "deepseek",
    "fireworks",
    "groq",
    "together",
    "xai",
)


def build_model(
    spec: str, given: Mapping[str, Any], longest_call_s: float = DEFAULT_REQUEST_TIMEOUT_S
) -> BaseChatModel:
    """A call that is given up may still be billed, so by default it may take all the time that there is."""
    provider = spec.partition(":")[0]
    kwargs = {name: value for name, value in given.items() if name not in TRANSPORT_SETTINGS}
    retries = given.get("max_retries", DEFAULT_RETRIES)
    timeout = given.get("timeout") or given.get("request_timeout") or longest_call_s
    if not isinstance(retries, int) or retries < 0 or not isinstance(timeout, int | float) or timeout <= 0:
        raise UserError(
            "--eval-model-kwargs: max_retries must be a whole number, and timeout a number of seconds"
        )
    if provider == "anthropic" and not (
        os.environ.get("ANTHROPIC_API_KEY") or _gives_anthropic_login(kwargs)
    ):
        # Its client alone puts off this check until the first call.
        raise UserError(f"{spec} has no credentials: set ANTHROPIC_API_KEY")
    try:
        model = init_chat_model(spec, **apply_provider_profile(spec, _settings(provider, timeout, kwargs)))
    except ImportError as error:
        package = re.search(r"langchain[-_][\w-]+", str(error))
        name = package[0].replace("_", "-") if package else f"langchain-{provider}"
        raise UserError(f"{spec} needs the {name} package: pip install -U {name}") from None
    except Exception as error:
        cause = _without_input(error)
        if cause.startswith("Unable to infer model provider"):
            # LangChain's advice is to pass an argument that no flag gives.
            cause = (
                "it names no known provider. Write PROVIDER:MODEL, such as openai:gpt-5.6-luna, "
                "or give the variants file that defines it"
            )
        raise UserError(f"cannot set up the model {spec}: {cause}") from None
    assert isinstance(model, BaseChatModel)
    if provider == "openrouter":
        adjust_sdk(model)
    if provider == "ollama":
        refuse_old_server(model)
    if ":11434/" in str(getattr(getattr(model, "root_client", None), "base_url", "")):
        warnings.warn(
            f"{spec} seems to be served by Ollama, whose OpenAI API cuts long conversations in silence; "
            f"use ollama:{spec.partition(':')[2]}",
            stacklevel=1,
        )
    add_retries(model, retries)
    return model


def _settings(provider: str, timeout: float, given: Mapping[str, Any]) -> dict[str, Any]:
    if provider == "ollama":
        return ollama_settings(given, timeout)
    return {**_transport(provider, timeout), **given}


def _transport(provider: str, timeout: float) -> dict[str, Any]:
    """A time-out, and none of the client's own retries, in the provider's spelling."""
    if provider == "openrouter":
        return {"timeout": round(timeout * 1000), "max_retries": 0}
    if provider in ("openai", "azure_openai"):
        # A model that reasons can be silent for longer than the default of two minutes between chunks.
        return {"timeout": timeout, "stream_chunk_timeout": timeout, "max_retries": 0}
    if provider == "google_genai":
        return {"timeout": timeout, "max_retries": 1}  # It counts tries.
    if provider in _TAKE_SECONDS or provider.startswith(("gpt-", "o1", "o3", "claude")):
        return {"timeout": timeout, "max_retries": 0}
    return {}


def _gives_anthropic_login(kwargs: Mapping[str, Any]) -> bool:
    given = kwargs.keys() & {"api_key", "anthropic_api_key", "default_headers"}
    return bool(given or os.environ.get("ANTHROPIC_AUTH_TOKEN") or os.environ.get("LANGSMITH_GATEWAY"))


def _without_input(error: Exception) -> str:
    # pydantic quotes a shortened copy of the input, in which a key can no longer be found and masked.
    noise = r"\[type=.*|For further information.*|\d+ validation errors? for .*|Value error,"
    return " ".join(re.sub(noise, "", str(error)).split())
