import json
from collections import Counter
from dataclasses import replace

import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.corpus import Corpus
from pytest_contextbench.suites.loading import load_suite
from pytest_contextbench.tasks.corpus.audit import Audit
from pytest_contextbench.tasks.corpus.known import KNOWN_PLANS, fingerprint, plan_of
from pytest_contextbench.tasks.corpus.notation import parse_plan
from pytest_contextbench.tasks.corpus.tables import Tables
from tests.tasks.corpus.towns import RICHEST, SAME_STATE, corpus, hamlet, owner_of, town, write_suite

OHIO = [owner_of("Pip"), SAME_STATE]
TWO_STATES = [owner_of("Moss"), SAME_STATE]
MOST_PETS = {"rank": "highest count(pets)"}
MONEY = [*OHIO, {"total": "sum(bank_accounts.balance)"}]


def finding(folder, key, plan):
    suite = load_suite(write_suite(folder, hamlet(), {"q": (key, plan)}), folder)
    return Audit(suite).finding(suite.cases[0])


@pytest.mark.parametrize(
    ("key", "plan", "status", "causes"),
    [
        ("Cy Fenn", [*OHIO, RICHEST], "confirmed", ()),
        ("It is cy  fenn (pers-0003).", [*OHIO, RICHEST], "confirmed", ()),
        ("Cy Fennel", [*OHIO, RICHEST], "wrong", ()),
        ("Cy Fenn or Bo Marsh", [*OHIO, RICHEST], "wrong", ()),
        ("Cy Fenn, Bo Marsh and Ada Quill", OHIO, "confirmed", ()),
        ("Cy Fenn", OHIO, "ambiguous", ("many",)),
        ("Cy Fenn", [*TWO_STATES, RICHEST], "ambiguous", ("values",)),
        ("Di Okoro", [*TWO_STATES, RICHEST], "ambiguous", ("values",)),
        ("Bo Marsh", [*TWO_STATES, RICHEST], "wrong", ("values",)),
        # Nobody in Ohio fits, so the question cannot mean Ohio alone.
        ("Di Okoro", [*TWO_STATES, {"lacks": "employments"}], "confirmed", ()),
        ("Di Okoro", [*OHIO, {"lacks": "employments"}], "wrong", ()),
        # When the key is "nobody", the question does not presuppose an answer.
        ("No one.", [*OHIO, {"lacks": "employments"}], "confirmed", ()),
        ("nobody", [*TWO_STATES, {"lacks": "employments"}], "ambiguous", ("values",)),
        ("None", [*OHIO, RICHEST], "wrong", ()),
        # Ada, Bo and Cy have one pet each. Whose id is lowest must not decide the status.
        ("Ada Quill", [*OHIO, MOST_PETS, {"has": "pets", "name": "Pip"}], "ambiguous", ("tie",)),
        ("Cy Fenn", [*OHIO, MOST_PETS, {"has": "pets", "name": "Moss"}], "ambiguous", ("tie",)),
        # Ada has the lowest salary of all, and also the highest.
        ("Ada Quill", [*OHIO, {"rank": "lowest employments.salary"}], "ambiguous", ("several",)),
        ("Ada Quill", [{"keep": "bank_accounts.balance", "max": "0.10"}], "ambiguous", ("several",)),
        ("\N{MINUS SIGN}$19.30", MONEY, "wrong", ()),
        ("$19.30", MONEY, "confirmed", ()),
        ("19.3 dollars (3 people)", MONEY, "confirmed", ()),
        ("-$19.30", MONEY, "wrong", ()),
        ("$1,019.30", MONEY, "wrong", ()),
        ("about twenty", MONEY, "unplanned", ()),
        ("Cy Fenn", [owner_of("Absent")], "unplanned", ()),
        ("Cy Fenn", None, "unplanned", ()),
    ],
)
def test_status_of_a_key(tmp_path, key, plan, status, causes):
    found = finding(tmp_path, key, plan)
    assert (found.status, found.causes) == (status, causes)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"lacks": "pets", "species": "dog"}, "pets.txt writes the species 'dog' as 'Dog'"),
        ({"has": "pets", "name": "Moss", "species": "CAT"}, "pets.txt writes the species 'CAT' as 'Cat'"),
        ({"has": "bank_accounts", "balance": 10}, "bank_accounts.txt writes the balance '10' as '10.00'"),
        ({"within": [owner_of("Pip") | {"species": "Cat"}]}, "no record with name 'Pip' and species 'Cat'"),
    ],
)
def test_a_mistyped_value_does_not_make_a_sound_key_wrong(tmp_path, step, cause):
    found = finding(tmp_path, "Cy Fenn", [*OHIO, step])
    assert found.status == "unplanned"
    assert cause in found.note


def test_a_name_matches_however_its_accents_are_stored(tmp_path):
    files = corpus([("Zo\u00eb Quill", "1950-03-01")])
    path = write_suite(tmp_path, files, {"q": ("Zoe\u0308 Quill", [{"has": "people"}])})
    suite = load_suite(path, tmp_path)
    assert Audit(suite).finding(suite.cases[0]).status == "confirmed"


@pytest.mark.parametrize(
    "plan", [[{"find": "pets"}], [{"has": "pets", "nmae": "Rex"}], {"plan": {}}, {"plan": 0}]
)
def test_a_bad_plan_names_its_file_and_line(tmp_path, plan):
    path = write_suite(tmp_path, hamlet(), {"good": ("Cy Fenn", OHIO), "bad": ("Cy Fenn", plan)})
    with pytest.raises(UserError, match=r"eval_town.jsonl:2: `plan`: "):
        Audit(load_suite(path, tmp_path))


def test_the_command_lists_readings_and_evidence(project):
    soonest = [*OHIO, {"rank": "lowest min(credit_cards.expire)"}]
    questions = {
        "sound": ("Bo Marsh", soonest),
        "open": ("Cy Fenn", [*TWO_STATES, RICHEST]),
        "off": ("Ada Quill\x1b[2J", soonest),
        "bare": ("Ed Vance", None),
        "narrow": ("Di Okoro", [*TWO_STATES, {"lacks": "employments"}]),
    }
    path = write_suite(project.path, hamlet(), questions)
    text = project.cli("audit", path.name).stdout.str()
    assert "town: 2 confirmed, 1 ambiguous, 1 wrong, 1 unplanned" in text
    assert (
        "narrow: confirmed. These readings are ignored because nobody matches them: only the state Ohio."
        in text
    )
    assert "sound" not in text
    assert "The answer is Cy Fenn with only the state Ohio." in text
    assert "credit_cards.txt:2: expire: 01/27 (Ada Quill)" in text
    assert "credit_cards.txt:6: expire: 12/25 (Bo Marsh)" in text
    assert "\x1b" not in text
    assert "731" not in text
    rows = json.loads(project.cli("audit", ".", "--json").stdout.str())
    assert [(row["id"], row["status"], row["answers"]) for row in rows] == [
        ("sound", "confirmed", ["Bo Marsh"]),
        ("open", "ambiguous", ["Di Okoro", "Cy Fenn"]),
        ("off", "wrong", ["Bo Marsh"]),
        ("bare", "unplanned", []),
        ("narrow", "confirmed", ["Di Okoro"]),
    ]


def test_the_command_counts_the_questions_that_must_read_too_much(project):
    files = town(1200)
    pet = owner_of(Tables(files)["pets"].records[0].fields["name"])
    questions = {
        "all": ("Nobody Known", [RICHEST]),
        "one": ("Nobody Known", [pet]),
        "stated": ("Nobody Known", {"plan": [RICHEST], "ideal_steps": 9}),
        "bare": ("Nobody Known", None),
    }
    text = project.cli("audit", write_suite(project.path, files, questions).name).stdout.str()
    assert "more than 100,000 characters of results from the file tools: 1 of 2." in text
    assert "the one that reads least: all." in text


def test_copies_of_a_question_share_a_fingerprint():
    plain = fingerprint("Who owns 'Pip'?")
    assert fingerprint("Read {pwd}.\r\n\r\nQuestion:  Who owns\n‘Pip’? ") == plain
    assert fingerprint("Who owns 'Rex'?") != plain


def test_a_hundred_plans_are_kept():
    assert len([parse_plan(plan) for plan in json.loads(KNOWN_PLANS.read_text()).values()]) == 100


@pytest.fixture(scope="module")
def cloud(real_data):
    return load_suite(real_data / "filesystem_cloud.jsonl", real_data)


def test_the_findings_on_context_bench_are_those_in_the_docs(cloud):
    audit = Audit(cloud)
    findings = [audit.finding(case) for case in cloud.cases]
    assert Counter(each.status for each in findings) == {"confirmed": 79, "ambiguous": 20, "wrong": 1}
    assert findings[78].status == "wrong"
    by_cause = {
        cause: [n for n, each in enumerate(findings) if each.status == "ambiguous" and cause in each.causes]
        for cause in ("several", "values", "tie", "anchor")
    }
    assert by_cause == {
        "several": [10, 24, 26, 62, 65, 67, 70, 74, 83, 84, 89, 90, 97],
        "values": [4, 5, 34, 42, 60, 87],
        "tie": [10, 15, 24, 65],
        "anchor": [42],
    }


def test_known_plans_are_found_behind_the_preamble(cloud, real_data):
    code = load_suite(real_data / "filesystem_code.jsonl", real_data)
    assert [plan_of(case) for case in code.cases] == [plan_of(case) for case in cloud.cases]


@pytest.mark.parametrize("files", [{"notes.txt": b"Hello\n"}, {"pets.txt": b"name,owner\n"}, town(20)])
def test_known_questions_on_another_corpus_are_unplanned(cloud, files):
    audit = Audit(replace(cloud, corpus=Corpus(cloud.corpus.root, files)))
    assert {audit.finding(case).status for case in cloud.cases} == {"unplanned"}
