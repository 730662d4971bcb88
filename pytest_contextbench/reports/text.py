"""The summary as the terminal shows it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from pytest_contextbench.analysis.candidates import Candidate
from pytest_contextbench.analysis.choice import DEFAULT_MARGIN, Choice, choose
from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.metrics import UNIT_TESTS, Metrics
from pytest_contextbench.analysis.scorecard import UNEXPLAINED, Scorecard, Spend, TrialStats, scorecard
from pytest_contextbench.records.spend import dollars
from pytest_contextbench.reports.figures import (
    NO_FIGURE,
    amount,
    counted,
    percent,
    ratio,
    seconds,
    span,
    with_interval,
)
from pytest_contextbench.reports.leaderboards import (
    DOMINATED_LEGEND,
    RATIO_LEGEND,
    correctness,
    status_counts,
)
from pytest_contextbench.reports.terminal import field, listing, paragraph, table

_HEADINGS = (
    ("", "", "", "", "95%", "step", "call", "read", "latency", "solve"),
    ("", "passed", "errors", "correct", "interval", "ratio", "ratio", "ratio", "ratio", "rate"),
)
_CHOICE_HEADINGS = (
    ("", "", "", "95%", "cost per", "median", "solve"),
    ("", "rank", "correct", "interval", "attempt", "latency", "rate"),
)
_TOKENS = (
    "{part} {input_tokens} in ({cached_tokens} cached), {output_tokens} out ({reasoning_tokens} reasoning)"
)
_NAMED = ("suite", "category", "question_type", "difficulty")


def summary_text(
    merged: Sequence[ModelResults],
    min_correctness: float | None = None,
    *,
    floor: float = 0.0,
    margin: float = DEFAULT_MARGIN,
    links: bool = True,
) -> str:
    cards = [scorecard(results) for results in merged]
    blocks = [list(_model(card, links=links)) for card in cards]
    if any(a.scored and a.ideal_steps for results in merged for a in results.attempts):
        blocks.append(paragraph(RATIO_LEGEND))
    blocks += [
        list(_choice(choice)) for choice in choose(merged, min_correctness, floor=floor, margin=margin)
    ]
    if len({results.conditions.toolset for results in merged if not results.self_check}) > 1:
        blocks.append(["Results with different toolsets are not ranked against each other."])
    return "\n\n".join("\n".join(block) for block in blocks)


def _model(card: Scorecard, *, links: bool) -> Iterator[str]:
    overall, conditions = card.overall, card.results.conditions
    score = f"{percent(overall.correctness)} correct (95% interval {span(overall.correctness_interval)})"
    yield from paragraph(f"{card.title}: {score if overall.scored else 'no attempt was scored'}")
    counts = status_counts(card)
    if overall.mean_score is not None:
        counts += (
            f"; mean score {overall.mean_score:.3f}; median latency {seconds(overall.median_duration_s)}"
        )
    yield from paragraph(counts, "  ")
    setup = {"judge": conditions.judge, "toolset": conditions.toolset, "agent": conditions.agent}
    setup |= {name: next(iter(card.breakdowns[name])) for name in _NAMED if _uniform(card, name)}
    yield from paragraph(", ".join(f"{_words(name)} {each}" for name, each in setup.items() if each), "  ")
    # A table of one row and no ratio would only repeat the lines above.
    if overall.scored and (len(rows := list(_rows(card))) > 1 or overall.step_ratio is not None):
        yield ""
        yield from _figures(_HEADINGS, rows)
        yield ""
    if card.macro and len(card.breakdowns["category"].keys() - {UNIT_TESTS}) > 1:
        micro = correctness(card.capability)
        yield from field(
            "Average", f"{micro} over attempts (micro), {with_interval(card.macro)} over categories (macro)"
        )
    if card.trials:
        yield from _trials(card.trials)
    if card.causes.keys() - {UNEXPLAINED}:
        yield from field("Failures", _tally(card.causes))
    if card.error_reasons:
        yield from field("Errors", _tally(card.error_reasons))
    yield from _spend(card.spend)
    for link in card.experiments if links else ():
        yield from field("Traces", link.url)
    if verdict := card.results.verdict_text:
        yield from field("Verdict", verdict)
    for note in card.notes:
        yield from field("Note", note)
    for warning in card.warnings:
        yield from field("Warning", warning)


def _uniform(card: Scorecard, name: str) -> bool:
    """Whether every attempt is in one group, so that the breakdown would only repeat the overall row."""
    return list(card.breakdowns[name].values()) == [card.overall]


def _figures(headings: Sequence[Sequence[str]], rows: Sequence[Sequence[str]]) -> list[str]:
    """A table without the columns that hold no figure."""
    filled = {i for row in rows for i, cell in enumerate(row) if i == 0 or cell not in ("", NO_FIGURE)}
    return table([[cell for i, cell in enumerate(row) if i in filled] for row in (*headings, *rows)])


def _rows(card: Scorecard) -> Iterator[Sequence[str]]:
    overall = card.overall
    yield _row("all", overall)
    if overall.failed and overall.passed_step_ratio is not None:
        yield ("  passed attempts only", "", "", "", "", *map(ratio, overall.passed_ratios))
    if card.capability.scored and UNIT_TESTS in card.breakdowns["category"]:
        yield _row(f"  capability (no {UNIT_TESTS})", card.capability)
    if card.confirmed and card.confirmed.scored:
        yield _row("  confirmed keys only", card.confirmed)
    for name, groups in card.breakdowns.items():
        # Where each group is one case, its row would only repeat that case's verdict.
        if any(metrics.cases > 1 for metrics in groups.values()) and not _uniform(card, name):
            yield (_words(name),)
            yield from (_row(f"  {label}", metrics) for label, metrics in groups.items())


def _row(label: str, metrics: Metrics) -> Sequence[str]:
    return (
        label,
        f"{metrics.passed}/{metrics.scored}",
        str(metrics.errors),
        percent(metrics.correctness),
        span(metrics.correctness_interval),
        *map(ratio, (*metrics.ratios, metrics.solve_rate)),
    )


def _trials(trials: TrialStats) -> Iterator[str]:
    k, mean = trials.count, trials.pass_at_k[1]
    line = (
        f"mean {with_interval(mean)}, pass@{k} {with_interval(trials.pass_at_k[k])}, "
        f"pass^{k} {with_interval(trials.pass_all_k[k])}"
    )
    if (cases := trials.pass_at_k[k].cases) < mean.cases:
        line += f"; the last two cover the {cases} of {mean.cases} cases with {k} scored trials"
    yield from field("Trials", line)
    if flips := [f"{key.case_id} ({case.passes}/{case.trials})" for key, case in trials.flipping.items()]:
        yield from field("Flaky", listing(flips))


def _spend(spend: Spend) -> Iterator[str]:
    total = spend.total
    used = {name: usage for name, usage in spend.parts.items() if usage.input_tokens or usage.cost_usd != 0}
    shares = ", ".join(f"{name} {dollars(usage.cost_usd)}" for name, usage in used.items())
    yield from field("Cost", dollars(total.cost_usd) + (f" ({shares})" if shares else ""))
    lines = (
        _TOKENS.format(part=name, **{key: amount(count) for key, count in usage.reported().items()})
        for name, usage in used.items()
        if usage.input_tokens
    )
    for number, line in enumerate(lines):
        yield from paragraph(line, " " * 12) if number else field("Tokens", line)


def _choice(choice: Choice) -> Iterator[str]:
    if not choice.candidates:
        yield from paragraph(f"Choice (toolset {choice.toolset}): the models cannot be ranked")
    else:
        pick = choice.pick.results.label if choice.pick else "no model is correct enough"
        yield from paragraph(
            f"Choice (toolset {choice.toolset}, {counted(choice.cases, 'shared case')}): {pick}"
        )
        yield from paragraph(f"{choice.reason}.", "  ")
        yield ""
        yield from _figures(_CHOICE_HEADINGS, [_candidate(each) for each in choice.candidates])
        yield ""
    for each in choice.candidates:
        if each.dominated_by:
            yield from paragraph(f"{each.results.label} is dominated by {', '.join(each.dominated_by)}", "  ")
    if any(each.dominated_by for each in choice.candidates):
        yield from paragraph(DOMINATED_LEGEND, "  ")
    if choice.caveat:
        yield from field("Note", choice.caveat)
    for warning in choice.warnings:
        yield from field("Warning", warning)


def _candidate(candidate: Candidate) -> Sequence[str]:
    metrics = candidate.metrics
    return (
        candidate.results.label,
        str(candidate.rank or ("undecided" if candidate.undecided else "ruled out")),
        percent(metrics.correctness),
        span(metrics.correctness_interval),
        dollars(metrics.cost_per_attempt_usd),
        seconds(metrics.median_duration_s),
        ratio(metrics.solve_rate),
    )


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _words(name: str) -> str:
    return name.replace("_", " ")
