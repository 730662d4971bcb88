"""The report as GitHub shows it in a job summary or a comment.

GitHub finds mentions, issue numbers and links after it has undone backslash escapes, and leaves only code
alone. So text from a run is written either as plain words or as a code span.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from pytest_contextbench.analysis.choice import DEFAULT_MARGIN
from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.scorecard import BREAKDOWNS, SELF_CHECK_LABEL, Scorecard, cause_of
from pytest_contextbench.plain import one_line
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.spend import dollars
from pytest_contextbench.reports.figures import NO_FIGURE, ratio, seconds
from pytest_contextbench.reports.leaderboards import (
    LEGEND,
    Leaderboard,
    all_warnings,
    correctness,
    facts,
    leaderboards,
    web_link,
)

# GitHub drops a job summary of over 1 MiB. This leaves room for what else the step writes.
_MOST_BYTES = 900_000
_MOST_LISTED = 25
# Seven hexadecimal digits would link to a commit. A full stop after "www" would link to a site.
_PLAIN_WORD = re.compile(r"\(?(?![0-9a-fA-F]{7})([A-Za-z]+([-'][A-Za-z]+)*|\$?\d+([.,/-]\d+)*%?)\)?[,;:]?")


def report_markdown(
    merged: Sequence[ModelResults], min_correctness: float | None = None, margin: float = DEFAULT_MARGIN
) -> str:
    every = leaderboards(merged, min_correctness, margin)
    blocks = ["# Eval report", *_verdicts(merged), _warnings(every)]
    blocks += [block for board in every for block in _board(board)]
    blocks += [LEGEND, "## Details"]
    blocks += [block for board in every for block in _breakdowns(board)]
    blocks += [_model(card) for board in every for card in board.cards]
    return "\n\n".join(_within_size_limit(filter(None, blocks))) + "\n"


def _within_size_limit(blocks: Iterable[str]) -> Iterator[str]:
    room, dropped = _MOST_BYTES, False
    for block in blocks:
        if (size := len(block.encode()) + 2) <= room:
            room -= size
            yield block
        else:
            dropped = True
    if dropped:
        yield "**Parts are left out to fit a job summary.** The HTML report has them all."


def _verdicts(merged: Sequence[ModelResults]) -> Iterator[str]:
    for results in merged:
        if text := results.verdict_text:
            yield f"**Verdict on {_code(results.label)}:** {_prose(text)}."


def _warnings(every: Sequence[Leaderboard]) -> str:
    lines = [
        f"> - {', '.join(map(_code, labels)) or 'Choice'}: {_prose(warning)}"
        for warning, labels in all_warnings(every).items()
    ]
    return "\n".join(["> [!WARNING]", *lines]) if lines else ""


def _board(board: Leaderboard) -> Iterator[str]:
    yield f"## {board.title} (toolset {_code(board.toolset)})"
    if choice := board.choice:
        reason = _prose(board.reasoning.removesuffix("."))
        if choice.pick:
            yield f"**Choice: {_code(choice.pick.results.label)}.** {reason}."
        elif choice.candidates:
            yield f"**No model is correct enough.** {reason}."
        else:
            yield "**The models cannot be ranked.**"
        if choice.caveat:
            yield f"Note: {_prose(choice.caveat)}."
    headings = ["Model", "Correct (95% interval)", "Passed", "Errors", "Cost per attempt", "Median latency"]
    headings += ["Step ratio", "Tool call ratio", "Read ratio", "Latency ratio", "Solve rate"]
    rows = [_leaderboard_row(board, card) for card in board.cards]
    yield _table([*headings, "Standing"] if choice else headings, rows)
    yield "\n".join(
        f"- {_code(each.results.label)} is dominated by {', '.join(map(_code, each.dominated_by))}"
        for each in (choice.candidates if choice else ())
        if each.dominated_by
    )
    yield board.dominated_legend


def _leaderboard_row(board: Leaderboard, card: Scorecard) -> list[str]:
    overall = card.overall
    return [
        _name(card),
        correctness(overall),
        f"{overall.passed}/{overall.scored}",
        str(overall.errors),
        dollars(overall.cost_per_attempt_usd) if overall.scored else NO_FIGURE,
        seconds(overall.median_duration_s),
        *map(ratio, (*overall.ratios, overall.solve_rate)),
        *([_prose(board.standing(card))] if board.choice else []),
    ]


def _breakdowns(board: Leaderboard) -> Iterator[str]:
    names = list(map(_name, board.cards))
    for breakdown in BREAKDOWNS:
        groups = dict.fromkeys(group for card in board.cards for group in card.breakdowns[breakdown])
        if len(groups) > 1:
            rows = (
                [_code(group), *(correctness(card.breakdowns[breakdown].get(group)) for card in board.cards)]
                for group in groups
            )
            yield _table([breakdown.replace("_", " ").capitalize(), *names], rows)
    if causes := sorted({cause for card in board.cards for cause in card.causes}):
        rows = ([_code(cause), *(str(c.causes.get(cause, 0)) for c in board.cards)] for cause in causes)
        yield _table(["Cause of failure", *names], rows)


def _model(card: Scorecard) -> str:
    lines = [f"### {_name(card)}", ""]
    lines += [f"- {name}: {_prose(value)}" for name, value in facts(card)]
    lines += [f"- Note: {_prose(note)}" for note in card.notes]
    lines += [f"- [LangSmith experiment]({url})" for each in card.experiments if (url := web_link(each.url))]
    for status, title in (("error", "Errors"), ("failed", "Failures")):
        if found := [attempt for attempt in card.results.attempts if attempt.status == status]:
            shown = found[:_MOST_LISTED]
            count = f"the first {len(shown)} of {len(found)}" if len(shown) < len(found) else len(found)
            rows = (_failure_row(card, attempt) for attempt in shown)
            table = _table(["Case", "Trial", "Cause", "Expected", "Answer", "Why"], rows, align="---")
            lines += ["", f"<details><summary>{title} ({count})</summary>", "", table, "", "</details>"]
    return "\n".join(lines)


def _failure_row(card: Scorecard, attempt: Attempt) -> list[str]:
    url = web_link(card.trace_urls.get(attempt.id))
    return [
        f"[{_code(attempt.case_id)}]({url})" if url else _code(attempt.case_id),
        str(attempt.trial),
        _code(cause_of(attempt) if attempt.status == "failed" else attempt.reason),
        _code(attempt.expected, 80),
        _code(attempt.answer, 80),
        _code(attempt.cause.summary if attempt.cause else attempt.message or attempt.rationale),
    ]


def _name(card: Scorecard) -> str:
    results = card.results
    spec = f" ({_code(results.model_spec)})" if results.conditions.model_spec else ""
    return _code(results.label) + spec + (f" ({SELF_CHECK_LABEL})" if results.self_check else "")


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], align: str = "--:") -> str:
    rule = ["---", *[align] * (len(headings) - 1)]
    return "\n".join(f"| {' | '.join(map(_in_cell, row))} |" for row in (headings, rule, *rows))


def _in_cell(text: str) -> str:
    """Renderers disagree on whether a pipe after two backslashes ends the cell, so none is left there."""
    return text.replace("\\|", "\\ |").replace("|", "\\|")


def _code(text: str | None, limit: int = 200) -> str:
    if not (line := one_line(text or "", limit)):
        return NO_FIGURE
    # GitHub reads no code span whose fence is very long, so long runs of backticks are broken up.
    line = re.sub("`{9}(?=`)", r"\g<0> ", line)
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def _prose(text: str) -> str:
    runs = groupby(one_line(text, 1000).split(), lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join(" ".join(words) if plain else _code(" ".join(words), 1000) for plain, words in runs)
