"""A comparison as the terminal shows it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from pytest_contextbench.analysis.comparison import Change, Comparison, Paired
from pytest_contextbench.analysis.provenance import provenance
from pytest_contextbench.records.spend import dollars
from pytest_contextbench.reports.agent_diff import prompt_diff, tools_diff
from pytest_contextbench.reports.figures import (
    NO_FIGURE,
    amount,
    counted,
    p_value,
    percent,
    points,
    ratio,
    seconds,
    span,
)
from pytest_contextbench.reports.terminal import field, listing, paragraph, table


def comparison_text(comparison: Comparison, max_drop: float | None = None) -> str:
    lines = []
    for side, results in (("Base", comparison.base), ("New", comparison.new)):
        where = listing([str(run.path) for run in results.runs])
        setup = f"judge {results.conditions.judge}, toolset {results.conditions.toolset}"
        if results.conditions.model_spec:
            setup = f"model {results.model_spec}, {setup}"
        lines += field(side, f"{results.model} in {where} ({setup})")
    base, new = (provenance(results.runs).commits for results in (comparison.base, comparison.new))
    if base or new:
        lines += field("Commit", base if base == new else f"{base or 'unknown'} against {new or 'unknown'}")
    for setting in comparison.settings:
        lines += field("Changed", setting)
    if comparison.tools:
        lines += tools_diff(comparison.tools)
    if comparison.prompt:
        lines += prompt_diff(comparison.prompt)
    if paired := comparison.paired:
        lines += ["", *table(list(_rows(paired))), "", *_cases(paired)]
    for note in comparison.notes:
        lines += field("Note", note)
    for warning in comparison.warnings:
        lines += field("Warning", warning)
    lines += ["", *paragraph(_conclusion(comparison))]
    if max_drop is not None and paired:
        over = comparison.dropped_over(max_drop)
        if over or not comparison.missing:
            change = f"{percent(paired.base.value)} to {percent(paired.new.value)}"
            allowed = f"{'over' if over else 'within'} the {max_drop * 100:g} points allowed"
            lines += paragraph(f"Measured drop: {change} is {allowed}.")
    return "\n".join(lines).replace("\n\n\n", "\n\n")


def _rows(paired: Paired) -> Iterator[Sequence[str]]:
    found = paired.difference
    yield (f"mean of {counted(paired.base.cases, 'paired case')}", "base", "new", "change", "95% interval")
    yield (
        "  correctness",
        percent(paired.base.value),
        percent(paired.new.value),
        f"{points(found.value)} points",
        " to ".join(map(points, found.interval)),
    )
    yield ("    95% interval", span(paired.base.interval), span(paired.new.interval))
    yield from _efficiency(paired.efficiency)
    if paired.both_passed and paired.efficiency_when_passed != paired.efficiency:
        yield (f"mean of {counted(paired.both_passed, 'case')} that both passed",)
        yield from _efficiency(paired.efficiency_when_passed)


def _efficiency(changes: Mapping[str, Change]) -> Iterator[Sequence[str]]:
    for name, change in changes.items():
        write = {"characters read": amount, "latency": seconds, "cost": dollars}.get(name, ratio)
        row = (f"  {name}", write(change.base), write(change.new))
        if change.ratio is None:
            yield (*row, NO_FIGURE, NO_FIGURE)
        else:
            low, high = change.ratio.interval
            finding = "higher" if low > 1 else "lower" if high < 1 else ""
            yield (*row, _growth(change.ratio.value), f"{_growth(low)} to {_growth(high)}", finding)


def _growth(factor: float) -> str:
    return f"{points(factor - 1)}%"


def _cases(paired: Paired) -> Iterator[str]:
    found = paired.difference
    yield from field("Cases", f"new won {found.won}, lost {found.lost} and tied {found.tied}")
    several = len({key.suite for key in paired.lost + paired.won}) > 1
    for name, keys in (("Lost", paired.lost), ("Won", paired.won)):
        if keys:
            yield from field(
                name, listing([f"{k.suite}/{k.case_id}" if several else k.case_id for k in keys])
            )
    if found.smallest_detectable:
        smallest = f"{found.smallest_detectable * 100:.0f} points"
        yield from field(
            "Power", f"this many cases can reliably detect a difference of about {smallest} or more"
        )


def _conclusion(comparison: Comparison) -> str:
    conclusion = comparison.conclusion
    if comparison.paired is None or conclusion == "too little to judge":
        return f"Correctness: {conclusion}: {comparison.shortfall}."
    found = comparison.paired.difference
    finding = f"new is {conclusion}" if found.significant else conclusion
    text = f"Correctness: {finding} ({points(found.value)} points, {p_value(found.p_value)})"
    return f"{text}, though {comparison.shortfall}." if comparison.shortfall else f"{text}."
