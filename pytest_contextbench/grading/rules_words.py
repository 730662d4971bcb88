"""The rules judge, for a key that is a name or other words."""

from __future__ import annotations

import re

# Scripts written without spaces have no word boundaries to respect.
_LETTER = r"[^\W\u0e00-\u0eff\u2e80-\u9fff\uac00-\ud7af]"
_NOT_A_NAME = "The|In|It|Answer|Final|Result|Name|Person|So|Thus|Therefore|Probably|Only|Mr|Mrs|Ms|Dr"
_FULL_NAME = re.compile(rf"(?!(?:{_NOT_A_NAME})\b)\b[A-Z][^\W\d_]+(?: [A-Z][^\W\d_]+)+")
_IN_PASSING = re.compile(
    r"\b(?:in|of|from|at|named|than|not|as|with|to|for|over|versus|vs\.?)\s+(?:the\s+)?$", re.IGNORECASE
)
_NOT_X = re.compile(r"(?:\b(?:not|never|than|except|neither|nor|instead of)|n't)\s+[$€£]?$", re.IGNORECASE)
_X_IS_NOT = re.compile(r"\s+(?:is|was)(?: not|n't| wrong| incorrect)\b", re.IGNORECASE)
_LIST_SEPARATOR = re.compile(r"[,;/&|\n]|\band\b")
_BULLETS = " .)-*0123456789"


def whole_word(key: str) -> str:
    """A pattern for the key where it is not part of a longer word, name or grade such as A+."""
    words = r"\s+".join(re.escape(word) for word in key.split())
    return rf"(?<!{_LETTER})(?<!{_LETTER}-){words}(?!-?{_LETTER}|\+|-(?:$|[ .,]))"


def words_mismatch(key: str, answer: str) -> str | None:
    """Why the answer does not give the key, or None if it does."""
    if key.casefold() in ("yes", "no"):
        opening = re.match(r"\W*(\w+)", answer.casefold())
        return None if opening and opening[1] == key.casefold() else f"The answer does not begin with {key}."
    # In a sentence, a key as short as "A" must match in case, or the article "a" would match.
    match = re.search(whole_word(key), answer, 0 if len(key) <= 2 else re.IGNORECASE)
    if match is None:
        return "The answer does not contain the key."
    if _is_list(key, answer[: match.start()] + answer[match.end() :]):
        return "The answer lists several candidates."
    return (_other_name(key, answer) if _FULL_NAME.fullmatch(key) else None) or negation(answer, match)


def negation(answer: str, match: re.Match[str]) -> str | None:
    negated = _NOT_X.search(answer[: match.start()][-20:]) or _X_IS_NOT.match(answer, match.end())
    return "The answer mentions the key only to set it aside." if negated else None


def _is_list(key: str, rest: str) -> bool:
    """Whether the rest of the answer is a list of items like the key, as in "ann lee, bo chan"."""
    items = [item for part in _LIST_SEPARATOR.split(rest) if (item := part.strip(_BULLETS))]
    alike = (len(item.split()) == len(key.split()) and item.replace(" ", "").isalpha() for item in items)
    return bool(items and _LIST_SEPARATOR.search(rest) and all(alike))


def _other_name(key: str, answer: str) -> str | None:
    """Another name is allowed after a preposition, or if the key is alone on the first or last line."""
    lines = [line.strip(_BULLETS).casefold() for line in answer.splitlines() if line.strip()]
    stands_alone = key.casefold() in (lines[0], lines[-1])
    for name in _FULL_NAME.finditer(answer):
        if name[0].casefold() == key.casefold():
            continue
        if key.casefold() in name[0].casefold():
            return f"The answer names {name[0]}."
        in_reasoning = stands_alone and name[0].casefold() not in lines
        if not (in_reasoning or _IN_PASSING.search(answer[: name.start()][-20:])):
            return f"The answer also names {name[0]}, and does not single out the key."
    return None
