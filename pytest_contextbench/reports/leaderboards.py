"""What the Markdown and HTML reports share: the grouping of results, and the text about each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from pytest_contextbench.analysis.candidates import Candidate
from pytest_contextbench.analysis.choice import DEFAULT_MARGIN, Choice, choose
from pytest_contextbench.analysis.merging import ModelResults
from pytest_contextbench.analysis.metrics import UNIT_TESTS, Metrics
from pytest_contextbench.analysis.provenance import provenance
from pytest_contextbench.analysis.scorecard import Scorecard, scorecard
from pytest_contextbench.records.spend import dollars
from pytest_contextbench.reports.figures import amount, counted, percent, span, with_interval

RATIO_LEGEND = (
    "Each ratio is the agent's work divided by the ideal trajectory's, so lower is better. The read ratio "
    "counts characters of tool results. Solve rate is ideal steps per second, and 0 for a failure."
)
LEGEND = f"Correctness excludes errors. {RATIO_LEGEND} Cost per attempt excludes the judge."
DOMINATED_LEGEND = (
    "Dominated means that another model is at least as good on correctness, cost, latency and solve rate, "
    "and better on one."
)
_MOST_WARNINGS = 30


@dataclass(frozen=True, kw_only=True)
class Leaderboard:
    """Results that may share a table or a chart: one toolset, and either models or self-checks."""

    toolset: str
    self_check: bool
    cards: tuple[Scorecard, ...]
    """The most correct first."""
    choice: Choice | None

    @property
    def title(self) -> str:
        return "Self-checks" if self.self_check else "Leaderboard" if len(self.cards) > 1 else "Result"

    def candidate(self, card: Scorecard) -> Candidate | None:
        candidates = self.choice.candidates if self.choice else ()
        return next((each for each in candidates if each.results is card.results), None)

    def standing(self, card: Scorecard) -> str:
        if (candidate := self.candidate(card)) is None:
            return "not ranked"
        unranked = (
            "undecided: too few cases to tell" if candidate.undecided else "ruled out: not correct enough"
        )
        places = {None: unranked, 1: "the choice"}
        place = places.get(candidate.rank, f"correct enough, ranked {candidate.rank}")
        # The row covers every attempt, so its figures may not be those that the choice rests on.
        shared, overall = candidate.metrics, card.overall
        if (shared.scored, shared.correctness) == (overall.scored, overall.correctness):
            return place
        cost = dollars(shared.cost_per_attempt_usd)
        return f"{place}; on the shared cases {correctness(shared)}, cost {cost}"

    @property
    def reasoning(self) -> str:
        if not self.choice or not self.choice.candidates:
            return ""
        return f"{self.choice.reason} ({counted(self.choice.cases, 'shared case')})."

    @property
    def dominated_legend(self) -> str:
        candidates = self.choice.candidates if self.choice else ()
        return DOMINATED_LEGEND if any(each.dominated_by for each in candidates) else ""

    def groups(self, breakdown: str) -> list[str]:
        return sorted({name for card in self.cards for name in card.breakdowns[breakdown]})


def leaderboards(
    merged: Sequence[ModelResults], min_correctness: float | None = None, margin: float = DEFAULT_MARGIN
) -> list[Leaderboard]:
    choices = {choice.toolset: choice for choice in choose(merged, min_correctness, margin=margin)}
    groups: dict[tuple[bool, str], list[Scorecard]] = {}
    for results in merged:
        groups.setdefault((results.self_check, results.conditions.toolset), []).append(scorecard(results))
    return [
        Leaderboard(
            toolset=toolset,
            self_check=self_check,
            cards=tuple(sorted(cards, key=lambda c: (not c.overall.scored, -(c.overall.correctness or 0)))),
            choice=None if self_check else choices.get(toolset),
        )
        for (self_check, toolset), cards in sorted(groups.items())
    ]


def capped_warnings(card: Scorecard) -> list[str]:
    """Keeps the first and last, since a damaged file can give one warning for each of its lines."""
    found, half = list(card.warnings), _MOST_WARNINGS // 2
    if (hidden := len(found) - _MOST_WARNINGS) > 1:
        found[half:-half] = [f"{hidden} more warnings are in the text and json reports"]
    return found


def all_warnings(every: Sequence[Leaderboard]) -> dict[str, list[str]]:
    """Each warning once, with the labels of the models that it is about. A choice's warning has none."""
    found: dict[str, list[str]] = {}
    for board in every:
        for card in board.cards:
            for warning in capped_warnings(card):
                found.setdefault(warning, []).append(card.results.label)
        for warning in board.choice.warnings if board.choice else ():
            found.setdefault(warning, [])
    return found


def facts(card: Scorecard) -> Iterator[tuple[str, str]]:
    """The figures of one model that have no column, by name."""
    overall, conditions, spend = card.overall, card.results.conditions, card.spend
    yield "Attempts", status_counts(card)
    if overall.mean_score is not None:
        yield "Mean score", f"{overall.mean_score:.3f}"
    if card.capability.scored and UNIT_TESTS in card.breakdowns["category"]:
        yield "Without unit tests", correctness(card.capability)
    if card.macro and len(card.breakdowns["category"].keys() - {UNIT_TESTS}) > 1:
        yield "Mean of categories", with_interval(card.macro)
    if card.confirmed:
        yield "Confirmed keys only", correctness(card.confirmed)
    if trials := card.trials:
        for name, estimates in (("pass@", trials.pass_at_k), ("pass^", trials.pass_all_k)):
            found = estimates[trials.count]
            yield f"{name}{trials.count}", f"{with_interval(found)} on {counted(found.cases, 'case')}"
        yield "Flaky between trials", counted(len(trials.flipping), "case")
    shares = ", ".join(f"{name} {dollars(u.cost_usd)}" for name, u in spend.parts.items() if u.cost_usd != 0)
    yield "Total cost", dollars(spend.total.cost_usd) + (f" ({shares})" if shares else "")
    tokens = spend.total.reported()
    yield "Tokens", f"{amount(tokens['input_tokens'])} in, {amount(tokens['output_tokens'])} out"
    yield "Judge", conditions.judge
    if conditions.agent:
        yield "Agent", conditions.agent
    arguments = (conditions.model_kwargs, conditions.agent_kwargs, conditions.context)
    for title, given in zip(("Settings", "Agent settings", "Context"), arguments, strict=True):
        if given:
            yield title, ", ".join(f"{name}={value}" for name, value in given.items())
    if commits := provenance(card.results.runs).commits:
        yield "Commit", commits
    yield "Suites", ", ".join(card.breakdowns["suite"]) or "none"
    yield "deepagents", card.results.sdk_version


def status_counts(card: Scorecard) -> str:
    overall = card.overall
    counts = [f"{overall.passed} passed", f"{overall.failed} failed", counted(overall.errors, "error")]
    rest = {"skipped": overall.skipped, "unfinished": card.results.unfinished}
    return ", ".join([*counts, *(f"{count} {name}" for name, count in rest.items() if count)])


def correctness(metrics: Metrics | None) -> str:
    if metrics is None or not metrics.scored:
        return percent(None)
    return f"{percent(metrics.correctness)} ({span(metrics.correctness_interval)})"


def web_link(url: str | None) -> str | None:
    """A run directory may come from someone else, so its links may only lead to the web."""
    if url and url.startswith(("https://", "http://")):
        return quote(url, safe=":/?&=#%+,@", errors="replace")
    return None
