"""Every part that a generated plan can have, with the ways to say it.

Each measure names its aggregate, so none is open to several readings. Negations use "no", never
"do not", whose scope would be unclear before an "and".
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from pytest_contextbench.tasks.corpus.generation.population import (
    BODY_STYLES,
    CARD_PROVIDERS,
    POLICY_TYPES,
    SPECIES,
)
from pytest_contextbench.tasks.corpus.plans import PEOPLE, Column, Filter, Has, Keep, Lacks, Measure, Order

Phrases: TypeAlias = tuple[str, ...]

BORN = Measure(None, PEOPLE, "dob")
BALANCE = Measure("sum", "bank_accounts", "balance")
_CREDIT = Measure("sum", "credit_cards", "credit_limit")
_LAST_HIRED = Measure("max", "employments", "start_date")
_FIRST_EXPIRY = Measure("min", "insurance_policies", "expires")
_FIRST_OPENED = Measure("min", "bank_accounts", "opened")

# Keyed by the table and fields of a `find`. Each phrase names one person.
ANCHORS: Mapping[tuple[str, tuple[str, ...]], Phrases] = {
    ("pets", ("name",)): ("the keeper of the pet called '{name}'", "the person whose pet is called '{name}'"),
    ("pets", ("name", "species")): (
        "the keeper of the {species} called '{name}'",
        "the person whose {species} is called '{name}'",
    ),
    ("vehicles", ("license_plate",)): (
        "the person whose vehicle carries the plate '{license_plate}'",
        "the owner of plate '{license_plate}'",
    ),
    ("internet_accounts", ("username",)): (
        "the person who signs in as '{username}'",
        "the holder of the username '{username}'",
    ),
    ("insurance_policies", ("policy_number",)): (
        "the holder of insurance policy '{policy_number}'",
        "the person insured under policy number '{policy_number}'",
    ),
}

# The phrases of links and filters complete "the people who ...".
LINKS: Mapping[Column, Phrases] = {
    Column("addresses", "state"): (
        "have an address in the same state as {}",
        "have an address anywhere in the home state of {}",
    ),
    Column("addresses", "city"): (
        "have an address in the same city as {}",
        "share a city of residence with {}",
    ),
    Column("employments", "employer"): (
        "have a job with the same employer as {}",
        "share an employer with {}",
    ),
    Column("bank_accounts", "bank_name"): ("have an account at the same bank as {}", "share a bank with {}"),
    Column("insurance_policies", "insurer"): (
        "hold a policy from the same insurer as {}",
        "share an insurer with {}",
    ),
    Column("medical_records", "clinic"): ("attend the same clinic as {}", "share a clinic with {}"),
    Column("medical_records", "blood_type"): ("have exactly the same blood type as {}",),
}

# The verb and the plural noun for each table's records.
COUNTED: Mapping[str, tuple[str, str]] = {
    "pets": ("keep", "pets"),
    "vehicles": ("own", "vehicles"),
    "credit_cards": ("hold", "credit cards"),
    "bank_accounts": ("hold", "bank accounts"),
    "insurance_policies": ("hold", "insurance policies"),
    "internet_accounts": ("use", "internet accounts"),
}

_KINDS = (
    *(("pets", "species", kind, kind.lower()) for kind in SPECIES),
    *(("vehicles", "body_style", kind, kind.lower()) for kind in BODY_STYLES),
    *(("credit_cards", "provider", kind, f"{kind} credit card") for kind in CARD_PROVIDERS),
    *(
        ("insurance_policies", "policy_type", kind, f"{kind.lower()} insurance policy")
        for kind in POLICY_TYPES
    ),
)

NEGATIONS: Mapping[Filter, Phrases] = {
    Lacks("employments"): ("have no job on record",),
    **{
        Lacks(table): (f"{verb} no {noun}", f"have no {noun} at all")
        for table, (verb, noun) in COUNTED.items()
        if table != BALANCE.table
    },
    **{
        Lacks(table, ((field, kind),)): (f"{COUNTED[table][0]} no {noun}", f"have no {noun}")
        for table, field, kind, noun in _KINDS
    },
}

DATE_FILTERS: Mapping[Filter, Phrases] = {
    **{Keep(BORN, high=f"{year - 1}-12-31"): (f"were born before {year}",) for year in (1965, 1970, 1975)},
    **{Keep(BORN, low=f"{year}-01-01"): (f"were born in {year} or later",) for year in (1965, 1970, 1975)},
    **{
        Keep(_LAST_HIRED, low=f"{year}-01-01"): (f"started at least one job in {year} or later",)
        for year in (2016, 2018, 2020)
    },
    **{
        Keep(_FIRST_EXPIRY, high=f"{year - 1}-12-31"): (
            f"hold an insurance policy that expires before {year}",
        )
        for year in (2029, 2030)
    },
    **{
        Keep(_FIRST_OPENED, high=f"{year - 1}-12-31"): (f"opened at least one bank account before {year}",)
        for year in (2014, 2017)
    },
}

FILTERS: Mapping[Filter, Phrases] = {
    **NEGATIONS,
    **DATE_FILTERS,
    **{Has(table, ((field, kind),)): (f"have at least one {noun}",) for table, field, kind, noun in _KINDS},
    **{
        Keep(Measure("count", table), low=str(n)): (f"{verb} {n} or more {noun}", f"have at least {n} {noun}")
        for table, (verb, noun) in COUNTED.items()
        for n in (2, 3)
    },
    **{
        Keep(BALANCE, low=str(n)): (f"have ${n:,} or more in their bank accounts altogether",)
        for n in (40_000, 75_000)
    },
}

# The phrases of orders complete "who ...". Counts often tie; the others seldom do.
COUNT_ORDERS: Mapping[Order, Phrases] = {
    Order("highest", Measure("count", table)): (
        f"{verb}s the most {noun}",
        f"has the largest number of {noun}",
    )
    for table, (verb, noun) in COUNTED.items()
}

DATE_ORDERS: Mapping[Order, Phrases] = {
    Order("lowest", BORN): ("was born first", "has the earliest date of birth"),
    Order("highest", BORN): ("is the youngest", "has the latest date of birth"),
    Order("highest", _LAST_HIRED): ("holds the job with the latest start date",),
    Order("lowest", Measure("min", "employments", "start_date")): (
        "holds the job with the earliest start date",
    ),
    Order("lowest", _FIRST_EXPIRY): ("holds the insurance policy with the earliest expiry date",),
    Order("highest", Measure("max", "insurance_policies", "expires")): (
        "holds the insurance policy with the latest expiry date",
    ),
    Order("lowest", _FIRST_OPENED): ("holds the bank account that was opened first",),
    Order("highest", Measure("max", "bank_accounts", "opened")): (
        "holds the most recently opened bank account",
    ),
}

ORDERS: Mapping[Order, Phrases] = {
    **COUNT_ORDERS,
    **DATE_ORDERS,
    Order("highest", BALANCE): (
        "has the most money across all their bank accounts",
        "has the largest sum of bank balances",
    ),
    Order("lowest", BALANCE): ("has the least money across all their bank accounts",),
    Order("highest", Measure("max", "bank_accounts", "balance")): (
        "holds the single bank account with the largest balance",
    ),
    Order("highest", Measure("max", "employments", "salary")): ("holds the single best-paid job",),
    Order("highest", Measure("sum", "employments", "salary")): (
        "earns the most from all their jobs together",
    ),
    Order("highest", _CREDIT): ("has the largest sum of credit card limits",),
    Order("highest", Measure("max", "vehicles", "year")): ("owns the vehicle with the latest model year",),
}

TOP_FEW: Mapping[Order, Phrases] = {
    Order("lowest", BORN): ("the {} oldest",),
    Order("highest", BORN): ("the {} youngest",),
    Order("highest", BALANCE): ("the {} with the most money across all their bank accounts",),
}

COMPARISONS: Mapping[Order, Phrases] = {
    **{
        Order("highest", Measure("count", table)): (f"{verb}s more {noun}",)
        for table, (verb, noun) in COUNTED.items()
    },
    **{
        Order("lowest", Measure("count", table)): (f"has fewer {noun}",)
        for table, (_, noun) in COUNTED.items()
    },
    Order("lowest", BORN): ("is older", "was born earlier"),
    Order("highest", BORN): ("is younger", "was born later"),
    Order("highest", BALANCE): ("has more money across all their bank accounts",),
    Order("lowest", BALANCE): ("has less money across all their bank accounts",),
}

SUMS: Mapping[Measure, Phrases] = {
    BALANCE: ("the balances of all the bank accounts",),
    Measure("sum", "employments", "salary"): ("the salaries of all the jobs",),
    _CREDIT: ("the limits of all the credit cards",),
}
