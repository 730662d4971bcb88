"""An attempt in full, as the terminal shows it. Nothing is cut short, and nothing can act on the terminal."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_contextbench.analysis.scorecard import SELF_CHECK_LABEL, cause_of
from pytest_contextbench.plain import inert, one_line
from pytest_contextbench.records.attempt import SELF_CHECKS, Attempt
from pytest_contextbench.records.spend import dollars
from pytest_contextbench.records.trajectory import Step, ToolCall, ToolDefinition, Trajectory, Turn
from pytest_contextbench.reports.figures import amount, seconds
from pytest_contextbench.reports.terminal import field, paragraph, table


def attempt_list(attempts: Sequence[Attempt]) -> str:
    with_suite = len({a.case_id for a in attempts}) < len({(a.suite, a.case_id) for a in attempts})
    lines = []
    for model in dict.fromkeys(attempt.model for attempt in attempts):
        rows = [
            (
                f"{a.suite}/{a.case_id}" if with_suite else a.case_id,
                str(a.trial),
                _outcome(a),
                amount(a.recorded("steps")),
                dollars(a.usage.cost_usd),
            )
            for a in attempts
            if a.model == model
        ]
        lines += [*paragraph(model), *table([("case", "trial", "result", "steps", "cost"), *rows]), ""]
    return "\n".join(lines)


def attempt_text(attempt: Attempt, trajectory: Trajectory | None) -> str:
    """The verdict comes last, where it is still on the screen."""
    model = attempt.model + (f" ({SELF_CHECK_LABEL})" if attempt.model_spec in SELF_CHECKS else "")
    lines = paragraph(f"{attempt.suite}/{attempt.case_id}, {model}, trial {attempt.trial}")
    lines += [*field("Test", attempt.test_name), *field("Attempt", attempt.id), ""]
    lines += _quoted("What it tests", attempt.description)
    if trajectory is None:
        lines += [*_quoted("Question", attempt.question), "No trajectory was saved."]
    else:
        lines += _setup(trajectory.system_prompt, trajectory.tools, "")
        for number, turn in enumerate(trajectory.turns):
            lines += _turn(turn, trajectory.turns[number - 1].files if number else {})
        for name, text in trajectory.output.items():
            lines += _quoted(f"Output ({name})", text)
    return "\n".join([*lines, "", *_verdict(attempt)]).replace("\n\n\n", "\n\n")


def _outcome(attempt: Attempt) -> str:
    why = cause_of(attempt) if attempt.status == "failed" else attempt.reason
    return f"{attempt.status} ({why})" if why else attempt.status


def _verdict(attempt: Attempt) -> Iterator[str]:
    cause = attempt.cause
    yield from _quoted("Expected", attempt.expected)
    yield from _quoted("Answer", attempt.answer)
    yield from _quoted("Rubric", attempt.rubric)
    yield from _quoted(f"Judge {attempt.judge} gave {attempt.score}", attempt.rationale)
    yield from _quoted(f"Key ({attempt.key_status})", attempt.key_note)
    yield from _quoted("Cause", "\n".join([cause.summary, *cause.details]) if cause else None)
    yield from _quoted("Detail", attempt.message)
    yield ""
    yield from field("Result", _outcome(attempt))
    work = (
        f"{name} {amount(count)}" + ("" if ideal is None else f" (ideal {ideal})")
        for name, count, ideal in (
            ("steps", attempt.recorded("steps"), attempt.ideal_steps),
            ("tool calls", attempt.recorded("tool_calls"), attempt.ideal_tool_calls),
        )
    )
    latency = attempt.recorded("latency_s")
    yield from field(
        "Work", f"{', '.join(work)}, latency {'unknown' if latency is None else seconds(latency)}"
    )
    if attempt.read_chars is not None:
        ideal = "" if attempt.ideal_read_chars is None else f" (ideal {amount(attempt.ideal_read_chars)})"
        yield from field("Read", f"{amount(attempt.read_chars)} characters of tool results{ideal}")
    if attempt.ideal_rule:
        yield from field("Ideal", f"measured by the rule {attempt.ideal_rule}")
    usage = attempt.usage.reported()
    tokens = f"{amount(usage['input_tokens'])} tokens in, {amount(usage['output_tokens'])} out"
    reused = f"; calls reused: {attempt.reused_calls}" if attempt.reused_calls else ""
    yield from field("Cost", f"{dollars(attempt.usage.cost_usd)} ({tokens}{reused})")


def _setup(system_prompt: str | None, tools: Sequence[ToolDefinition] | None, indent: str) -> Iterator[str]:
    yield from _quoted("System prompt", system_prompt, indent)
    yield from _quoted("Tools", ", ".join(tool.name for tool in tools or ()), indent)


def _turn(turn: Turn, files_before: Mapping[str, str]) -> Iterator[str]:
    yield from _setup(turn.system_prompt, turn.tools, "")
    for message in turn.history:
        rest = {name: value for name, value in message.items() if name != "role"}
        yield from _quoted(f"Earlier message ({message.get('role')})", _fields(rest))
    yield from _quoted("User", turn.prompt)
    yield from _steps(turn.steps, "")
    if not turn.steps or turn.answer != turn.steps[-1].text:
        yield from _quoted("Reply", turn.answer)
    for interrupt in turn.interrupts:
        yield from _quoted("Paused for approval", _text(interrupt))
    for path, content in turn.files.items():
        if files_before.get(path) != content:
            yield from _quoted(f"File {path}", content or "(empty)")


def _steps(steps: Sequence[Step], indent: str) -> Iterator[str]:
    for number, step in enumerate(steps, 1):
        notes = ["summary" * step.is_summary, step.ending, step.seconds and seconds(step.seconds)]
        yield indent + ", ".join(
            [f"Step {number}", *(note for note in notes if isinstance(note, str) and note)]
        )
        yield from _quoted("Says", step.text, indent + "  ")
        for call in step.tool_calls:
            yield from _call(call, indent + "  ")


def _call(call: ToolCall, indent: str) -> Iterator[str]:
    yield from _quoted(f"Calls {call.name}", _fields(call.args) or "(no arguments)", indent)
    yield from _setup(call.system_prompt, call.tools, indent + "    ")
    yield from _steps(call.steps, indent + "    ")
    result = "(never returned)" if call.result is None else call.result or "(empty)"
    yield from _quoted("Error" if call.is_error else "Result", result, indent)


def _fields(values: Mapping[str, Any]) -> str:
    return "\n".join(f"{name}: {_text(value)}" for name, value in values.items())


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _quoted(title: str, text: str | None, indent: str = "") -> Iterator[str]:
    """A bar before each line keeps a model's text from passing for a line of this report."""
    if text:
        yield indent + one_line(title, 500)
        yield from (f"{indent}  | {line}".rstrip() for line in inert(text).splitlines())
