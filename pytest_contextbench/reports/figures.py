"""How a figure is written, the same in every report."""

from __future__ import annotations

from pytest_contextbench.analysis.statistics import Estimate, Interval

NO_FIGURE = "-"


def percent(share: float | None) -> str:
    """Only a perfect score reads as 100%, and only no pass at all as 0%."""
    if share is None:
        return NO_FIGURE
    return f"{share if share in (0, 1) else min(max(share, 0.001), 0.999):.1%}"


def span(interval: Interval | None) -> str:
    return NO_FIGURE if interval is None else f"{interval.low * 100:.0f}-{interval.high:.0%}"


def with_interval(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} ({span(estimate.interval)})"


def points(difference: float) -> str:
    """A difference of two shares, in percentage points."""
    return f"{difference * 100:+.1f}" if difference else "0.0"


def ratio(value: float | None) -> str:
    """Precision follows size, since solve rates run from far below 1 to thousands for a self-check."""
    if value is None:
        return NO_FIGURE
    return f"{value:.3f}" if 0 < value < 0.1 else f"{value:.2f}" if value < 100 else f"{value:.0f}"


def seconds(value: float | None) -> str:
    return NO_FIGURE if value is None else f"{value:.2f} s" if value < 1 else f"{value:.1f} s"


def amount(count: float | None) -> str:
    """Of steps, calls or tokens."""
    return "unknown" if count is None else f"{count:,.0f}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
