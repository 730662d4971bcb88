"""Carries ledger calls between an xdist worker and the controller, which share no disk."""

from __future__ import annotations

import json
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from execnet import Channel
from pydantic import validate_call
from pydantic_core import to_json

from pytest_contextbench.errors import UserError
from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.records.manifest import Manifest
from pytest_contextbench.records.spend import Charge
from pytest_contextbench.records.trajectory import Trajectory
from pytest_contextbench.runner.coordinator import Entry, Ledger, RunStoppedError

_METHODS = (
    "open",
    "look",
    "claim",
    "give_up",
    "save",
    "trajectory",
    "spend",
    "has_room_for",
    "why_no_calls",
    "stop",
)
# execnet takes no lock around a socket write, and xdist sends from another thread. A small piece goes out
# in one system call, so the two cannot interleave.
_PIECE_BYTES = 16_000


class RemoteLedger:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        # Calls take turns in a thread of their own, where Ctrl-C cannot part a request from its reply.
        self._line = ThreadPoolExecutor(1, "contextbench-line")

    def open(self, manifest: Manifest) -> None:
        self._call("open", manifest)

    def look(self, key: Key) -> Entry:
        return Entry.model_validate(self._call("look", key))

    def claim(self, blank: Attempt, worker: str, awaited: bool) -> Entry:
        return Entry.model_validate(self._call("claim", blank, worker, awaited))

    def give_up(self, key: Key) -> None:
        with suppress(RunStoppedError):
            self._call("give_up", key)

    def save(self, attempt: Attempt, trajectory_json: str | None) -> None:
        self._call("save", attempt, trajectory_json)

    def trajectory(self, attempt: Attempt) -> Trajectory | None:
        data = self._call("trajectory", attempt)
        return None if data is None else Trajectory.model_validate(data)

    def spend(self, charge: Charge) -> None:
        self._call("spend", charge)

    def has_room_for(self, calls: int) -> bool:
        return bool(self._call("has_room_for", calls))

    def why_no_calls(self) -> str | None:
        reason: str | None = self._call("why_no_calls")
        return reason

    def stop(self, reason: str, calls_too: bool) -> None:
        self._call("stop", reason, calls_too)

    def _call(self, method: str, *args: Any) -> Any:
        def exchange() -> Any:
            _send(self._channel, [method, args])
            return _receive(self._channel)

        try:
            reply = self._line.submit(exchange).result()
        except (EOFError, OSError):
            raise RunStoppedError("the controller has gone") from None
        if "error" in reply:
            raise UserError(reply["error"])
        return reply["value"]


def serve(ledger: Ledger, channel: Channel) -> None:
    """Answer one worker's calls until it goes."""
    methods = {name: validate_call(getattr(ledger, name)) for name in _METHODS}

    def answer() -> None:
        with suppress(EOFError, OSError):
            while True:
                method, args = _receive(channel)
                try:
                    reply = {"value": methods[method](*args)}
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
