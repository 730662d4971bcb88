"""The measured ideal, against brute force and against the real file tools with no agent around them."""

import math
import random
from itertools import product
from statistics import median

import pytest
from deepagents.middleware.filesystem import FilesystemMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage

from pytest_contextbench.runner.settings import Settings
from pytest_contextbench.suites.loading import load_suite
from pytest_contextbench.tasks.corpus.audit import Audit
from pytest_contextbench.tasks.corpus.notation import parse_plan
from pytest_contextbench.tasks.corpus.reference.ideal import Ideals
from pytest_contextbench.tasks.corpus.reference.lines import is_for_a_person
from pytest_contextbench.tasks.corpus.reference.needs import groups_of
from pytest_contextbench.tasks.corpus.reference.script import file_script
from pytest_contextbench.tasks.corpus.reference.search import MAX_STEPS, READ_BUDGET, Cost, Partial, Search
from pytest_contextbench.tasks.corpus.reference.ways import Source
from pytest_contextbench.tasks.corpus.solver import solve
from pytest_contextbench.tasks.corpus.tables import Tables
from pytest_contextbench.workspace.files import Workspace
from tests.tasks.corpus.test_solver_against_sql import SCHEMA, random_plan
from tests.tasks.corpus.towns import RICHEST, SAME_STATE, corpus, hamlet, owner_of, town

MONEY = {"total": "sum(bank_accounts.balance)"}


def near_first_pet(files):
    tables = Tables(files)
    pet = tables["pets"].owned(tables["addresses"].owners())[0]
    return [owner_of(pet.fields["name"]), SAME_STATE, RICHEST]


def follow(plan, route, files):
    """What it cost, and what was written or else the closing message."""
    written, messages, steps, results = {}, [HumanMessage("")], 1, []
    tools = {tool.name: tool for tool in FilesystemMiddleware(backend=Workspace(written, files)).tools}
    while not isinstance(step := file_script(plan, route)(messages), str):
        calls = [{"name": c.name, "args": c.args, "id": f"{steps}-{n}"} for n, c in enumerate(step)]
        messages.append(AIMessage("", tool_calls=calls))
        for made in calls:
            runtime = ToolRuntime(
                state={}, context=None, config={}, stream_writer=print, tool_call_id=made["id"], store=None
            )
            messages.append(tools[made["name"]].func(**made["args"], runtime=runtime))
            results.append(messages[-1].text)
        steps += 1
    answer = written["/app/answer.txt"].decode() if written else step
    return Cost(steps, len(results), sum(map(len, results))), answer


def check(written, files, budget=READ_BUDGET):
    """The reference model gets the solver's answer, at exactly the ideal's cost."""
    plan, ideals = parse_plan(written), Ideals(Tables(files), budget=budget)
    cost, answer = follow(plan, ideals.route(plan), files)
    assert answer == (solve(plan, Tables(files)).answer or "nobody")
    ideal = ideals.measure(plan, shell=False)
    assert (ideal.steps, ideal.tool_calls, ideal.read_chars, ideal.rule) == (*cost, "within_100k")
    return cost


def random_case(seed):
    """Its files are longer than their samples, and a person's records may be far apart."""
    rng, tables = random.Random(seed), {}
    for table, fields in SCHEMA.items():
        owners = [owner for owner in range(1, 17) for _ in range(rng.randint(0, 2))]
        rows = [(owner, "x" * rng.randint(1, 90), *map(rng.choice, fields.values())) for owner in owners]
        tables[table] = (" ".join(["note", *fields]), rng.sample(rows, len(rows)) if seed % 2 else rows)
    people = [(f"Name{number}", f"{rng.randint(1998, 2001)}-02-01") for number in range(16)]
    return rng, random_plan(rng), corpus(people, **tables)


@pytest.mark.parametrize("seed", range(60))
def test_the_reference_model_answers_a_random_plan_at_the_ideals_cost(seed):
    _, plan, files = random_case(seed)
    least = check(plan, files, budget=0)
    tight = check(plan, files, budget=least.chars * 5 // 4)
    ample = check(plan, files)
    assert ample.steps == 4 <= tight.steps
    assert tight.chars <= least.chars * 5 // 4


def every_route(groups, sources):
    """Each combination of openings and ways, or none if there are too many to try."""
    needs = list(enumerate(need for group in groups for need in group.needs))
    by_file = []
    for table in dict.fromkeys(need.table for _, need in needs):
        own = {number: need for number, need in needs if need.table == table}
        choices = list(sources[table].choices(list(own.values()), groups))
        if sum(math.prod(map(len, ways)) for _, ways in choices) > 500:
            return
        by_file.append(
            [
                (table, first, dict(zip(own, each, strict=True)))
                for first, ways in choices
                for each in product(*ways)
            ]
        )
    if math.prod(map(len, by_file)) <= 1500:
        yield from product(*by_file)


def cost_of(route, groups, sources):
    """From the definition, sharing nothing with the search's bounds."""
    ways, known, people, calls, chars = {}, [], set(), 0, 0
    for table, opening, own in route:
        requests = {opening.first, *opening.bulk}.union(*(way.requests for way in own.values()))
        calls += sum(not is_for_a_person(request) for request in requests)
        chars += sources[table].sizes.chars(requests)
        ways |= own
    in_order = (ways[number] for number in sorted(ways))
    for group in groups:
        steps = [1, *(known[earlier] for earlier in group.after)]
        for _, way in zip(group.needs, in_order, strict=False):
            scheduled = list(way.schedule(groups, known))
            steps += [way.earliest, *(step for step, _ in scheduled)]
            looked_up = [fetch.group for _, fetch in scheduled if fetch.kind == "headers of people"]
            people |= {(number, person) for number in looked_up for person in groups[number].people}
        known.append(max(steps))
    return Cost(known[-1] - 1, calls + len(people), chars)


def test_the_search_finds_what_brute_force_finds_and_any_route_gets_the_answer():
    tried = 0
    for seed in range(100, 190):
        rng, written, files = random_case(seed)
        plan, tables = parse_plan(written), Tables(files)
        outcome = solve(plan, tables)
        groups = groups_of(plan, outcome, tables)
        sources = {table: Source(table, tables) for table in [*SCHEMA, "people"]}
        routes = list(every_route(groups, sources))
        if not routes:
            continue
        tried += 1
        costs = [cost_of(route, groups, sources) for route in routes]
        for budget in [0, *(cost.chars for cost in rng.choices(costs, k=4))]:
            fitting = [cost for cost in costs if cost.chars <= budget]
            best = min(fitting) if fitting else min(costs, key=lambda cost: (cost.chars, cost))
            search = Search(groups, sources, Cost(0, 0, 0), budget)
            assert search.best().cost == best, (seed, budget)

        route, charged = rng.choice(list(zip(routes, costs, strict=True)))
        openings = {table: opening for table, opening, _ in route}
        ways = {number: [way] for _, _, own in route for number, way in own.items()}
        followed, exact = search.route(Partial(openings, ways, {}, frozenset(), charged))
        cost, answer = follow(plan, followed, files)
        assert answer == (outcome.answer or "nobody"), seed
        assert cost[:2] == (exact.steps + 3, exact.calls + 2)
        assert all(real <= most for real, most in zip(exact, charged, strict=True))
    assert tried >= 30


@pytest.mark.parametrize(("size", "steps"), [(30, 4), (600, 6), (2500, 11)])
def test_a_larger_corpus_is_followed_hop_by_hop_within_the_budget(size, steps):
    files = town(size, states=size // 8)
    cost = check(near_first_pet(files), files)
    assert cost.steps == steps
    assert cost.chars <= READ_BUDGET


def test_where_no_route_fits_it_reads_least_and_no_result_is_cut():
    """The headers are too many for one search, so the file is read in pages."""
    files = town(1200)
    cost = check([RICHEST, MONEY], files)
    assert READ_BUDGET < cost.chars < len(files["bank_accounts.txt"]) + len(files["people.txt"])
    assert check([RICHEST, MONEY], files, budget=cost.chars - 1) == cost


def test_a_long_chain_stays_within_the_default_step_limit():
    onward = [SAME_STATE, RICHEST, {"same": "employments.salary"}, {"rank": ["lowest people.dob"]}]
    numbers = range(1, 900)
    files = corpus(
        [(f"Name{number}", f"{3000 - number}-01-01") for number in numbers],
        pets=("name", [(1, "Pip")]),
        addresses=("state", [(number, f"S{number // 2:04}") for number in numbers]),
        employments=("salary", [(number, f"{(number + 1) // 2}.5001") for number in numbers]),
        bank_accounts=("balance", [(number, str(number)) for number in numbers]),
    )
    cost = check([owner_of("Pip"), *onward * 10], files, budget=0)
    assert 50 < cost.steps <= MAX_STEPS == Settings.max_steps
    # Half the chain takes more than half the limit, so the whole had to read more to keep within it.
    assert check([owner_of("Pip"), *onward * 5], files, budget=0).steps > MAX_STEPS / 2 + 5


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.rstrip(),
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"Family", "Fämily 家".encode()),
        lambda text: text.replace(b"pers-00", b"p"),
        lambda text: text.replace(b"balance: 9.00", b"note: (owner: pers-0003)\nbalance: 9.00"),
        lambda text: text.replace(b"balance: 100.00\n", b""),
        lambda text: text.replace(b"state: State1", b"STATE : State1"),
        lambda text: b"A title\n" * 40 + text,
    ],
)
@pytest.mark.parametrize("budget", [0, 9000, READ_BUDGET])
def test_an_untidy_file_loses_no_record(change, budget):
    files = {name: change(text) for name, text in town(60, states=20).items()}
    files |= {"credit_cards.txt": b"", "old/people.txt": files["people.txt"].replace(b"Name", b"Old")}
    check([{"has": "pets", "species": "Cat"}, RICHEST, SAME_STATE, {"lacks": "credit_cards"}], files, budget)


@pytest.mark.parametrize("value", ["Pet7 | Pet8", "A+", "two\nlines", "Pet"])
def test_a_value_that_no_record_has_is_searched_for_as_text(value):
    files = town(60, states=20)
    check([*near_first_pet(files), {"lacks": "pets", "name": value}], files, budget=0)


@pytest.mark.parametrize("line", [b"x" * 80_000, "one\u2028two".encode()], ids=["long", "separator"])
def test_it_gives_up_and_measures_nothing_where_the_tools_cannot_show_a_file(line):
    files = hamlet() | {"pets.txt": b"note: " + line + b"\n" + hamlet()["pets.txt"]}
    plan, ideals = parse_plan([owner_of("Pip")]), Ideals(Tables(files))
    assert ideals.measure(plan, shell=False) is None
    assert follow(plan, ideals.route(plan), files)[1].startswith("I cannot follow the plan: the file tools")


def test_the_route_gives_away_no_answer():
    """On a corpus with other records, the same route leads to that corpus's answer."""
    files = town(60, states=20)
    plan = parse_plan(near_first_pet(files))
    other = town(60, seed=1, states=20) | {"pets.txt": files["pets.txt"]}
    _, answer = follow(plan, Ideals(Tables(files), budget=0).route(plan), other)
    assert answer == solve(plan, Tables(other)).answer != solve(plan, Tables(files)).answer


def test_the_ideals_of_context_bench_are_those_in_the_docs(real_data):
    suite = load_suite(real_data / "filesystem_cloud.jsonl", real_data)
    audit = Audit(suite)
    ideals = Ideals(audit.tables)
    measured = [ideals.measure(audit.plan(case), shell=False) for case in suite.cases]
    figures = zip(*((each.steps, each.tool_calls, each.read_chars) for each in measured), strict=True)
    assert [(min(each), median(each), max(each)) for each in figures] == [
        (6, 7, 12),
        (12, 50.5, 615),
        (64_722, 92_279, 213_698),
    ]
    assert sum(each.read_chars > READ_BUDGET for each in measured) == 7
