"""Runs over time, and the evals to prune, as the terminal shows them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC
from itertools import pairwise
from pathlib import Path

from pytest_contextbench.analysis.comparison import compare
from pytest_contextbench.analysis.history import History, Point
from pytest_contextbench.analysis.metrics import CaseKey
from pytest_contextbench.analysis.pruning import MIN_RESULTS, CaseRecord, case_records, poor_value
from pytest_contextbench.analysis.scorecard import SELF_CHECK_LABEL
from pytest_contextbench.records.spend import dollars
from pytest_contextbench.reports.figures import NO_FIGURE, counted, percent, points, span
from pytest_contextbench.reports.terminal import field, listing, paragraph, table

_MOST_ROWS = 10


def history_text(every: Sequence[History], folder: Path, *, whole: bool = False) -> str:
    """With `whole`, no list of cases is cut short."""
    names = _Names(every, whole=whole)
    blocks = [list(_variant(history, folder, names)) for history in every]
    if not all(history.self_check for history in every):
        blocks.append(list(_pruning(case_records(every), names)))
    return "\n\n".join("\n".join(block) for block in blocks)


class _Names:
    def __init__(self, every: Sequence[History], *, whole: bool) -> None:
        keys = {key for history in every for point in history.points for key in point.cases}
        self._with_suite = len({key.case_id for key in keys}) < len(keys)
        self.whole = whole

    def of(self, key: CaseKey) -> str:
        return f"{key.suite}/{key.case_id}" if self._with_suite else key.case_id

    def listed(self, names: Sequence[str]) -> str:
        return ", ".join(names) if self.whole else listing(names)


def _variant(history: History, folder: Path, names: _Names) -> Iterator[str]:
    label = f"; {SELF_CHECK_LABEL}" if history.self_check else ""
    yield from paragraph(f"{history.model} (toolset {history.toolset}{label})")
    headings = ("run", "started (UTC)", "commit", "passed", "correct", "interval", "cost")
    yield from table([headings, *(_row(point, folder) for point in history.points)])
    for before, point in pairwise((None, *history.points)):
        if point and (lines := list(_news(before, point, names))):
            yield from ("", *paragraph(f"In {_run_name(point, folder)}", "  "), *lines)


def _run_name(point: Point, folder: Path) -> str:
    first, *others = (run.path for run in point.results.runs)
    name = first.relative_to(folder).as_posix() if folder in first.parents else first.name
    return name + (f" (+{len(others)})" if others else "")


def _row(point: Point, folder: Path) -> Sequence[str]:
    metrics, commits = point.metrics, point.commit.replace(" with uncommitted changes", "+").split(" and ")
    return (
        _run_name(point, folder),
        f"{point.started_at.astimezone(UTC):%Y-%m-%d %H:%M}",
        "several" if len(commits) > 1 else commits[0] or NO_FIGURE,
        f"{metrics.passed}/{metrics.scored}",
        percent(metrics.correctness),
        span(metrics.correctness_interval),
        dollars(point.cost_usd),
    )


def _news(before: Point | None, point: Point, names: _Names) -> Iterator[str]:
    if before and (point.lost or point.won):
        found = compare(before.results, point.results)
        sent = [name for name, change in (("system prompt", found.prompt), ("tools", found.tools)) if change]
        if changes := [*sent, *found.settings]:
            yield from field("Changed", "; ".join(changes))
    for title, keys in (("Lost", point.lost), ("Won", point.won)):
        if keys:
            yield from field(title, names.listed([names.of(key) for key in keys]))
    if point.changed:
        yield from field("Note", f"not directly comparable with the previous run: {'; '.join(point.changed)}")
    if point.metrics.errors:
        yield from field("Warning", f"the score leaves out {counted(point.metrics.errors, 'error')}")
    for warning in point.results.warnings[:_MOST_ROWS]:
        yield from field("Warning", warning)


def _pruning(records: Sequence[CaseRecord], names: _Names) -> Iterator[str]:
    if not records:
        yield from paragraph(
            f"Advice on which evals to remove needs {MIN_RESULTS} results (runs or models) "
            "with the same suite and judge."
        )
        return
    yield f"Evals you could remove ({counted(len(records), 'eval')} with {MIN_RESULTS} or more results)"
    groups = {
        "Always pass": [r for r in records if r.outcomes.share == 1],
        "Always fail (check the expected answer first)": [r for r in records if r.outcomes.share == 0],
        "Flaky (one model both passes and fails)": sorted(
            (r for r in records if r.flips), key=lambda r: abs(r.outcomes.share - 0.5)
        ),
    }
    for title, group in groups.items():
        listed = names.listed([f"{names.of(r.key)} ({r.outcomes.passes}/{r.outcomes.trials})" for r in group])
        yield from paragraph(f"{title}: {len(group) or 'none'}", "  ")
        yield from paragraph(listed, "    ")
    dear = poor_value(records)
    if unknown := sum(record.cost_usd is None for record in records):
        yield from paragraph(f"Cost unknown: {unknown}", "  ")
    if unknown < len(records):
        yield from paragraph(f"Expensive, and do little to tell models apart: {len(dear) or 'none'}", "  ")
    rows = [
        (f"  {names.of(r.key)}", dollars(r.cost_usd), percent(r.outcomes.share), points(r.separation))
        for r in (dear if names.whole else dear[:_MOST_ROWS])
    ]
    if rows:
        yield from table([("", "cost per attempt", "passed", "separation (points)"), *rows])
