from itertools import permutations

import pytest

from pytest_contextbench.analysis.merging import merge
from pytest_contextbench.analysis.metrics import measure
from tests.saved_runs import attempts, results_of, run_of

ALL = attempts("PPFPEPFPP", "PFFPPPSPH")


def shards(of=3, **options):
    return [run_of(ALL[n::of], path=f"shard-{n + 1}", shard=(n + 1, of), **options) for n in range(of)]


def test_shards_in_any_order_give_the_numbers_of_one_run():
    whole = results_of(ALL)

    for runs in permutations(shards()):
        (merged,) = merge(runs)
        assert (merged.attempts, merged.warnings, merged.complete) == (whole.attempts, (), True)


def test_a_missing_shard_is_named():
    (merged,) = merge(shards()[::2])

    assert (merged.warnings, merged.complete) == (("shard 2/3 is missing",), False)


def test_a_doubled_shard_is_named_and_counts_once():
    (merged,) = merge([*shards(), shards()[0]])

    assert measure(merged.attempts) == measure(ALL)
    assert merged.warnings == (
        "shard 1/3 appears more than once",
        "5 attempts appear in more than one run; only the first of each counts",
    )


def test_shards_of_different_selections_are_not_taken_for_one_run():
    (merged,) = merge([run_of(ALL[:4], shard=(1, 2, "easy")), run_of(ALL[4:], shard=(2, 2, "hard"))])

    assert not merged.complete
    assert "different selections" in merged.warnings[0]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"toolset": "shell"}, "toolset: 'files' against 'shell'"),
        ({"judge": "rules"}, "judge: 'gpt-judge' against 'rules'"),
        ({"model_kwargs": {"temperature": 1}}, "model kwargs"),
        ({"digest": "edited"}, "suite content: lockers differs"),
        ({"sdk_version": "0.7.40"}, "deepagents: 0.7.32 against 0.7.40"),
    ],
)
def test_a_shard_from_other_settings_is_never_pooled(change, named):
    first, second = merge([shards(2)[0], shards(2, **change)[1]])

    assert (first.label, second.label) == ("openai:large (shard-1)", "openai:large (shard-2)")
    assert (len(first.attempts), len(second.attempts)) == (9, 9)
    assert first.warnings[0] == "shard 2/2 is missing"
    assert named in first.warnings[1]


@pytest.mark.parametrize(
    ("lesser", "status"), [("EP", "passed"), ("UF", "failed"), ("SE", "error"), ("UE", "error")]
)
def test_of_two_records_the_one_that_got_further_stands(lesser, status):
    for runs in permutations(run_of(attempts(verdict)) for verdict in lesser):
        (merged,) = merge(runs)
        assert ([a.status for a in merged.attempts], merged.warnings) == ([status], ())


def test_ungraded_and_unstarted_attempts_are_unfinished():
    merged = results_of(attempts("PU"), unstarted=attempts("PP", first=2))

    assert (len(merged.attempts), merged.unfinished, merged.complete) == (1, 3, False)
    assert merged.warnings[0].startswith("3 of 4 planned attempts are unfinished")


def test_each_model_of_a_run_has_results_of_its_own():
    merged = merge([run_of(attempts("PP") + attempts("F", model="idle"))])

    assert [(m.label, len(m.attempts), m.self_check) for m in merged] == [
        ("openai:large", 2, False),
        ("idle", 1, True),
    ]
