"""Finds whole values in a reply, for the assertions of Python evals."""

from __future__ import annotations

import json
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal

from pytest_contextbench.errors import UserError
from pytest_contextbench.grading import numbers

_MARKDOWN = re.compile(r"[*`]|(?<![^\W_])_+|_+(?![^\W_])")
_HYPHENS = re.compile("[\N{HYPHEN}\N{NON-BREAKING HYPHEN}]")
_SIGN_OFF = re.compile(r"^\W*(sources?\W*:|let me know)|\?\W*$", re.IGNORECASE)


def numbers_in(text: str) -> list[int | float]:
    """The numbers in a text, in digits or English words. Digits in an id, a date or a version do not count."""
    # A unit may touch its number, as in 348cm, and so may the full stop of ext.518.
    spaced = re.sub(r"(?<![\w.-])(-?\d[\d.,]*)(?=[^\W\d_]+\b)", r"\1 ", _plain(text))
    found = numbers.numbers_in(re.sub(r"(?<=[^\W\d_]\.)(?=\d)", " ", spaced))
    return [int(each) if each == int(each) else float(each) for each in found]


def mentions(text: str, value: str | float | Decimal) -> bool:
    """Whether a text has this number, or this whole word, phrase or id, in any case."""
    if not isinstance(value, str):
        return float(value) in numbers_in(text)
    if not (wanted := _plain(value).casefold().split()):
        raise UserError("mentions needs a value that is not blank")
    # A hyphen or a point joins the parts of an id or a number: INV-6 is not in INV-6-B, nor 4 in 4.25.
    has_digit = any(map(str.isdigit, value))
    before = r"(?<!\w)" * wanted[0][0].isalnum() + r"(?<!\w-)(?<!\d\.)" * has_digit
    after = r"(?!\w)" * wanted[-1][-1].isalnum() + r"(?!-\w|\.\d)" * has_digit
    return bool(re.search(before + r"\s+".join(map(re.escape, wanted)) + after, _plain(text).casefold()))


def last_line(text: str) -> str:
    """A reply's last line, without Markdown, and before any closing question or note of sources.

    Of a structured reply with an `answer` field, it is that field's last line.
    """
    with suppress(ValueError, KeyError, TypeError):
        text = str(json.loads(text)["answer"])
    lines = [re.sub(r"^([#>]+|-)\s+", "", " ".join(line.split())) for line in _plain(text).splitlines()]
    said = [line for line in lines if re.search(r"\w", line)]
    return ([line for line in said if not _SIGN_OFF.search(line)] or said or [""])[-1]


def _plain(text: str) -> str:
    return _MARKDOWN.sub("", _HYPHENS.sub("-", unicodedata.normalize("NFKC", text)))
