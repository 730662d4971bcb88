"""Builds the trajectory from callbacks, since an agent's returned messages leave out its subagents."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import ModelAPIError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, LLMResult

from pytest_contextbench.agent.limits import Meter
from pytest_contextbench.models.provider_errors import models_doing
from pytest_contextbench.models.replies import ending_of, hour_long_writes, usage_of
from pytest_contextbench.models.scripted import CannotRunError
from pytest_contextbench.records.trajectory import Step, ToolCall, Trajectory, Turn
from pytest_contextbench.workspace.sandbox.limits import SandboxError


class Recorder(BaseCallbackHandler):
    """Watches one attempt, and puts each model call to its meter first."""

    run_inline = True
    raise_error = True

    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        self.trajectory = Trajectory()
        self.sandbox_fault: SandboxError | None = None
        """Kept because the agent may swallow it, and then answer wrongly through no fault of its own."""
        self.stalls = 0
        """Calls in a row that ran past the attempt's time limit and then failed."""
        self._clock = meter.clock
        self._in_turn = False
        self._callers: dict[UUID, ToolCall | None] = {}
        """For each open run, the tool call that it is inside."""
        self._steps: dict[UUID, Step] = {}
        self._calls: dict[tuple[int, str | None], ToolCall] = {}
        """By caller and id, as providers reuse ids across conversations."""
        self._faults: dict[UUID | None, BaseException] = {}

    @property
    def fault(self) -> BaseException | None:
        """A provider's fault that no retry made good, even if the agent swallowed it."""
        return next(iter(self._faults.values()), None)

    @property
    def longest_wait(self) -> float:
        """How long the oldest model call that never came back had been out."""
        return max((self._clock.now() - step.start_s for step in self._steps.values()), default=0.0)

    @contextmanager
    def turn(self, prompt: str) -> Iterator[Turn]:
        turn = Turn(prompt=prompt)
        self.trajectory.turns.append(turn)
        self._in_turn = True
        self._clock.start()
        try:
            yield turn
        finally:
            self._clock.stop()
            self._in_turn = False

    def on_chain_start(self, *_: Any, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any) -> None:
        self._enter(run_id, parent_run_id)

    def on_chain_end(self, *_: Any, run_id: UUID, **kwargs: Any) -> None:
        self._leave(run_id)

    def on_chain_error(self, *_: Any, run_id: UUID, **kwargs: Any) -> None:
        self._leave(run_id)

    def on_retriever_start(
        self, *_: Any, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        self._enter(run_id, parent_run_id)

    def on_retriever_end(self, *_: Any, run_id: UUID, **kwargs: Any) -> None:
        self._leave(run_id)

    def on_chat_model_start(
        self,
        serialized: dict[str, Any],
        messages: list[list[BaseMessage]],
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        metadata: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        metadata = metadata or {}
        self._faults.pop(parent_run_id, None)
        self._note_inputs(messages[0], self._callers.get(parent_run_id) if parent_run_id else None)
        self.meter.admit()
        self._enter(run_id, parent_run_id)
        self._steps[run_id] = Step(
            is_summary=metadata.get("lc_source") == "summarization",
            model=self.meter.model_called(metadata.get("ls_provider"), metadata.get("ls_model_name")),
            start_s=self._clock.now(),
        )

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        if (step := self._steps.get(run_id)) is None:
            return
        generation = next(iter(response.generations[0]), None)
        reply = generation.message if isinstance(generation, ChatGeneration) else None
        if not isinstance(reply, AIMessage) or (ending := ending_of(reply)) == "broken":
            if isinstance(reply, AIMessage) and (usage := usage_of(reply)).input_tokens:
                self.meter.charge(step.model, usage)
            # Raised from inside the call, so that it is retried like any other fault of the provider.
            error = ModelAPIError("the provider answered 200 with a failure in place of a reply")
            self.on_llm_error(error, run_id=run_id, parent_run_id=kwargs.get("parent_run_id"))
            raise error
        del self._steps[run_id]
        self.stalls = 0
        caller = self._callers.get(run_id)
        step.seconds = self._clock.now() - step.start_s
        step.text, step.ending = str(reply.text), ending
        step.usage = self.meter.charge(step.model, usage_of(reply), hour_long_writes(reply))
        asked = [(c["id"], ToolCall(name=c["name"], args=c["args"])) for c in reply.tool_calls]
        asked += [
            (c["id"], ToolCall(name=c["name"] or "", args={"unparsed": c["args"]}, is_error=True))
            for c in reply.invalid_tool_calls
        ]
        for call_id, call in asked:
            call.start_s = self._clock.now()
            step.tool_calls.append(call)
            self._calls[id(caller), call_id] = call
        (caller or self.trajectory.turns[-1]).steps.append(step)
        self._leave(run_id)

    def on_llm_error(
        self, error: BaseException, *, run_id: UUID, parent_run_id: UUID | None = None, **_: Any
    ) -> None:
        if (step := self._steps.pop(run_id, None)) is None:
            return
        self.meter.withdraw()
        if isinstance(error, Exception) and not isinstance(error, CannotRunError) and not models_doing(error):
            self._faults[parent_run_id] = error
            self.stalls += self.meter.seconds_left <= 0
            self._clock.stop(as_of=step.start_s)
        self._leave(run_id)

    def on_tool_start(self, *_: Any, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any) -> None:
        caller = self._enter(run_id, parent_run_id)
        if call := self._calls.get((id(caller), kwargs.get("tool_call_id"))):
            call.start_s = self._clock.now()
            self._callers[run_id] = call

    def on_tool_end(self, output: Any, *, run_id: UUID, parent_run_id: UUID | None = None, **_: Any) -> None:
        if call := self._finish_call(run_id, parent_run_id):
            if isinstance(output, ToolMessage):
                _note_result(call, output)
            else:
                call.result = ""  # A state update; the next model call shows what it said.

    def on_tool_error(
        self, error: BaseException, *, run_id: UUID, parent_run_id: UUID | None = None, **_: Any
    ) -> None:
        if isinstance(error, SandboxError):
            self.sandbox_fault = error
        if call := self._finish_call(run_id, parent_run_id):
            call.result, call.is_error = f"{type(error).__name__}: {error}", True

    def _finish_call(self, run_id: UUID, parent_run_id: UUID | None) -> ToolCall | None:
        call = self._callers.get(run_id)
        self._leave(run_id)
        # A tool that another tool invoked is no call of the model's.
        if call is None or (parent_run_id and call is self._callers.get(parent_run_id)):
            return None
        call.seconds = self._clock.now() - call.start_s
        return call

    def _enter(self, run_id: UUID, parent_run_id: UUID | None) -> ToolCall | None:
        self._clock.start()
        caller = self._callers[run_id] = self._callers.get(parent_run_id) if parent_run_id else None
        return caller

    def _leave(self, run_id: UUID) -> None:
        self._callers.pop(run_id, None)
        if not self._callers and not self._in_turn:
            self._clock.stop()

    def _note_inputs(self, messages: Sequence[BaseMessage], caller: ToolCall | None) -> None:
        turns = self.trajectory.turns
        # An eval that calls its own agent opens no turn, so each new message of its own stands for one.
        if not turns or (not self._in_turn and caller is None and isinstance(messages[-1], HumanMessage)):
            turns.append(Turn(prompt=str(messages[-1].text)))
        if not self.trajectory.system_prompt and caller is None and isinstance(messages[0], SystemMessage):
            self.trajectory.system_prompt = str(messages[0].text)
        # Middleware may replace a result, or answer a call that no tool ran. Keep what the model sees.
        for message in reversed(messages):
            if isinstance(message, AIMessage):
                break
            if isinstance(message, ToolMessage) and (
                call := self._calls.get((id(caller), message.tool_call_id))
            ):
                _note_result(call, message)


def _note_result(call: ToolCall, message: ToolMessage) -> None:
    call.result, call.is_error = str(message.text), message.status == "error"
