"""Tells whether attempts were sent the same system prompt and tools, allowing for the date and time."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pytest_contextbench.records.attempt import Attempt, text_digest
from pytest_contextbench.records.saved_run import SavedRun
from pytest_contextbench.records.trajectory import Trajectory

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May|MAY)|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b\.?"
)
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?\b", r"20\d\d"
_TIME = r"\d\d?(?::\d\d){1,2}(?:[.,]\d+)?(?:\s?[ap]m\b)?(?:z|\s?[+-]\d\d:?\d\d)?"
_FORMS = (
    rf"{_YEAR}[-/.]\d\d?[-/.]\d\d?(?:[t_]{_TIME}|[t_ -]\d\d-\d\d(?:-\d\d)?)?",
    rf"\d\d?[-/.]\d\d?[-/.]{_YEAR}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d",
    rf"{_YEAR}[01]\d[0-3]\d(?:[t_-]?\d{{4}}(?:\d\d)?z?)?",
    rf"{_YEAR}[年년] ?\d\d?[月월] ?\d\d?",
    rf"\d\d?(?:\.|er)? (?:de )?[^\s\d]{{3,10}} (?:de )?{_YEAR}",  # A month's name in another language.
    r"1[6-9]\d{8}(?:\d{3}|\.\d+)?",  # Unix time.
    rf"{_DAY}(?: of |[ -]){_MONTH}(?:,?[ -]{_YEAR})?",
    rf"{_MONTH} +(?:{_DAY}(?:,?(?: {_TIME})? {_YEAR})?|{_YEAR})",
    rf"{_TIME}|\d\d?\s?[ap]m",
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?-i:Mon|Tue|Wed|Thu|Fri|Sat|Sun)",
)
_DATE_OR_TIME = re.compile(rf"\b(?:{'|'.join(_FORMS)})(?!\w)", re.ASCII | re.IGNORECASE)


def without_dates(text: str) -> str:
    return _DATE_OR_TIME.sub("<date>", text)


class Part(NamedTuple):
    """A part of a model request that the agent decides, and that no setting of the run records."""

    plural: str
    digest: Callable[[Attempt], str | None]
    text: Callable[[Trajectory], str]
    set_by_task: Callable[[Attempt], bool]


def _tools_text(trajectory: Trajectory) -> str:
    # Sorted, because an agent that keeps its tools in a set lists them in another order in each process.
    tools = sorted(json.dumps(t.model_dump(), sort_keys=True, ensure_ascii=False) for t in trajectory.tools)
    return " ".join(tools).replace("\\n", " ")


PROMPT = Part(
    "system prompts", lambda a: a.prompt_digest, lambda t: t.system_prompt, lambda a: a.task_set_prompt
)
TOOLS = Part("sets of tools", lambda a: a.tools_digest, _tools_text, lambda a: a.task_set_tools)


class Versions:
    """Gives texts that differ only in dates and times one version. Reads one trajectory for each digest."""

    def __init__(self, part: Part, runs: Iterable[SavedRun]) -> None:
        self.part = part
        self._known: dict[str, str] = {}
        self._holders: dict[str, list[tuple[SavedRun, Attempt]]] = {}
        for run in runs:
            for attempt in run.attempts.values():
                if digest := part.digest(attempt):
                    self._holders.setdefault(digest, []).append((run, attempt))

    def count(self, attempts: Iterable[Attempt]) -> int:
        digests = self._digests(attempts)
        return len(self._versions(digests) if len(digests) > 1 else digests)

    def differ_between(self, one: SavedRun, other: SavedRun, variant: str, *, ignore_dates: bool) -> bool:
        """Whether two runs tested different agents. An unknown digest differs from nothing."""
        ours, theirs = ([a for a in run.attempts.values() if a.model == variant] for run in (one, other))
        for attempt in ours:
            pair = [each for each in (attempt, other.attempts.get(attempt.key)) if each and each.scored]
            if (self.count(pair) if ignore_dates else len(self._digests(pair))) > 1:
                return True
        sides = [
            [attempt for attempt in side if not self.part.set_by_task(attempt)] for side in (ours, theirs)
        ]
        first, second = map(self._digests, sides)
        if not first or not second or first & second or any(map(self._varies_by_case, sides)):
            return False
        return self._versions(first).isdisjoint(self._versions(second))

    def _varies_by_case(self, attempts: list[Attempt]) -> bool:
        """An agent that writes a prompt for each case shares none between its shards."""
        cases = {(attempt.suite, attempt.case_id) for attempt in attempts if self.part.digest(attempt)}
        return self.count(attempts) >= max(len(cases), 2)

    def _digests(self, attempts: Iterable[Attempt]) -> set[str]:
        return set(filter(None, map(self.part.digest, attempts)))

    def _versions(self, digests: set[str]) -> set[str]:
        for digest in digests - self._known.keys():
            saved = next(filter(None, (run.trajectory(a) for run, a in self._holders[digest])), None)
            # With no text to look at, a different digest has to count as a real change.
            self._known[digest] = text_digest(without_dates(self.part.text(saved))) if saved else digest
        return {self._known[digest] for digest in digests}
