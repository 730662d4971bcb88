"""The time that an agent has worked: without waits between turns, or time lost to provider errors."""

from __future__ import annotations

import time


class WorkClock:
    def __init__(self) -> None:
        self._origin = time.monotonic()
        self._banked = 0.0
        self._since: float | None = None

    def now(self) -> float:
        """Seconds on the wall since the attempt began."""
        return time.monotonic() - self._origin

    @property
    def seconds(self) -> float:
        return self._banked + (0.0 if self._since is None else self.now() - self._since)

    def start(self) -> None:
        if self._since is None:
            self._since = self.now()

    def stop(self, *, as_of: float | None = None) -> None:
        """`as_of` takes back the time since then, such as that of a call that turned out to fail."""
        if self._since is not None:
            self._banked += max((self.now() if as_of is None else as_of) - self._since, 0.0)
            self._since = None
