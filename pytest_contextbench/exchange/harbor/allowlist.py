"""The hosts that a task may reach while the agent works and while it is graded."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from pytest_contextbench.errors import UserError

# Exact API hosts only. A wildcard could match a service that mirrors the public answer key.
_DEFAULT_HOSTS = (
    "api.anthropic.com",
    "api.fireworks.ai",
    "api.groq.com",
    "api.openai.com",
    "api.x.ai",
    "generativelanguage.googleapis.com",
    "inference.baseten.co",
    "integrate.api.nvidia.com",
    "openrouter.ai",
    "api.smith.langchain.com",
    "eu.api.smith.langchain.com",
)
_KEY_HOSTS = ("github.com", "api.github.com", "codeload.github.com", "raw.githubusercontent.com")
_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_HOST = re.compile(rf"(\*\.(?![\d.]+$))?{_LABEL}(\.{_LABEL})*")


def allowlist(extra: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*_DEFAULT_HOSTS, *map(_checked, extra)]))


def hosts_exposing_keys(hosts: Iterable[str]) -> list[str]:
    return [host for host in hosts if any(fnmatchcase(known, host) for known in _KEY_HOSTS)]


def _checked(given: str) -> str:
    """Harbor silently skips a task that has an invalid host, so it is refused here."""
    host = given.strip().lower().rstrip(".")
    if _HOST.fullmatch(host):
        return host
    try:
        ipaddress.ip_network(host.replace("%", " "))  # Harbor takes no IPv6 zone.
    except ValueError:
        raise UserError(
            f"--allow-host {given!r}: give a host such as llm.example.com, *.example.com, an IP address or "
            "a CIDR range, with no scheme, port or path"
        ) from None
    return host
