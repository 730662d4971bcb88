"""Matches what an agent wrote with the answers that slips lead to, and rules out coincidences."""

from __future__ import annotations

import re
from collections.abc import Iterable

from pytest_contextbench.grading.judge import MAX_ANSWER_CHARS
from pytest_contextbench.grading.numbers import NUMBER, numbers_in
from pytest_contextbench.grading.rules import grade_by_rules
from pytest_contextbench.tasks.corpus.audit import Audit
from pytest_contextbench.tasks.corpus.causes.looks import Looks
from pytest_contextbench.tasks.corpus.causes.slips import Slip, slips
from pytest_contextbench.tasks.corpus.outcomes import Outcome
from pytest_contextbench.tasks.corpus.plans import Plan, files_of
from pytest_contextbench.tasks.corpus.tables import People

_SMALL = 100
_OTHERS_NAMED = 2
_PUT_FORWARD = re.compile(r"\b(?:answer|total)\b(?: is|:| is:)\W*([^\n]+)|\*\*([^*\n]+)\*\*", re.IGNORECASE)


def states_key(message: str, question: str, key: str) -> bool:
    """A short key can turn up in any sentence ("I read 3 files"), so it has to be put forward."""
    message = message[-MAX_ANSWER_CHARS:]
    if grade_by_rules(question, key, message).score < 1.0:
        return False
    number = NUMBER.match(key)
    if len(key) > 3 and not (number and abs(numbers_in(number[0])[0]) < _SMALL):
        return True
    claims = [message, *("".join(groups) for groups in _PUT_FORWARD.findall(message))]
    return any(len(c.split()) <= 3 and grade_by_rules(question, key, c).score == 1.0 for c in claims)


def giving(text: str, question: str, outcomes: Iterable[Outcome], audit: Audit) -> list[Outcome]:
    """The outcomes whose answer the text commits to."""
    numbers, names = set(numbers_in(text)), set(map(audit.tables.name, audit.people_in(text)))
    found = []
    for outcome in outcomes:
        if len(outcome.names) > 1:
            fits = names == set(outcome.names)
        else:
            mentioned = outcome.total in numbers or outcome.answer in names
            fits = mentioned and grade_by_rules(question, outcome.answer, text).score == 1.0
        if fits:
            found.append(outcome)
    return found


def slips_made(
    answer: str, question: str, plan: Plan, right: Outcome, audit: Audit, looks: Looks
) -> list[Slip]:
    """The slips that give this answer and that the trajectory bears out, in order of precedence."""

    def touched(value: str, owners: People) -> bool:
        return looks.singled_out(value) or (any(map(looks.wrote, owners)) and looks.saw(value))

    possible = slips(plan, audit.tables, touched)
    given = {each.answer for each in giving(answer, question, (s.outcome for s in possible), audit)}
    if len(given) != 1:
        return []
    # Nobody reaches an answer by a route whose files they never opened.
    made = [s for s in possible if s.outcome.answer in given and not looks.untouched(files_of(s.plan))]
    if given == {right.answer}:
        return [slip for slip in made if slip.name == "other_reading"]
    total = made[0].outcome.total if made else None
    if total is None or abs(total) >= _SMALL or total != int(total):
        return made
    # Any miscount gives a small number. It takes the agent's naming whom it counted for, and one slip alone.
    last = _last_named(audit, looks)
    made = [
        slip
        for slip in made
        if (wrong := slip.outcome.people - right.people)
        and wrong <= last
        and len(last - slip.outcome.people) <= _OTHERS_NAMED
    ]
    return made if len({slip.name for slip in made}) == 1 else []


def _last_named(audit: Audit, looks: Looks) -> People:
    """The people, by name or id, in the last step that mentions any."""
    for written in reversed(looks.written):
        text = written[:MAX_ANSWER_CHARS]
        if named := audit.people_in(text) | audit.tables.everyone.intersection(re.findall(r"[\w-]+", text)):
            return named
    return frozenset()
