"""The attempts as the page's script reads them: an index for the table, and details unpacked on demand."""

from __future__ import annotations

import gzip
import json
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from pytest_contextbench.analysis.metrics import model_cost
from pytest_contextbench.analysis.scorecard import DIFFICULTIES, Scorecard, cause_of
from pytest_contextbench.plain import inert, one_line
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.saved_run import SavedRun
from pytest_contextbench.records.spend import dollars
from pytest_contextbench.reports.figures import NO_FIGURE, amount, seconds
from pytest_contextbench.reports.html.trajectory_data import shortened, turns_data
from pytest_contextbench.reports.leaderboards import web_link

_PACK_SIZE = 20
# The characters of tool results in one page. Attempts share them equally, and so do an attempt's calls.
_MAX_RESULT_CHARS = 30_000_000
_MAX_PROMPT_CHARS = 50_000


class Listed(NamedTuple):
    model: int
    """The number of its card."""
    card: Scorecard
    run: SavedRun
    attempt: Attempt

    @property
    def counted(self) -> bool:
        """False for another run's repeat of an attempt. It is in no figure, and is there to be compared."""
        return self.card.results.origins[self.attempt.key] is self.run


def listing(cards: Sequence[Scorecard]) -> list[Listed]:
    every = (
        Listed(number, card, run, attempt)
        for number, card in enumerate(cards)
        for run in card.results.runs
        for attempt in run.attempts.values()
        if attempt.model == card.results.model and attempt.status != "ungraded"
    )

    def place(each: Listed) -> tuple[str, int, str, int, int]:
        attempt = each.attempt
        return attempt.suite, len(attempt.case_id), attempt.case_id, each.model, attempt.trial

    return sorted((each for each in every if each.counted or each.attempt.scored), key=place)


def addresses(listed: Sequence[Listed]) -> dict[int, str]:
    """By the object's `id`. A run and its regraded copy share their attempts' ids, so a repeat gets a number."""
    found, seen = {}, Counter[str]()
    for *_, attempt in listed:
        seen[attempt.id] += 1
        found[id(attempt)] = attempt.id if seen[attempt.id] == 1 else f"{attempt.id}.{seen[attempt.id]}"
    return found


def attempt_data(
    listed: Sequence[Listed], address_of: Mapping[int, str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The index, and the packs by name: details by number, and the system prompts that they refer to."""
    texts, cases, prompts, rows = _Numbering(), _Numbering(), _Numbering(), []
    repeats = {each.model for each in listed if not each.counted}
    for each in listed:
        attempt = each.attempt
        rows.append(
            _row(each.model, attempt)
            | {
                "id": address_of[id(attempt)],
                "counted": each.counted,
                "run": one_line(each.run.path.name, 80) if each.model in repeats else "",
                "group": cases[json.dumps([attempt.suite, attempt.case_id])],
                "question": texts[attempt.question],
                "key": texts[attempt.expected or ""],
            }
        )
    packs, room = {}, _MAX_RESULT_CHARS // (len(listed) or 1)
    for start in range(0, len(listed), _PACK_SIZE):
        details = [_detail(each, room, prompts) for each in listed[start : start + _PACK_SIZE]]
        packs[str(start // _PACK_SIZE)] = _packed(details)
    packs["prompts"] = _packed([shortened(text, _MAX_PROMPT_CHARS) for text in prompts])
    index = {
        "packSize": _PACK_SIZE,
        "difficulties": DIFFICULTIES,
        "texts": [shortened(text) for text in texts],
        "rows": rows,
    }
    return index, packs


class _Numbering(dict[str, int]):
    """Gives each new text the next number, so that the page holds it once."""

    def __missing__(self, text: str) -> int:
        return self.setdefault(text, len(self))


def _packed(data: object) -> str:
    return b64encode(gzip.compress(json.dumps(data).encode(), 6, mtime=0)).decode()


def _row(model: int, attempt: Attempt) -> dict[str, Any]:
    cost, latency = model_cost(attempt), attempt.recorded("latency_s")
    cause = cause_of(attempt) if attempt.status == "failed" else attempt.reason
    labels = {
        "suite": attempt.suite,
        "tier": attempt.tier,
        "case": attempt.case_id,
        "status": attempt.status,
        "category": attempt.category,
        "type": attempt.question_type,
        "difficulty": attempt.difficulty,
        "cause": cause,
        "answer": attempt.answer,
    }
    return {name: one_line(text or "", 200) for name, text in labels.items()} | {
        "model": model,
        "trial": attempt.trial,
        "steps": attempt.recorded("steps"),
        "latency": latency and round(latency, 3),
        "latencyText": _latency(latency),
        "cost": cost,
        "costText": dollars(cost),
    }


def _detail(listed: Listed, room: int, prompts: _Numbering) -> dict[str, Any]:
    _, card, run, attempt = listed
    trajectory, cause, usage = run.trajectory(attempt), attempt.cause, attempt.usage.reported()
    output = dict(trajectory.output) if trajectory else {}
    traceback = output.pop("traceback", "")
    chain, notes = _chain(cause.details if cause else [])
    texts = {
        "description": attempt.description,
        "rubric": attempt.rubric,
        "traceback": traceback,
        "notes": "\n".join(notes),
        "answer": attempt.answer,
        "judge": attempt.judge,
        "rationale": attempt.rationale,
        "message": "" if attempt.message in traceback else attempt.message,
        "key": attempt.key_note and f"{attempt.key_status}: {attempt.key_note}",
        "cause": cause and cause.summary,
    }
    keys = attempt.accepted or ([attempt.expected] if attempt.expected else [])
    judged = attempt.judge_usage.cost_usd
    ideal_latency = attempt.ideal_latency_s and seconds(attempt.ideal_latency_s)
    ideal_read = attempt.ideal_read_chars and amount(attempt.ideal_read_chars)
    return {name: shortened(text) if text else text for name, text in texts.items()} | {
        "expected": None if attempt.expected is None else list(map(shortened, keys)),
        "chain": chain,
        "output": [(one_line(name, 80), shortened(text)) for name, text in output.items() if text],
        "system": trajectory and prompts[trajectory.system_prompt],
        "tools": attempt.tools_digest,
        "figures": [
            ("Score", NO_FIGURE if attempt.score is None else f"{attempt.score:g}", ""),
            ("Steps", amount(attempt.recorded("steps")), _ideal(attempt.ideal_steps)),
            ("Tool calls", amount(attempt.recorded("tool_calls")), _ideal(attempt.ideal_tool_calls)),
            ("Chars read", amount(attempt.read_chars), _ideal(ideal_read)),
            ("Latency", _latency(attempt.recorded("latency_s")), _ideal(ideal_latency)),
            ("Cost", dollars(model_cost(attempt)), "" if judged == 0 else f"judge {dollars(judged)}"),
            ("Tokens in", amount(usage["input_tokens"]), f"{amount(usage['output_tokens'])} out"),
        ],
        "url": web_link(card.trace_urls.get(attempt.id)),
        "turns": trajectory and turns_data(trajectory, room),
    }


def _ideal(value: object) -> str:
    return "" if value is None else f"ideal {value}"


def _latency(value: float | None) -> str:
    return "unknown" if value is None else seconds(value)


def _chain(lines: Sequence[str]) -> tuple[list[list[str]], list[str]]:
    """A cause's table, which is stored as wrapped text, as rows of two cells; and the lines after it."""
    rows: list[list[str]] = []
    if not lines or not lines[0].endswith(" | The agent"):
        return rows, list(lines)
    bar = lines[0].index("|")
    table = list(takewhile(lambda line: line[bar - 1 : bar + 1] == " |", lines))
    for line in table:
        cells = [inert(line[:bar].strip()), inert(line[bar + 1 :].strip())]
        if rows and line.startswith(" "):
            pairs = zip(rows.pop(), cells, strict=True)
            cells = [old + new if old.endswith("-") else f"{old} {new}".strip() for old, new in pairs]
        rows.append(cells)
    return rows, list(lines[len(table) :])
