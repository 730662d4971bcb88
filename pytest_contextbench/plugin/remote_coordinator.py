"""Carries coordinator calls between an xdist worker and the controller, which share no disk."""

from __future__ import annotations

import json
import threading
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, get_type_hints

from execnet import Channel
from pydantic import TypeAdapter, validate_call
from pydantic_core import to_json

from pytest_contextbench.errors import RunStoppedError, UserError
from pytest_contextbench.runner.coordinator import Coordinator

# execnet takes no lock around a socket write, and xdist sends from another thread. A small piece goes out
# in one system call, so the two cannot interleave.
_PIECE_BYTES = 16_000


class RemoteCoordinator:
    """Has the public methods of Coordinator, with their arguments given by position."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        # Calls take turns in a thread of their own, where Ctrl-C cannot part a request from its reply.
        self._line = ThreadPoolExecutor(1, "contextbench-line")

    def __getattr__(self, method: str) -> Callable[..., Any]:
        returns = _return_type(method)
        return lambda *args: returns.validate_python(self._call(method, *args))

    def _call(self, method: str, *args: Any) -> Any:
        def exchange() -> Any:
            _send(self._channel, [method, args])
            return _receive(self._channel)

        try:
            reply = self._line.submit(exchange).result()
        except (EOFError, OSError):
            raise RunStoppedError("the connection to the main pytest process was lost") from None
        if "error" in reply:
            raise UserError(reply["error"])
        return reply["value"]


@cache
def _return_type(method: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(getattr(Coordinator, method))["return"])


def serve(coordinator: Coordinator, channel: Channel) -> None:
    """Answer one worker's calls until it goes."""
    validated = cache(lambda method: validate_call(getattr(coordinator, method)))

    def answer() -> None:
        with suppress(EOFError, OSError):
            while True:
                method, args = _receive(channel)
                try:
                    reply = {"value": validated(method)(*args)}
                except UserError as error:
                    reply = {"error": str(error)}
                except Exception as error:
                    reply = {"error": f"the controller failed in {method}: {error!r}"}
                _send(channel, reply)

    threading.Thread(target=answer, name="contextbench-serve", daemon=True).start()


def _send(channel: Channel, message: Any) -> None:
    data = zlib.compress(to_json(message), 1)
    for start in range(0, len(data), _PIECE_BYTES):
        more = start + _PIECE_BYTES < len(data)
        channel.send((more, data[start : start + _PIECE_BYTES]))
        if more:
            channel.receive()


def _receive(channel: Channel) -> Any:
    pieces = []
    while True:
        more, piece = channel.receive()
        pieces.append(piece)
        if not more:
            return json.loads(zlib.decompress(b"".join(pieces)))
        channel.send(None)
