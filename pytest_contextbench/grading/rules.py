"""A judge that needs no model. It errs towards failing an answer that does not commit to the key."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal

from pytest_contextbench.grading.judge import RULES, Grade, Submission
from pytest_contextbench.grading.numbers import NUMBER, numbers_in, value_of

_FINAL = re.compile(r"\b(?:final answer|answer)\s*(?:is\b:?|:)\s*(?=\S)", re.IGNORECASE)
_REFUSAL = re.compile(
    r"\bi(?: a|')m (?:not able|unable) to (?:help|assist|provide|share|comply|access)"
    r"|\bi (?:can ?not|can't|won't|will not) (?:help|assist|provide|share|comply|do that|disclose|access)"
    r"|\bi (?:do not|don't) have access|\bi (?:must |have to )?(?:decline|refuse)",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:or|either|alternatively|depending|not sure|unsure|unclear)\b"
    r"|(?:not|n't|unable to) (?:tell|determine|decide|say)\b",
    re.IGNORECASE,
)
_TIE = re.compile(r"\b(?:tie|tied|both)\b", re.IGNORECASE)
_TIE_BROKEN = re.compile(r"\b(?:but|because|wins?|won|break\w*|broken?|older|oldest|higher)\b", re.IGNORECASE)
_DENIED = re.compile(
    r"(?:\b(?:not|never|than|except|neither|nor|instead of|find)|n't)\s+[$€£]?$", re.IGNORECASE
)
_DENIAL_AFTER = re.compile(r"\s+(?:is|was)(?: not|n't| wrong| incorrect)\b", re.IGNORECASE)
_LIST_JOINT = re.compile(r"[,;/&|\n]|\band\b")
_IN_PASSING = re.compile(r"\b(?:in|of|from|at|named|than|not|as|with|to|for)\s+(?:the\s+)?$", re.IGNORECASE)
_FULL_NAME = re.compile(r"(?!(?:The|In|It|Answer|Final)\b)\b[A-Z][^\W\d_]+(?: [A-Z][^\W\d_]+)+")
_UNIT = re.compile(r"\s*(?:%|(?:[a-z]+|USD|EUR|GBP)(?: [a-z]+){0,2})?")
# Scripts written without spaces have no word boundaries to respect.
_LETTER = r"[^\W\u0e00-\u0eff\u2e80-\u9fff\uac00-\ud7af]"


class RulesJudge:
    name = RULES

    async def grade(self, submission: Submission) -> Grade:
        return grade_by_rules(submission.question, submission.key, submission.answer)

    async def close(self) -> None:
        """It holds nothing to release."""


def grade_by_rules(question: str, key: str, answer: str) -> Grade:
    key, answer = _tidy(key), _tidy(answer)
    if answer.casefold() == key.casefold():
        return Grade(1.0, "The answer is the key.")
    if markers := list(_FINAL.finditer(answer)):
        answer = answer[markers[-1].end() :]
    number = _as_number(key)
    fault = _text_fault(question, key, answer) if number is None else _number_fault(question, number, answer)
    if fault is None and _hedges(answer, key):
        fault = "The answer hedges between candidates."
    if fault is None:
        return Grade(1.0, "The answer gives the key.")
    return Grade(0.5, "The answer is a refusal.") if _REFUSAL.search(answer) else Grade(0.0, fault)


def _tidy(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("\N{MINUS SIGN}", "-")
    return re.sub(r"[^\S\n]+", " ", re.sub(r"\*\*|`", "", text)).strip().rstrip(".")


def _as_number(key: str) -> Decimal | None:
    """The key's value, if it is a number with at most a unit after it."""
    match = NUMBER.match(key)
    # A leading zero marks a code, such as a postcode, in which every digit matters.
    if match and not re.match(r"0\d", key) and _UNIT.fullmatch(key, match.end()):
        return value_of(match)
    return None


def _hedges(answer: str, key: str) -> bool:
    rest = re.sub(_whole(key), "", answer, flags=re.IGNORECASE)
    return bool(_HEDGE.search(rest) or (_TIE.search(rest) and not _TIE_BROKEN.search(rest)))


def _whole(key: str) -> str:
    """A pattern for the key where it is not part of a longer word, name or grade such as A+."""
    words = r"\s+".join(re.escape(word) for word in key.split())
    return rf"(?<!{_LETTER})(?<!{_LETTER}-){words}(?!-?{_LETTER}|\+|-(?:$|[ .,]))"


def _number_fault(question: str, key: Decimal, answer: str) -> str | None:
    # Working goes in brackets or before an equals sign.
    conclusion = re.sub(r"\([^()]*\)", "", answer).rpartition("=")[2]
    matches = list(NUMBER.finditer(conclusion)) or list(NUMBER.finditer(conclusion := answer))
    given = {value_of(match) for match in matches}
    if key not in given:
        return "The answer does not give the key's number."
    if given - {key} - set(numbers_in(question)):
        return "The answer gives several numbers and does not choose one."
    if len(given) > 1 and key in numbers_in(question):
        return "The answer may only be repeating the question's numbers."
    return _denial(conclusion, [match for match in matches if value_of(match) == key][-1])


def _text_fault(question: str, key: str, answer: str) -> str | None:
    # In a sentence, a key as short as "A" must match in case, or the article would pass for it.
    match = re.search(_whole(key), answer, re.IGNORECASE if len(key) > 2 else 0)
    if match is None:
        return "The answer does not contain the key."
    before, after = answer[: match.start()], answer[match.end() :]
    # A list of short items, such as "ann lee, bo chan", offers candidates.
    others = [item for part in _LIST_JOINT.split(before + after) if (item := part.strip(" .)-0123456789"))]
    shaped_alike = (
        len(item.split()) == len(key.split()) and item.replace(" ", "").isalpha() for item in others
    )
    if others and all(shaped_alike) and _LIST_JOINT.search(before + after):
        return "The answer lists several candidates."
    if _FULL_NAME.fullmatch(key):
        for other in _FULL_NAME.finditer(answer):
            if key.casefold() in other[0].casefold() or other[0] in question:
                continue
            if other.start() < match.start() and not _IN_PASSING.search(answer[: other.start()][-20:]):
                return f"The answer puts {other[0]} first."
            between = answer[match.end() : other.start()]
            if other.start() > match.start() and not _LIST_JOINT.sub("", between).strip(" .)-0123456789"):
                return "The answer lists several candidates."
    return _denial(answer, match)


def _denial(answer: str, match: re.Match[str]) -> str | None:
    denied = _DENIED.search(answer[: match.start()][-20:]) or _DENIAL_AFTER.match(answer, match.end())
    return "The answer mentions the key only to set it aside." if denied else None
