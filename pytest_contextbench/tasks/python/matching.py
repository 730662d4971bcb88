"""Finds whole values in a reply, for the assertions of Python evals."""

from __future__ import annotations

import json
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal

from pytest_contextbench.errors import UserError
from pytest_contextbench.grading import numbers

# Stars between digits, as in 2*3, and underscores inside a word are not emphasis.
_MARKDOWN = re.compile(r"`|(?<![\d*])\*+|\*+(?![\d*])|(?<![^\W_])_+|_+(?![^\W_])")
_TO_ASCII = str.maketrans("\N{HYPHEN}\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}\N{FRACTION SLASH}", "--'/")
# Normalizing would turn a footnote's mark into one more digit of the number before it.
_SUPERSCRIPT = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹])")
# Thai, Japanese, Chinese and Korean put no space after a word, so their letters never continue one.
_WORD = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_SIGN_OFF = re.compile(r"^\W*(sources?\W*:|let me know)|\?\W*$", re.IGNORECASE)


def numbers_in(text: str) -> list[int | float]:
    """The numbers in a text, in digits or English words. Digits in an id, a date or a version do not count."""
    # A unit may touch its number, as in 348cm, and so may the full stop of ext.518. But 5k is not 5.
    spaced = re.sub(r"(?<![\w.-])(-?\d[\d.,]*)(?!(?:[kKM]|bn)\b)(?=[^\W\d_]+\b)", r"\1 ", _plain(text))
    found = numbers.numbers_in(re.sub(r"(?<=[^\W\d_]\.)(?=\d)", " ", spaced))
    return [int(each) if each == int(each) else float(each) for each in found]


def mentions(text: str, value: str | float | Decimal) -> bool:
    """Whether a text has this number, or this whole word, phrase or id, in any case."""
    if not isinstance(value, str):
        return (value if isinstance(value, int) else float(value)) in numbers_in(text)
    if not (wanted := _plain(value).casefold().split()):
        raise UserError("mentions needs a value that is not blank")
    before, after = _edges(" ".join(wanted))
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


def _edges(value: str) -> tuple[str, str]:
    """Patterns for the two ends of a value, which fail where it is part of a longer one."""
    before = rf"(?<!{_WORD})" if re.match(_WORD, value[0]) else ""
    after = rf"(?!{_WORD})" if re.match(_WORD, value[-1]) else ""
    if re.search(r"\d|\w-\w", value):  # INV-6 is not in INV-6-B, nor 4 in 4.25.
        before, after = before + r"(?<!\w-)(?<!\d\.)", after + r"(?!-\w|\.\d)"
    if re.fullmatch(r"\S+\.[a-z]\w*", value):  # seed.sql is not in old-seed.sql, nor in seed.sql.bak.
        before, after = before + r"(?<!\w[-.])", after + r"(?![-.]\w)"
    if value[0].isdigit():  # 200 is not in -200, nor in 1,200.
        before += r"(?<!-)(?!(?<=\d,)\d{3}\b)"
    if re.search(r"(?<![\w-])\d{1,3}$", value):  # 200 is not in 200,000.
        after += r"(?!,\d{3}\b)"
    return before, after


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", _SUPERSCRIPT.sub(" ", text)).translate(_TO_ASCII)
    return _MARKDOWN.sub("", text.replace("\\_", "_"))
