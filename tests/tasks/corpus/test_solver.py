import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_contextbench.tasks.corpus.notation import parse_plan, plan_json
from pytest_contextbench.tasks.corpus.plans import PlanError, files_of
from pytest_contextbench.tasks.corpus.reference.program import Solver
from pytest_contextbench.tasks.corpus.solver import solve, solve_all
from pytest_contextbench.tasks.corpus.tables import Tables
from tests.tasks.corpus.towns import RICHEST, SAME_STATE, hamlet, owner_of, town

OHIO = [owner_of("Pip"), SAME_STATE]
UTAH = [owner_of("Tiny"), SAME_STATE]
MONEY = {"total": ["sum(bank_accounts.balance)"]}


def answers(plan):
    return [outcome.answer for outcome in solve_all(parse_plan(plan), Tables(hamlet()))]


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (OHIO, "Ada Quill, Bo Marsh, Cy Fenn"),
        # As text, 9.00 would beat 10.00 and 01/27 would come before 12/25.
        ([*OHIO, RICHEST], "Cy Fenn"),
        ([*OHIO, {"rank": "lowest min(credit_cards.expire)"}], "Bo Marsh"),
        ([*OHIO, {"rank": "lowest people.dob"}], "Bo Marsh"),
        ([owner_of("Pip"), MONEY], "0.30"),
        ([{"total": "count(pets)"}], "5"),
        # Bo has two addresses in Ohio, and Cy is on both sides of the union.
        ([*OHIO, MONEY], "19.30"),
        ([{"union": [OHIO, UTAH]}, {"total": "count(people)"}], "4"),
        ([*OHIO, {"within": UTAH}], "Cy Fenn"),
        ([{"lacks": "addresses"}], "Ed Vance"),
        ([{"has": "pets", "name": "Rex", "species": "Dog"}], "Bo Marsh"),
        ([{"keep": "count(pets)", "max": 0}], "Ed Vance"),
        ([{"keep": "max(employments.start_date)", "min": "2020-01-01", "max": "2020-12-31"}], "Ada Quill"),
        ([*OHIO, {"rank": ["highest count(employments)", "lowest people.dob"]}], "Bo Marsh"),
        ([{**RICHEST, "top": 2}], "Cy Fenn, Di Okoro"),
        ([{"rank": "lowest people.dob", "per": "addresses.state"}], "Bo Marsh, Cy Fenn"),
        ([{"compare": [[*OHIO, RICHEST], [*UTAH, RICHEST]], "by": "highest count(credit_cards)"}], "Cy Fenn"),
        ([*UTAH, RICHEST, SAME_STATE, {"rank": "lowest people.dob"}], "Cy Fenn"),
        ([owner_of("Tiny"), {"total": ["count(pets)", "count(addresses)", "count(employments)"]}], "3"),
        ([owner_of("Tiny"), {"rank": "lowest employments.salary"}], ""),
        ([owner_of("Pip"), {"lacks": "pets"}, MONEY], ""),
        ([owner_of("Pip"), {"lacks": "pets"}, {"total": "count(people)"}], "0"),
    ],
)
def test_plans_with_one_reading(plan, expected):
    assert answers(plan) == [expected]


@pytest.mark.parametrize(
    ("plan", "expected", "cause"),
    [
        ([owner_of("Moss"), SAME_STATE, RICHEST], ["Di Okoro", "Cy Fenn"], "values"),
        ([owner_of("Rex"), SAME_STATE, RICHEST], ["Di Okoro", "Cy Fenn"], "anchor"),
        ([*OHIO, {"rank": "highest employments.salary"}], ["Ada Quill", "Bo Marsh", "Cy Fenn"], "several"),
        ([*OHIO, {"rank": "highest count(employments)"}], ["Ada Quill", "Bo Marsh"], "tie"),
        ([{"rank": "highest count(pets)", "top": 2}, MONEY], ["100.80", "109.50", "110.50"], "tie"),
    ],
)
def test_each_reading_is_tried_and_named(plan, expected, cause):
    default, *others = solve_all(parse_plan(plan), Tables(hamlet()))
    assert [outcome.answer for outcome in (default, *others)] == expected
    assert all(assumption.default for assumption in default.assumptions)
    assert {c.cause for outcome in others for c in outcome.assumptions if not c.default} == {cause}


def test_the_trace_says_what_each_hop_found():
    plan = parse_plan([{"compare": [[*OHIO, RICHEST], [*UTAH, RICHEST]], "by": "highest count(pets)"}])
    (compared,) = solve(plan, Tables(hamlet())).trace
    assert (compared.candidates, compared.people) == ({"pers-0003", "pers-0004"}, {"pers-0004"})
    assert [(hop.values, len(hop.people)) for hop in compared.inner[0]] == [((), 1), (("Ohio",), 3), ((), 1)]
    assert files_of(plan) == ("pets.txt", "addresses.txt", "bank_accounts.txt", "people.txt")


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"find": "pets"}, "must be a list of steps"),
        ([], "must be a list of steps"),
        ([{"keep": "count(pets)", "min": 3, "max": 1}], "`min` is above `max`"),
        ([{"keep": "count(pets)", "min": "2020-01-01"}], "the bounds of count(pets) must be numbers"),
        ([{"fnd": "pets"}], "step 1: must be an object with one of find"),
        ([{"find": "pets"}], "needs a field"),
        ([{"find": "../pets", "name": "Rex"}], "must name a file"),
        ([{"find": "pets", "name": None}], "must be a string or a number"),
        ([SAME_STATE], "needs a step before it"),
        ([*OHIO, owner_of("Rex")], "step 3: `find`, `union` and `compare` start a chain"),
        ([{"rank": "most pets"}], "is not an order"),
        ([{"rank": "highest print(1+1)"}], "is not a measure"),
        ([{**RICHEST, "top": 0}], "`top` must be"),
        ([{**RICHEST, "limit": 3}], "'limit' is not a key of `rank`"),
        ([{"keep": "count(pets)", "min": "3/4/2020"}], "must be a number, or a date"),
        ([{"keep": "people.dob", "max": 1985}], "the bounds of people.dob must be whole dates"),
        ([{"compare": [OHIO, UTAH]}], "`by` must be"),
        ([{"within": [{"same": 1}]}], "step 1: step 1: '1' is not a column"),
        (OHIO[:1] + [SAME_STATE] * 200, "over the limit"),
        ([{"has": "boats"}], "the corpus has no boats.txt"),
        ([{"has": "pets", "nmae": "Rex"}], "pets.txt has no field 'nmae', only name, species"),
        ([{"rank": "highest pets.name"}], "pets.txt:2: `name` is neither a number nor a date"),
        ([*OHIO, {"total": "sum(people.dob)"}], "dates cannot be added up"),
        ([*OHIO, {"total": "people.dob"}], "adds up only"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(plan, message):
    with pytest.raises(PlanError) as raised:
        answers(plan)
    assert message in str(raised.value)


def test_a_record_with_a_broken_header_is_not_passed_over():
    files = hamlet() | {"pets.txt": hamlet()["pets.txt"].replace(b"(owner: pers-0003)", b"(owner pers-0003)")}
    with pytest.raises(PlanError, match=r"pets\.txt:5: not a header"):
        solve(parse_plan(OHIO), Tables(files))


def test_too_many_readings_are_refused_and_the_default_still_solves():
    plan, tables = parse_plan([{"rank": "highest count(pets)", "top": 20}]), Tables(town(200))
    with pytest.raises(PlanError, match="more than 20,000 ways"):
        solve_all(plan, tables)
    assert len(solve(plan, tables).people) == 20


COLUMNS = st.sampled_from(["addresses.state", "pets.species", "credit_cards.expire"])
AMOUNTS = ["count(pets)", "count(people)", "sum(bank_accounts.balance)"]
MEASURES = [*AMOUNTS, "employments.salary", "people.dob", "min(credit_cards.expire)"]
ORDERS = st.lists(
    st.sampled_from([f"{way} {measure}" for way in ("highest", "lowest") for measure in MEASURES]),
    min_size=1,
    max_size=3,
)
FILTERS = st.one_of(
    st.fixed_dictionaries({"rank": ORDERS}, optional={"top": st.integers(2, 3)}),
    st.fixed_dictionaries({"rank": ORDERS, "per": COLUMNS}),
    st.fixed_dictionaries({"keep": st.sampled_from(AMOUNTS), "min": st.sampled_from(["0", "1", "2"])}),
    st.sampled_from(
        [
            {"has": "pets", "species": "Cat"},
            {"lacks": "employments"},
            {"keep": "people.dob", "max": "2000-01-15"},
        ]
    ),
)


def chains(first, later):
    steps = st.lists(later | st.fixed_dictionaries({"same": COLUMNS}), max_size=3)
    return st.builds(lambda start, rest: [start, *rest], first, steps)


SIMPLE = chains(FILTERS | st.integers(0, 11).map(lambda n: owner_of(f"Pet{n}")), FILTERS)
SIDES = st.lists(SIMPLE, min_size=2, max_size=2)
NESTED = chains(
    st.fixed_dictionaries({"union": SIDES}) | st.fixed_dictionaries({"compare": SIDES, "by": ORDERS}),
    FILTERS | st.fixed_dictionaries({"within": SIMPLE}),
)


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    made = []
    for seed in range(4):
        files, folder = town(12, seed), tmp_path_factory.mktemp("town")
        for name, content in files.items():
            (folder / name).write_bytes(content)
        made.append((Tables(files), Solver(folder)))
    return made


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(chain=SIMPLE | NESTED, total=st.lists(st.sampled_from(AMOUNTS), max_size=2))
def test_the_solver_agrees_with_the_shell_program_and_plans_survive_json(towns, chain, total):
    written = [*chain, {"total": total}] if total else chain
    plan = parse_plan(written)
    assert plan_json(plan) == written
    for tables, program in towns:
        default = solve(plan, tables)
        assert (default.answer or "nobody") == program.answer(written)
        assert solve_all(plan, tables)[0].people == default.people
