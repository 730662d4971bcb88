from decimal import Decimal

import pytest

from pytest_contextbench import last_line, mentions, numbers_in
from pytest_contextbench.errors import UserError


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("There were **six**.", 6),
        ("It is 348cm.", 348),
        ("Petra, ext.518", 518),
        ("_£1,090.50_", 1090.5),
        ("4.10", Decimal("4.1")),
        ("Up to 7\N{NARROW NO-BREAK SPACE}days", "7 days"),
        ("Pay `inv\N{NON-BREAKING HYPHEN}61`.", "INV-61"),
        ("the __Osprey__\nroom's door", "Osprey Room"),
        ("See /app/seed.sql.", "seed.sql"),
        ("See /app/seed.sql.", "/seed.sql"),
        ("a Tuesday-only slot", "tuesday"),
        ("Ask O\N{RIGHT SINGLE QUOTATION MARK}Brien.", "O'Brien"),
        ("get\\_rate", "get_rate"),
        ("首都是东京。", "东京"),
        ("注文はINV-6です", "INV-6"),
        ("EX-143,200", "EX-143"),
        ("1,2,3", "2"),
        ("INV-6.pdf", "INV-6"),
        ("42\N{SUPERSCRIPT ONE}", 42),
        ("9007199254740993", 2**53 + 1),
    ],
)
def test_a_whole_value_is_mentioned(text, value):
    assert mentions(text, value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Sixteen", 6),
        ("16, 6.5 and -6", 6),
        ("INV-6 on 2024-06-06", 6),
        ("INV-61", "INV-6"),
        ("INV-6-B", "INV-6"),
        ("4.25", "4"),
        ("4.25", "25"),
        ("get_rates", "get_rate"),
        ("forget_rate", "get_rate"),
        ("Tuesdays", "Tuesday"),
        ("abc", "a.c"),
        ("1,200 kg", "200 kg"),
        ("$1,200,000", "1,200"),
        ("\N{MINUS SIGN}5", "5"),
        ("seed.sql.bak and old-seed.sql", "seed.sql"),
        ("bo@example.com.au", "bo@example.com"),
        ("eu-west-b", "eu-west"),
        ("2*3 or 2**3", 23),
        ("10\N{SUPERSCRIPT TWO}", 102),
        ("1\N{VULGAR FRACTION ONE HALF}", 11),
        ("5k, 5M or $5bn", 5),
        ("9007199254740992", 2**53 + 1),
    ],
)
def test_part_of_another_value_is_not(text, value):
    assert not mentions(text, value)


def test_a_blank_value_is_refused_since_any_text_has_it():
    with pytest.raises(UserError, match="not blank"):
        mentions("anything", " ")


def test_numbers_come_in_order_and_compare_with_plain_ones():
    assert numbers_in("Twenty-one crates of 0.1kg, K7940, at $1,200") == [21, 0.1, 1200]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Not 150.\n\n```\nBay 86\n```\n", "Bay 86"),
        ("## **7 days**\n\n*Source: hb-48.md*\n\nAnything else?", "7 days"),
        ("- FAILED: get_rate, a_b", "FAILED: get_rate, a_b"),
        ("-5", "-5"),
        ("Which one?", "Which one?"),
        ('{"answer": "Not 150.\\n220", "sure": true}', "220"),
        ('{"total": 3}', '{"total": 3}'),
        ("220", "220"),
        ("", ""),
    ],
)
def test_last_line(text, line):
    assert last_line(text) == line
