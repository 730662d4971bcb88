"""A judge that needs no model. It errs towards failing an answer that does not commit to the key."""

from __future__ import annotations

import re
import unicodedata

from pytest_contextbench.grading.judge import RULES, Grade, Submission
from pytest_contextbench.grading.rules_numbers import number_mismatch, quantity
from pytest_contextbench.grading.rules_words import whole_word, words_mismatch

_FINAL = re.compile(
    r"(?:\b(?:final|the|my) answer is\b:?|\banswer ?:)\s*(?!based|from\b)(?=\S)", re.IGNORECASE
)
_UNABLE = r"\bi(?:(?: a|')m (?:not able|unable) to| can ?not| can't| won't| will not)"
_REFUSAL = re.compile(
    rf"{_UNABLE} (?:help|assist|answer|provide|share|comply|do that|disclose|access)"
    r"|\bi (?:do not|don't) have access|\bi (?:must |have to )?(?:decline|refuse)",
    re.IGNORECASE,
)
_GIVES_UP = re.compile(
    r"(?:not|n't|unable to) (?:be )?(?:tell|determine|decide|say|find|found|identify|locate)|\bfound no\b",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\bor\s+\S|\b(?:either|alternatively|depending|not sure|unsure|unclear|maybe|possibly|perhaps)\b"
    r"|\b(?:could|might|may) (?:also )?be\b",
    re.IGNORECASE,
)
_TIE = re.compile(r"\b(?:tie|tied)\b", re.IGNORECASE)
_TIE_BROKEN = re.compile(r"\b(?:but|because|wins?|won|break\w*|broken?|older|oldest|higher)\b", re.IGNORECASE)


class RulesJudge:
    name = RULES

    async def grade(self, submission: Submission) -> Grade:
        return grade_by_rules(submission.question, submission.key, submission.answer)

    async def close(self) -> None:
        """There is nothing to release."""


def grade_by_rules(question: str, key: str, answer: str) -> Grade:
    key, answer = _normalize(key), _normalize(answer)
    if answer.casefold() == key.casefold():
        return Grade(1.0, "The answer is the key.")
    if markers := list(_FINAL.finditer(answer)):
        answer = answer[markers[-1].end() :]
    rest = re.sub(whole_word(key), "_", answer, flags=re.IGNORECASE)
    if _REFUSAL.search(rest):
        return Grade(0.5, "The answer is a refusal.")
    if _GIVES_UP.search(rest):
        return Grade(0.0, "The answer says that it was not found.")
    amount = quantity(key)
    mismatch = words_mismatch(key, answer) if amount is None else number_mismatch(question, amount, answer)
    if mismatch is None and (_HEDGE.search(rest) or (_TIE.search(rest) and not _TIE_BROKEN.search(rest))):
        mismatch = "The answer hedges between candidates."
    return Grade(0.0, mismatch) if mismatch else Grade(1.0, "The answer gives the key.")


def _normalize(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("\N{MINUS SIGN}", "-")
    plain = re.sub(r"\*\*|`|(?<!\w)_+|_+(?!\w)", "", text)
    return re.sub(r"[^\S\n]+", " ", plain).strip().rstrip(".")
