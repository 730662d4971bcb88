"""The lines that say what a run will cost: in the header where that is free to know, and after a pilot."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

import pytest

from pytest_contextbench.analysis.forecast import PILOT_CASES, Forecast, Range, forecast, total
from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.plugin.options import value
from pytest_contextbench.plugin.settings import SETTINGS
from pytest_contextbench.plugin.variants import VARIANTS
from pytest_contextbench.records.attempt import Attempt
from pytest_contextbench.records.spend import dollars
from pytest_contextbench.reports.figures import counted, seconds
from pytest_contextbench.reports.terminal import listing
from pytest_contextbench.runner.coordinator import Coordinator


def forecast_lines(
    config: pytest.Config, coordinator: Coordinator, baselines: Mapping[str, ModelResults], *, pilot: bool
) -> list[str]:
    """Empty if there is nothing to go by. A `pilot` has just run, and only its attempts are used."""
    settings, done = config.stash[SETTINGS], {a.key: a for a in coordinator.results_after(0)}
    workers = len(config.getoption("tx", None) or [None])
    forecasts, lines, unknown = [], [], []
    for model in config.stash[VARIANTS]:
        left = [k for k in coordinator.selected if k.model == model and (k not in done or _is_error(done[k]))]
        if not left:
            continue
        own = [attempt for attempt in done.values() if attempt.model == model and attempt.scored]
        samples = {"this run": own} if pilot or len(own) >= PILOT_CASES else {}
        if not pilot:
            samples |= _earlier(model, config, coordinator, baselines.get(model))
        source = max(samples, key=lambda name: len(samples[name]), default="")
        if not (sample := samples.get(source)):
            unknown.append(model)
            continue
        forecasts.append(
            forecast(sample, left, alone=coordinator.alone, concurrency=settings.concurrency, workers=workers)
        )
        line = f"forecast for {counted(len(left), 'attempt')} of {model}: {_figures(forecasts[-1])}"
        line += f", from {len(sample)} in {source}"
        if unseen := sorted({key.suite for key in left} - {attempt.suite for attempt in sample}):
            line += f", none of them in {listing(unseen)}"
        lines.append(line)
    if unknown and (forecasts or pilot):
        lines.append(f"no forecast for {', '.join(unknown)}: there is no scored attempt to base one on")
    if len(forecasts) > 1 and not unknown:
        lines.append(f"total forecast: {_figures(total(forecasts))}")
    if forecasts:
        lines += _caveats(config, total(forecasts).usd, coordinator.progress().spent_usd)
    return lines


def _is_error(attempt: Attempt) -> bool:
    return attempt.status == "error"


def _earlier(
    model: str, config: pytest.Config, coordinator: Coordinator, baseline: ModelResults | None
) -> dict[str, list[Attempt]]:
    """Scored attempts at the selected cases. Another model's price says nothing of this one's."""
    cases, spec = {key[1:3] for key in coordinator.selected}, config.stash[VARIANTS][model].model_spec
    sources = {
        "the baseline": baseline.attempts if baseline and baseline.model_spec == spec else (),
        "the reused run": coordinator.reuse.attempts(model),
    }
    return {name: [a for a in each if a.scored and a.key[1:3] in cases] for name, each in sources.items()}


def _caveats(config: pytest.Config, usd: Range | None, spent: float) -> Iterator[str]:
    settings = config.stash[SETTINGS]
    savings = {"--eval-reuse": settings.reuse, "--eval-stop-early": value(config, "stop_early")}
    if flags := " and ".join(flag for flag, given in savings.items() if given):
        yield f"the forecast is for the whole run, before any saving by {flags}"
    if usd and (budget := settings.budget_usd) and spent + usd.high > budget:
        how = "is unlikely to be" if spent + usd.likely > budget else "may not be"
        warning = f"WARNING: the budget of ${budget:g} {how} enough" + " without that saving" * bool(flags)
        yield warning + (f"; {dollars(round(spent, 6))} of it is spent" if spent else "")


def _figures(found: Forecast) -> str:
    cost = _range(found.usd, dollars) if found.usd else "an unknown cost (give --eval-price)"
    return f"{cost} and {_range(found.seconds, _duration) if found.seconds else 'an unknown time'}"


def _range(found: Range, show: Callable[[float], str]) -> str:
    return f"{show(found.likely)} ({show(found.low)} to {show(found.high)})" if found.high else show(0)


def _duration(time: float) -> str:
    return seconds(time) if time < 120 else f"{time / 60:.0f} min" if time < 7200 else f"{time / 3600:.1f} h"
