"""What holds for every generated suite."""

import json
import re
import shlex
import tomllib
from collections import Counter
from copy import deepcopy
from functools import cache
from importlib.metadata import version
from itertools import pairwise

import pytest

from pytest_contextbench.errors import UserError
from pytest_contextbench.suites.loading import BUILTIN_DIR, find_suite, load_suite
from pytest_contextbench.tasks.corpus.audit import Audit
from pytest_contextbench.tasks.corpus.generation import suite as generator
from pytest_contextbench.tasks.corpus.generation.recipe import Recipe
from pytest_contextbench.tasks.corpus.generation.suite import DATASET, SUITE_FILE, generate
from pytest_contextbench.tasks.corpus.generation.writing import write_suite
from pytest_contextbench.tasks.corpus.notation import parse_plan
from pytest_contextbench.tasks.corpus.outcomes import all_hops
from pytest_contextbench.tasks.corpus.plans import Same, files_of, walk
from pytest_contextbench.tasks.corpus.solver import solve, solve_all
from pytest_contextbench.tasks.corpus.tables import Tables
from tests.harness import EVALS, ROOT

USUAL = Recipe(seed=7, people=300, questions=200)
CROWDED = Recipe(seed=8, people=30, questions=100)
DEEP = Recipe(seed=9, people=200, questions=104, hops=12)
every_recipe = pytest.mark.parametrize("recipe", [USUAL, CROWDED, DEEP], ids=lambda recipe: recipe.name)
files_for = cache(generate)


@cache
def made(recipe):
    """The tables, and the records with their tags moved to the top."""
    files = files_for(recipe)
    tables = Tables({name.removeprefix("files/"): content for name, content in files.items()})
    records = map(json.loads, files[DATASET].splitlines())
    return tables, [record | record["agent_args"]["extra"] for record in records]


def chains_in(chain):
    yield chain
    for step in chain:
        for inner in step.get("compare", [step["within"]] if "within" in step else []):
            yield from chains_in(inner)


def answers(plan, tables):
    return {outcome.answer for outcome in solve_all(parse_plan(plan), tables)}


@every_recipe
def test_the_audit_confirms_every_key(recipe, tmp_path):
    write_suite(tmp_path, files_for(recipe))
    suite = find_suite(str(tmp_path), tmp_path)
    audit = Audit(suite)
    assert Counter(audit.finding(case).status for case in suite.cases) == {"confirmed": recipe.questions}
    assert suite.name == recipe.name
    assert all(case.required_files == files_of(audit.plan(case)) for case in suite.cases)


@every_recipe
def test_no_filter_or_order_can_be_skipped(recipe):
    tables, records = made(recipe)
    checked = Counter()
    for record in deepcopy(records):
        plan, key = record["plan"], record["ground_truth"]
        for chain in list(chains_in(plan)):
            for index, step in enumerate(list(chain)):
                if step.keys() & {"has", "lacks", "keep", "within"}:
                    del chain[index]
                    assert key not in answers(plan, tables), record["input"]
                    chain.insert(index, step)
                    checked["filters"] += 1
                for place in range(len(step["rank"]) if step.get("rank", ())[1:] else 0):
                    order = step["rank"].pop(place)
                    assert answers(plan, tables) != {key}, record["input"]
                    step["rank"].insert(place, order)
                    checked["orders"] += 1
    assert min(checked["filters"], checked["orders"]) > recipe.questions / 8


@every_recipe
def test_no_hop_can_be_skipped(recipe):
    tables, records = made(recipe)
    checked = 0
    for record in records:
        steps = [step for step in record["plan"] if "total" not in step]
        for chain in steps[0].get("compare", [steps]):
            for hop, onward in pairwise(n for n, step in enumerate(chain) if "same" in step):
                assert answers(chain[:hop] + chain[onward:], tables) != answers(chain, tables), record[
                    "input"
                ]
                checked += 1
    assert checked > recipe.questions / 8


def test_no_question_of_context_bench_is_echoed_by_the_generator_or_the_docs(real_data):
    def runs(text):
        """Runs of nine words. A shorter match may be just a common phrase."""
        words = re.findall(r"[a-z]+", text.casefold())
        return {" ".join(words[start : start + 9]) for start in range(len(words) - 8)}

    theirs = " ".join(
        case.input for case in load_suite(real_data / "filesystem_cloud.jsonl", real_data).cases
    )
    ours = [record["input"] for recipe in (USUAL, DEEP) for record in made(recipe)[1]]
    ours += [path.read_text() for path in (*ROOT.glob("docs/*.md"), BUILTIN_DIR / "rubric.txt")]
    shared = runs(" ".join(ours)) & runs(theirs + (real_data / "rubric.txt").read_text())
    assert not shared


@every_recipe
def test_it_does_not_matter_whether_a_person_is_counted_in_their_own_group(recipe):
    tables, records = made(recipe)
    for record in records:
        trace = solve(parse_plan(record["plan"]), tables).trace
        for side in trace[0].inner or [trace]:
            starts = [hop.candidates for hop in all_hops(side) if isinstance(hop.op, Same)]
            assert all(len(people) == 1 for people in starts)
            assert len(set(starts)) == len(starts), record["input"]
            assert not side[-1].people & frozenset().union(*starts), record["input"]


@every_recipe
def test_guessing_does_not_pay(recipe):
    tables, records = made(recipe)
    assert max(Counter(record["ground_truth"] for record in records).values()) <= 0.03 * recipe.questions
    assert len({json.dumps(record["plan"]) for record in records}) == recipe.questions
    assert not [
        record for record in records if " " in (key := record["ground_truth"]) and key in record["input"]
    ]

    sides = [r["plan"][0]["compare"] + [r["ground_truth"]] for r in records if "compare" in r["plan"][0]]
    first_wins = sum(answers(first, tables) == {key} for first, _, key in sides)
    assert abs(2 * first_wins - len(sides)) <= 1 < len(sides)
    assert all(len(first) == len(second) for first, second, _ in sides)


@every_recipe
def test_types_are_even_and_difficulty_follows_depth(recipe):
    _, records = made(recipe)
    types = Counter(record["question_type"] for record in records)
    assert len(types) == 8
    assert max(types.values()) - min(types.values()) <= 1

    depths = {"easy": set(), "medium": set(), "hard": set()}
    for record in records:
        sides = record["plan"][0].get("compare")
        depths[record["difficulty"]].add(len(sides[0]) + 1 if sides else len(record["plan"]))
        hops = sum(isinstance(op, Same) for op in walk(parse_plan(record["plan"]).chain))
        if record["question_type"] == "multi_hop_chain":
            assert hops == recipe.hops
    assert (depths["easy"], depths["medium"], min(depths["hard"])) == ({3}, {4, 5}, 6)


@every_recipe
def test_the_words_hold_every_anchor_and_tie_break(recipe):
    for record in made(recipe)[1]:
        steps = [step for chain in chains_in(record["plan"]) for step in chain]
        anchors = [list(step.values())[1] for step in steps if "find" in step]
        assert sorted(re.findall(r" '([\w-]+)'", record["input"])) == sorted(anchors)
        tie_breaks = sum(len(step["rank"]) - 1 for step in steps if "rank" in step)
        assert len(re.findall(r"A tie goes|several tie|still tied", record["input"])) == tie_breaks


def test_names_are_unique_and_nothing_looks_like_a_secret():
    # Enough people for Faker to repeat a name.
    files = generate(Recipe(seed=1, people=3000, questions=1))
    assert len(set(re.findall(rb"### (.+) \(ID", files["files/people.txt"]))) == 3000
    corpus = b"".join(content for name, content in files.items() if name.startswith("files/")).decode("ascii")
    assert not re.search(r"\d{7}|\d{3}-\d\d-\d{4}|(?i:^(password|ssn|cvc|routing))", corpus, re.MULTILINE)
    assert set(re.findall(r"@(\S+)", corpus)) == {"example.com"}


def test_another_seed_gives_other_people_and_questions():
    one, other = (generate(Recipe(seed=seed, people=20, questions=8)) for seed in (1, 2))
    assert {name for name in one if one[name] == other[name]} == {"rubric.txt"}


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"people": 0}, "--people must be from 20 to 20,000"),
        ({"people": 10**9}, "--people must be from 20 to 20,000"),
        ({"questions": 0}, "--questions must be from 1 to 10,000"),
        ({"seed": -1}, "--seed must be from 0"),
        ({"hops": 13}, "--hops must be from 2 to 12"),
        ({"people": 50, "questions": 1000}, "too few for 1,000 distinct questions; it takes at least 100"),
        ({"people": 20, "questions": 100}, r"more than 3 times \(3% of the suite\); it takes at least 25"),
        ({"people": 50, "hops": 6}, "too few for chains of 6 hops; it takes at least 60"),
    ],
)
def test_what_cannot_be_made_is_refused_before_any_work(asked, cause):
    with pytest.raises(UserError, match=cause):
        Recipe(**{"seed": 1, "people": 100, "questions": 10} | asked)


def test_a_search_that_runs_dry_says_so_and_gives_no_short_suite(monkeypatch):
    monkeypatch.setattr(generator, "_MAX_SAMPLES", 1)
    with pytest.raises(
        UserError, match=r"too few for 100 questions .* ran out after \d+ in all; raise --people"
    ):
        generate(CROWDED)


def test_the_builtin_suite_is_what_its_recorded_command_makes():
    pinned = re.search(r"^faker==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]
    if version("faker") != pinned:
        pytest.skip(f"needs Faker {pinned}, as in constraints.txt")
    described = (EVALS / "retrieval" / "builtin.eval.toml").read_text()
    options = shlex.split(re.search(r"contextbench generate DIR (.+)", described)[1])
    recipe = Recipe(**{name[2:]: int(value) for name, value in zip(options[::2], options[1::2], strict=True)})
    files = generate(recipe)
    assert recipe.command in files.pop(SUITE_FILE).decode()
    assert tomllib.loads(described)["dataset"] == DATASET

    paths = [path for path in BUILTIN_DIR.rglob("*") if path.is_file()]
    shipped = {path.relative_to(BUILTIN_DIR).as_posix(): path.read_text().encode() for path in paths}
    stale = [name for name in {*shipped, *files} if shipped.get(name) != files.get(name)]
    assert not stale, "regenerate the builtin suite, as docs/development.md describes"
    assert sum(map(len, shipped.values())) < 300_000
