"""The rules judge, for a key that is a number."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal

from pytest_contextbench.grading.numbers import NUMBER, value_of
from pytest_contextbench.grading.rules_words import negation

# Units that change what a number means, each with its spellings. Others, such as "cars", only say what is counted.
_UNITS = (
    r"\$|usd|dollars?",
    "€|eur|euros?",
    "£|gbp",
    "%|percent",
    "km|kilomet(?:er|re)s?",
    "mi|miles?",
    "m|met(?:er|re)s?",
    "kg|kilograms?",
    "g|grams?",
    "lbs?",
    "am",
    "pm",
    "kb",
    "mb",
    "gb",
    "s|seconds?",
    "min|minutes?",
    "h|hours?",
    "days?",
    "weeks?",
    "months?",
    "years?",
)
_ANY_UNIT = "|".join(_UNITS)
_SUFFIX = re.compile(r"\s*(%|(?:[a-z]+|[A-Z]{2,3})(?: [a-z]+){0,2})?")
_BOUND = re.compile(r"\b(?:at least|at most|over|under|up to|about|around|roughly)\s+$", re.IGNORECASE)


@dataclass(frozen=True)
class Quantity:
    value: Decimal
    unit: str | None
    words: tuple[str, ...]
    """What follows the number."""


def quantity(key: str) -> Quantity | None:
    """Parses a key that is a number with an optional unit. None for any other key."""
    key = _spaced(key)
    match = NUMBER.match(key)
    # A leading zero marks a code, such as a postcode, in which every digit matters.
    if not match or re.match(r"0\d", key) or not (suffix := _SUFFIX.fullmatch(key, match.end())):
        return None
    return Quantity(value_of(match), _unit(match), tuple((suffix[1] or "").lower().split()))


def number_mismatch(question: str, key: Quantity, answer: str) -> str | None:
    """Why the answer does not give the key, or None if it does."""
    answer = _spaced(re.sub(r"^none$", "0", answer, flags=re.IGNORECASE))
    # Skip any calculation, which stands in brackets or before an equals sign.
    conclusion = re.sub(r"\([^()]*\)", "", answer).rpartition("=")[2]
    found = list(NUMBER.finditer(conclusion)) or list(NUMBER.finditer(answer))
    # "Of the 15 richest, she has 3" gives one number and repeats another.
    given = [match for match in found if not _is_from_question(match, question)] if len(found) > 1 else found
    if key.value not in map(value_of, given):
        return "The answer does not give the key's number."
    if len(set(map(value_of, given))) > 1:
        return "The answer gives several numbers and does not choose one."
    match = given[-1]
    before, after = match.string[: match.start()], match.string[match.end() :]
    if _BOUND.search(before[-20:]) or after.startswith("+"):
        return "The answer gives a bound or an estimate."
    if key.unit and _unit(match) not in (None, key.unit):
        return "The answer is in another unit."
    # Several words after a number may be a name, as in "12 main street".
    if len(key.words) > 1 and after.strip() and not any(word in after.lower() for word in key.words):
        return "The answer gives the number of something else."
    return negation(match.string, match)


def _spaced(text: str) -> str:
    """Puts a space in "5kg" and "USD5", which would otherwise look like ids."""
    return re.sub(
        rf"(?<=\d)(?=(?:{_ANY_UNIT})\b)|(?<=\b(?:usd|eur|gbp))(?=\d)", " ", text, flags=re.IGNORECASE
    )


def _unit(match: re.Match[str]) -> str | None:
    mark = re.search(r"[$€£]", match[0]) or re.match(r" ?(?:[%$€£]|[a-zA-Z]+)", match.string[match.end() :])
    return next((kind for kind in _UNITS if mark and re.fullmatch(kind, mark[0].strip().lower())), None)


def _is_from_question(match: re.Match[str], question: str) -> bool:
    """Whether the question has this number beside the same word."""
    before = re.findall(r"\w+ $", match.string[: match.start()][-30:])
    after = re.findall(r"^ \w+", match.string[match.end() :])
    phrases = [word + match[0] for word in before] + [match[0] + word for word in after]
    return any(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", question, re.IGNORECASE) for phrase in phrases)
