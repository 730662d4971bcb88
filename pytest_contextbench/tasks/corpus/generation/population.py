"""Synthetic people and their records, in Context-Bench's layout.

Nothing here looks like a secret: no passwords, card or account numbers, or national ids.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from itertools import count
from random import Random
from string import ascii_uppercase
from typing import TypeAlias

from faker import Faker
from faker.providers.address.en_US import Provider as Addresses

from pytest_contextbench.tasks.corpus.plans import PEOPLE, file_of

Fields: TypeAlias = dict[str, object]

SPECIES = ("Dog", "Cat", "Rabbit", "Parrot", "Tortoise")
CARD_PROVIDERS = ("Visa", "Mastercard", "Discover", "American Express")
POLICY_TYPES = ("Home", "Life", "Travel", "Dental")
BODY_STYLES = ("Sedan", "Hatchback", "Pickup", "Van")
BLOOD_TYPES = ("O+", "O-", "A+", "A-", "B+", "B-", "AB+", "AB-")
_TRADES = ("Logistics", "Foods", "Software", "Textiles", "Robotics", "Media")
_ROLES = ("Analyst", "Buyer", "Designer", "Engineer", "Planner", "Recruiter", "Technician")

# Cities, employers and the like grow in number with the people, so that a hop costs the same at any size.
_GROUP_SIZE = 14


def make_corpus(people: int, rng: Random) -> dict[str, bytes]:
    """The files by name."""
    population = _Population(people, rng)
    # Ids of one width, so that a search for one never matches the start of another.
    width = max(4, len(str(people * 5)))
    ids = [f"pers-{number:0{width}}" for number in range(1, people + 1)]
    blocks = {PEOPLE: [population.person(person) for person in ids]}
    for table, prefix, owned in (
        ("addresses", "addr", population.addresses),
        ("bank_accounts", "acct", population.bank_accounts),
        ("credit_cards", "card", population.credit_cards),
        ("employments", "emp", population.employments),
        ("insurance_policies", "ins", population.insurance_policies),
        ("internet_accounts", "net", population.internet_accounts),
        ("medical_records", "med", population.medical_records),
        ("pets", "pet", population.pets),
        ("vehicles", "veh", population.vehicles),
    ):
        numbers = count(1)
        blocks[table] = [
            f"### {prefix}-{next(numbers):0{width}} (owner: {person})\n"
            + "".join(f"{field}: {value}\n" for field, value in fields.items())
            for person in ids
            for fields in owned()
        ]
    return {file_of(table): "\n".join(blocks[table]).encode() for table in sorted(blocks)}


class _Population:
    """Each method named for a table gives one person's records in it."""

    def __init__(self, people: int, rng: Random) -> None:
        self._rng = rng
        self._fake = fake = Faker("en_US", use_weighting=False)
        fake.seed_instance(rng.getrandbits(64))
        self._taken: set[str] = set()
        groups = max(4, people // _GROUP_SIZE)

        def pool(make: Callable[[], str]) -> list[str]:
            return [self._unique(make) for _ in range(groups)]

        def firms(*kinds: str) -> list[str]:
            return pool(lambda: f"{fake.last_name()} {rng.choice(kinds)}")

        states = rng.sample(Addresses.states, min(len(Addresses.states), groups // 2))
        self._places = [(city, states[n % len(states)]) for n, city in enumerate(pool(fake.city))]
        self._employers = firms(*_TRADES)
        self._banks = firms("Bank", "Savings Bank", "Trust Bank")
        self._insurers = firms("Mutual", "Assurance", "Underwriters")
        self._clinics = firms("Clinic", "Family Clinic", "Health Clinic")

    def person(self, person: str) -> str:
        name = self._unique(lambda: f"{self._fake.first_name()} {self._fake.last_name()}")
        email = f"{name.lower().replace(' ', '.')}@example.com"
        return f"### {name} (ID: {person})\nDOB: {self._day(1950, 1992)} | Email: {email}\n"

    def addresses(self) -> Iterator[Fields]:
        for city, state in self._rng.sample(self._places, self._how_many(0, 5, 1)):
            yield {
                "street": f"{self._rng.randint(1, 999)} {self._fake.street_name()}",
                "city": city,
                "state": state,
            }

    def bank_accounts(self) -> Iterator[Fields]:
        for bank in self._mostly_one(self._banks, self._how_many(0, 4, 3, 2, 1)):
            yield {"bank_name": bank, "opened": self._day(2010, 2025), "balance": self._dollars(50, 60_000)}

    def credit_cards(self) -> Iterator[Fields]:
        for _ in range(self._how_many(2, 3, 3, 2, 1)):
            yield {"provider": self._rng.choice(CARD_PROVIDERS), "credit_limit": self._dollars(500, 20_000)}

    def employments(self) -> Iterator[Fields]:
        for employer in self._rng.sample(self._employers, self._how_many(1, 6, 2)):
            yield {
                "employer": employer,
                "job_title": self._rng.choice(_ROLES),
                "start_date": self._day(2011, 2025),
                "salary": self._dollars(25_000, 190_000),
            }

    def insurance_policies(self) -> Iterator[Fields]:
        for insurer in self._mostly_one(self._insurers, self._how_many(2, 4, 3, 2)):
            yield {
                "insurer": insurer,
                "policy_type": self._rng.choice(POLICY_TYPES),
                "policy_number": self._unique(partial(self._code, 2, 6)),
                "expires": self._day(2027, 2031),
            }

    def internet_accounts(self) -> Iterator[Fields]:
        for _ in range(self._how_many(2, 4, 3, 2)):
            username = self._unique(lambda: f"{self._fake.last_name().lower()}{self._rng.randint(100, 999)}")
            yield {"username": username, "site": f"{self._rng.choice(_TRADES).lower()}.example.org"}

    def medical_records(self) -> Iterator[Fields]:
        yield {"blood_type": self._rng.choice(BLOOD_TYPES), "clinic": self._rng.choice(self._clinics)}

    def pets(self) -> Iterator[Fields]:
        for _ in range(self._how_many(2, 3, 3, 2, 1)):
            yield {"name": self._fake.first_name(), "species": self._rng.choice(SPECIES)}

    def vehicles(self) -> Iterator[Fields]:
        for _ in range(self._how_many(2, 4, 3, 2)):
            yield {
                "body_style": self._rng.choice(BODY_STYLES),
                "year": self._rng.randint(2002, 2025),
                "license_plate": self._unique(partial(self._code, 3, 4)),
            }

    def _how_many(self, *weights: int) -> int:
        """The weights are those of 0, 1, 2 and so on."""
        return self._rng.choices(range(len(weights)), weights)[0]

    def _mostly_one(self, firms: list[str], records: int) -> list[str]:
        usual = self._rng.choice(firms)
        return [usual if self._rng.random() < 0.85 else self._rng.choice(firms) for _ in range(records)]

    def _unique(self, make: Callable[[], str]) -> str:
        while (text := make()).casefold() in self._taken:
            pass
        self._taken.add(text.casefold())
        return text

    def _code(self, letters: int, digits: int) -> str:
        number = self._rng.randrange(10**digits)
        return f"{''.join(self._rng.choices(ascii_uppercase, k=letters))}-{number:0{digits}}"

    def _day(self, first_year: int, last_year: int) -> date:
        # Faker's dates depend on today's date and the time zone.
        first, last = date(first_year, 1, 1), date(last_year, 12, 31)
        return date.fromordinal(self._rng.randint(first.toordinal(), last.toordinal()))

    def _dollars(self, low: int, high: int) -> str:
        return f"{self._rng.randrange(low, high)}.{self._rng.randrange(100):02}"
