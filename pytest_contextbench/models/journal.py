"""Answers one attempt's requests with the replies that it has had before, and saves each new one."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

from pydantic_core import to_jsonable_python

from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.replies import Reply
from pytest_contextbench.records.trajectory import Usage
from pytest_contextbench.redaction import Redactor


class Journal:
    def __init__(
        self,
        own: Iterable[Reply],
        earlier: Sequence[Reply],
        write: Callable[[Reply], None],
        redactor: Redactor,
    ) -> None:
        """`own` are this attempt's from before a resume. `earlier` are another run's, the preferred ones first."""
        self._own = {reply.request: reply for reply in own}
        self._earlier = {(reply.request, reply.endpoint): reply for reply in reversed(earlier)}
        self._write = write
        self._redactor = redactor
        self._made: set[str] = set()
        self._reused: list[Usage] = []
        self._reused_verdicts = 0
        self._lock = threading.Lock()

    def number(self, digest: str) -> str:
        """Name a request. One that the attempt makes twice, as two like subagents do, gets a reply for each."""
        with self._lock:
            request = next(name for n in count() if (name := f"{digest}-{n}") not in self._made)
            self._made.add(request)
        return request

    def give_back(self, request: str) -> None:
        """It got no reply, so the next try takes its name."""
        self._made.discard(request)

    def find(self, request: str, endpoint: str = "", *, is_verdict: bool = False) -> Reply | None:
        # A resume may go through another gateway, but another run's endpoint may have served another model.
        reply = self._own.get(request)
        if reply is None and (reply := self._earlier.get((request, endpoint))):
            self._write(reply := reply.model_copy(update={"reused": True}))
        if reply and reply.reused:
            self._reused.append(reply.usage)
            self._reused_verdicts += is_verdict
        return reply

    def add(self, request: str, body: Any, **about: Any) -> None:
        """A reply that cannot be stored as it is, such as one that holds a secret, is not stored at all."""
        try:
            text = json.dumps(body, default=to_jsonable_python)
        except (ValueError, TypeError, RecursionError):
            return
        if not self._redactor.finds_secret(text):
            self._write(Reply(request=request, body=text, **about))

    def credit(self, attempt: Attempt) -> Attempt:
        """Add to the record what has been reused since this was last called."""
        reused, self._reused = self._reused, []
        verdicts, self._reused_verdicts = self._reused_verdicts, 0
        return attempt.but(
            reused_calls=attempt.reused_calls + len(reused),
            reused_verdicts=attempt.reused_verdicts + verdicts,
            reused_usage=Usage.total([attempt.reused_usage, *reused]),
        )


def body_of(reply: Reply, random_names: Sequence[str] = ()) -> Any:
    """What was stored, with this run's random names in the place of the old ones."""
    new = dict(zip(reply.random_names, random_names, strict=True))
    old = "|".join(map(re.escape, new))
    return json.loads(re.sub(old, lambda name: new[name[0]], reply.body) if new else reply.body)
