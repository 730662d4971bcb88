"""The words of a generated question say what its plan does."""

from collections import Counter
from random import Random

import pytest

from pytest_contextbench.tasks.corpus.generation import vocabulary
from pytest_contextbench.tasks.corpus.generation.wording import question_text
from pytest_contextbench.tasks.corpus.notation import parse_plan

START = [{"find": "pets", "name": "Pip", "species": "Dog"}, {"same": "addresses.city"}]
OPENING = "Among the people who have an address in the same city as the keeper of the dog called 'Pip'"


class FirstChoices(Random):
    def choice(self, options):
        return options[0]

    def random(self):
        return 0


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        (
            [*START, {"rank": ["highest count(pets)", "highest max(vehicles.year)", "highest people.dob"]}],
            f"{OPENING}, who keeps the most pets? If several tie on that, take the one of them who owns the "
            "vehicle with the latest model year. If some are still tied, take the one of them who is the "
            "youngest. Give the person's full name.",
        ),
        (
            [*START, {"keep": "people.dob", "max": "1969-12-31"}, {"lacks": "vehicles", "body_style": "Van"}],
            "Among the people who were born before 1970 and also have an address in the same city as the "
            "keeper of the dog called 'Pip', look for those who own no van. There is just one: who is it? "
            "Give the person's full name.",
        ),
        (
            [
                *START,
                {"rank": ["lowest people.dob"], "top": 3},
                {"total": ["count(pets)", "count(vehicles)"]},
            ],
            f"{OPENING}, keep only the 3 oldest. Count the pets and vehicles that belong to the people who "
            "remain. What single number do they add up to?",
        ),
        (
            [
                {
                    "compare": [
                        [
                            *START,
                            {"rank": "lowest people.dob"},
                            {"same": "employments.employer"},
                            {"rank": "highest count(pets)"},
                        ],
                        [*START, {"rank": "highest count(vehicles)"}],
                    ],
                    "by": "lowest count(credit_cards)",
                }
            ],
            f"{OPENING}, Person A is the one who was born first. Among the people who have a job with the same "
            f"employer as Person A, Person B is the one who keeps the most pets. {OPENING}, Person C is the one "
            "who owns the most vehicles. Of Person B and Person C, who has fewer credit cards? Give the "
            "person's full name.",
        ),
    ],
    ids=["tie-breaks", "filters", "top few", "two chains"],
)
def test_a_plan_is_told_in_order(plan, words):
    assert question_text(parse_plan(plan), FirstChoices()) == words


@pytest.mark.parametrize("parts", ["ANCHORS", "LINKS", "FILTERS", "ORDERS", "TOP_FEW", "COMPARISONS", "SUMS"])
def test_no_phrase_stands_for_two_things(parts):
    uses = Counter(phrase for phrases in getattr(vocabulary, parts).values() for phrase in phrases)
    assert set(uses.values()) == {1}


def test_one_plan_has_many_wordings():
    plan = parse_plan([*START, {"lacks": "vehicles"}, {"rank": ["highest count(pets)", "lowest people.dob"]}])
    assert len({question_text(plan, Random(seed)) for seed in range(50)}) > 45
