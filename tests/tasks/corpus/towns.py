"""Corpora in Context-Bench's layout: a small one whose answers can be checked by eye, and random ones."""

import json
import random


def corpus(people, **tables):
    """`people` are (name, dob). Each table is (fields, rows), and a row starts with its owner's number."""
    files = {
        "people.txt": "".join(
            f"### {name} (ID: pers-{number:04})\nDOB: {dob} | Email: p{number}@example.org\n\n"
            for number, (name, dob) in enumerate(people, 1)
        )
    }
    for table, (fields, rows) in tables.items():
        files[f"{table}.txt"] = "".join(
            f"### rec-{number:04} (owner: pers-{owner:04})\n"
            + "".join(f"{field}: {value}\n" for field, value in zip(fields.split(), values, strict=True))
            + "\n"
            for number, (owner, *values) in enumerate(rows, 1)
        )
    return {name: text.encode() for name, text in sorted(files.items())}


def hamlet():
    return corpus(
        [
            ("Ada Quill", "1950-03-01"),
            ("Bo Marsh", "1949-12-31"),
            ("Cy Fenn", "1980-01-01"),
            ("Di Okoro", "1990-06-06"),
            ("Ed Vance", "1970-07-07"),
        ],
        addresses=("state", [(1, "Ohio"), (2, "Ohio"), (2, "Ohio"), (3, "Ohio"), (3, "Utah"), (4, "Utah")]),
        pets=(
            "name species",
            [(1, "Pip", "Dog"), (3, "Moss", "Cat"), (2, "Rex", "Dog"), (4, "Rex", "Cat"), (4, "Tiny", "Dog")],
        ),
        bank_accounts=("balance", [(1, "0.10"), (1, "0.20"), (2, "9.00"), (3, "10.00"), (4, "100.50")]),
        credit_cards=("expire cvc", [(1, "01/27", "731"), (2, "12/25", "732"), (3, "06/26", "733")]),
        employments=(
            "salary start_date",
            [
                (1, "50", "2010-01-01"),
                (1, "10", "2020-01-01"),
                (2, "40", "2011-01-01"),
                (2, "30", "2021-01-01"),
                (3, "35", "2015-01-01"),
            ],
        ),
    )


def town(size, seed=0, states=4):
    """Few distinct values, so that ties, shared anchors and missing records are common."""
    rng = random.Random(seed)

    def rows(most, *makers):
        owners = [owner for owner in range(1, size + 1) for _ in range(rng.randint(0, most))]
        return [(owner, *(make() for make in makers)) for owner in owners]

    def day():
        return f"{rng.randint(1998, 2001)}-{rng.choice(['01', '11'])}-15"

    def one_of(values):
        return lambda: rng.choice(values)

    return corpus(
        [(f"Name{number} Family{number}", day()) for number in range(1, size + 1)],
        addresses=("street state", rows(3, one_of(["1 Long Lane"]), lambda: f"State{rng.randrange(states)}")),
        pets=("name species", rows(3, lambda: f"Pet{rng.randrange(size)}", one_of(["Cat", "Dog"]))),
        bank_accounts=(
            "bank_name account_no routing balance",
            rows(4, *map(one_of, (["First Bank"], ["A-1"], ["7"], ["-5.25", "9.00", "10.10", "100.00"]))),
        ),
        credit_cards=("expire", rows(2, one_of(["01/27", "12/25", "06/26"]))),
        employments=("salary start_date", rows(2, one_of(["900", "1000", "80.5"]), day)),
    )


def owner_of(name):
    return {"find": "pets", "name": name}


SAME_STATE = {"same": "addresses.state"}
RICHEST = {"rank": ["highest sum(bank_accounts.balance)"]}


def write_suite(folder, files, questions):
    """`questions` maps an id to its key and plan."""
    (folder / "files").mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / "files" / name).write_bytes(content)
    records = [
        {"id": name, "input": f"What of {name}?", "ground_truth": key, "plan": plan}
        if isinstance(plan, list | None)
        else {"id": name, "input": f"What of {name}?", "ground_truth": key, **plan}
        for name, (key, plan) in questions.items()
    ]
    path = folder / "eval_town.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
