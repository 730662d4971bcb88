"""Keeps several attempts in flight on a background event loop, while pytest takes its items in turn."""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from pytest_contextbench.records.attempt import Attempt, Key
from pytest_contextbench.runner.coordinator import Books, RunStoppedError

T = TypeVar("T")

_POLL_S = 0.05
_STAGGER_S = 0.02


@dataclass(frozen=True)
class Job:
    key: Key
    blank: Callable[[], Attempt]
    run: Callable[[Attempt, Attempt | None], Awaitable[None]]
    """Given the blank record and any saved work, it saves the result itself."""


class _ToolThreads(ThreadPoolExecutor):
    """A daemon thread for each call: none queues, which would count as latency, and none holds up the exit."""

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        threading.Thread(target=run, name="contextbench-tool", daemon=True).start()
        return future


class Pool:
    def __init__(self, books: Books, *, concurrency: int, worker: str) -> None:
        self._books = books
        self._concurrency = concurrency
        self._worker = worker
        self._queue: deque[Job] = deque()
        self._running: dict[Key, asyncio.Task[None]] = {}
        self._crashes: dict[Key, Exception] = {}
        self._awaited: Key | None = None
        self._paused = False
        self._last_start = 0.0
        # One thread, so that the ledger hears of things in the order in which they happened.
        self._clerk = ThreadPoolExecutor(1, "contextbench-ledger")
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(_ToolThreads())
        self._thread = threading.Thread(target=self._serve, name="contextbench", daemon=True)
        self._thread.start()

    def call(self, work: Coroutine[Any, Any, T]) -> T:
        """Run `work` on the loop and wait for it. Ctrl-C or a test's time-out cancels it."""
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    async def record(self, write: Callable[[], T]) -> T:
        """Talk to the ledger off the loop. Cancelling the caller does not lose the write."""
        return await asyncio.shield(self._loop.run_in_executor(self._clerk, write))

    async def result(self, job: Job, upcoming: Iterable[Job] = ()) -> Attempt:
        """The job's attempt, whichever worker ran it. Free slots meanwhile go to `upcoming`."""
        self._queue.extend(upcoming)
        self._awaited, self._paused = job.key, False
        while True:
            if crash := self._crashes.pop(job.key, None):
                raise crash
            entry = await self.record(lambda: self._books.look(job.key))
            if entry.state == "stopped":
                raise RunStoppedError(entry.stop_reason)
            if entry.state == "open" and job.key not in self._running:
                self._queue.appendleft(job)
            self._fill()
            if entry.attempt is not None:
                return entry.attempt
            if task := self._running.get(job.key):
                await asyncio.wait([task])
            else:
                await asyncio.sleep(_POLL_S)

    async def settle(self, *, whole_queue: bool) -> None:
        """Wait until nothing is in flight."""
        self._paused = not whole_queue
        self._fill()
        while self._running:
            await asyncio.wait(list(self._running.values()))

    async def cancel(self) -> None:
        # First, or each freed slot would start another attempt.
        self._queue.clear()
        for task in self._running.values():
            task.cancel()
        await self.settle(whole_queue=False)

    def close(self) -> None:
        self._clerk.shutdown()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _serve(self) -> None:
        while True:
            # asyncio lets a tool's sys.exit() out of the loop, after handing it to the task that called the tool.
            with suppress(SystemExit, KeyboardInterrupt):
                return self._loop.run_forever()

    def _fill(self) -> None:
        while self._queue and not self._paused and len(self._running) < self._concurrency:
            job = self._queue.popleft()
            if job.key not in self._running:
                task = self._running[job.key] = self._loop.create_task(self._attempt(job))
                task.add_done_callback(lambda _, key=job.key: self._finished(key))  # type: ignore[misc]

    def _finished(self, key: Key) -> None:
        del self._running[key]
        self._fill()

    async def _turn_to_start(self) -> None:
        """Attempts that start together stay in step and queue for the processor, which would count as latency."""
        now = self._loop.time()
        self._last_start = max(now, self._last_start + _STAGGER_S)
        await asyncio.sleep(self._last_start - now)

    async def _attempt(self, job: Job) -> None:
        held = False

        def claim(blank: Attempt) -> Attempt | None:
            nonlocal held
            entry = self._books.claim(blank, self._worker, job.key == self._awaited)
            held = entry.state == "granted"
            return entry.attempt

        try:
            blank = job.blank()
            saved = await self.record(lambda: claim(blank))
            if held:
                await self._turn_to_start()
                await job.run(blank, saved)
        except RunStoppedError:
            pass  # The ledger tells whoever waits for this attempt.
        except asyncio.CancelledError:
            # From inside the agent, it would otherwise have the attempt started again and again.
            self._crashes[job.key] = RuntimeError("the attempt was cancelled")
            raise
        except Exception as error:
            self._crashes[job.key] = error
        finally:
            await self.record(lambda: self._books.give_up(job.key) if held else None)
