"""Seeded simulations. With -s they print the figures of docs/figures.md."""

from random import Random
from statistics import fmean, median

import pytest

from pytest_contextbench.analysis.statistics import (
    Outcomes,
    macro_average,
    paired_difference,
    paired_ratio,
    pass_all_k,
    proportion,
)

RUNS = 1000
# Of a case's trials with each other: from nearly independent to nearly always the same.
LOW, MIDDLE, HIGH = 0.05, 0.5, 0.9


def chance(random, mean, correlation):
    """One case's chance of a pass, from the beta distribution with this mean."""
    size = 1 / correlation - 1
    return random.betavariate(mean * size, (1 - mean) * size)


def play(random, p, trials):
    return Outcomes(sum(random.random() < p for _ in range(trials)), trials)


def cases_of(random, count, trials, mean, correlation):
    return [play(random, chance(random, mean, correlation), trials) for _ in range(count)]


def covers(found, truth):
    return found.interval.low <= truth <= found.interval.high


@pytest.fixture
def share(request):
    def of(trial, name="coverage"):
        random = Random(request.node.name)
        found = fmean(trial(random) for _ in range(RUNS))
        print(f"\n{request.node.name}: {name} {found:.1%}", end="")
        return found

    return of


@pytest.mark.parametrize(
    ("count", "trials", "mean", "correlation"),
    [
        (100, 1, 0.9, MIDDLE),
        (100, 3, 0.9, MIDDLE),
        (100, 3, 0.98, HIGH),
        (30, 10, 0.97, 0.7),
        (30, 5, 0.5, LOW),
        (30, 5, 0.7, HIGH),
        (10, 10, 0.8, MIDDLE),
        (5, 3, 0.6, MIDDLE),
    ],
)
def test_correctness(share, count, trials, mean, correlation):
    found = share(lambda r: covers(proportion(cases_of(r, count, trials, mean, correlation)), mean))

    assert 0.91 <= found <= 0.99


def test_pass_all_k(share):
    # The third moment of the beta distribution with parameters 0.8 and 0.2.
    truth = 0.8 * 1.8 * 2.8 / (1 * 2 * 3)

    assert 0.91 <= share(lambda r: covers(pass_all_k(cases_of(r, 50, 3, 0.8, MIDDLE), 3), truth)) <= 0.99


def test_macro_average(share):
    def trial(random):
        groups = [cases_of(random, n, 3, mean, MIDDLE) for n, mean in ((60, 0.9), (8, 0.5), (6, 0.7))]
        return covers(macro_average(groups), 0.7)

    assert 0.91 <= share(trial) <= 0.99


def compared(random, count, trials, drop, correlation=MIDDLE):
    """The base passes 85%. The new model loses whole cases, so that it passes `drop` less."""
    pairs = []
    for _ in range(count):
        p = chance(random, 0.85, correlation)
        kept = random.random() >= drop / 0.85
        pairs.append((play(random, p, trials[0]), play(random, p * kept, trials[1])))
    return paired_difference(pairs)


@pytest.mark.parametrize(
    ("count", "trials", "correlation"),
    [(100, (1, 1), MIDDLE), (100, (3, 3), MIDDLE), (20, (1, 1), LOW), (20, (1, 10), LOW)],
    ids=str,
)
def test_equal_models_seldom_differ(share, count, trials, correlation):
    assert share(lambda r: compared(r, count, trials, 0, correlation).significant, "false alarms") <= 0.05


@pytest.mark.parametrize(("count", "trials"), [(100, (1, 1)), (30, (3, 3))], ids=str)
def test_difference(share, count, trials):
    assert 0.91 <= share(lambda r: covers(compared(r, count, trials, 0.1), -0.1)) <= 0.99


@pytest.mark.parametrize(("count", "trials"), [(100, (1, 1)), (40, (3, 3))], ids=str)
def test_the_smallest_detectable_difference_is_detected(share, count, trials):
    random = Random(0)
    drop = median(compared(random, count, trials, 0).smallest_detectable for _ in range(51))

    found = share(lambda r: compared(r, count, trials, drop).significant, f"power at {drop:.2f}")

    assert 0.77 <= found <= 0.95


@pytest.mark.parametrize("count", [10, 100])
def test_ratio(share, count):
    def trial(random):
        sizes = [random.lognormvariate(0, 0.5) for _ in range(count)]
        pairs = [(s * random.lognormvariate(0, 0.4), 1.3 * s * random.lognormvariate(0, 0.4)) for s in sizes]
        return covers(paired_ratio(pairs), 1.3)

    assert 0.91 <= share(trial) <= 0.99
