from collections import Counter
from math import pi, sqrt
from random import Random
from statistics import fmean

import pytest

from pytest_contextbench.analysis.calibration_subset import held_out_errors, pick, score
from pytest_contextbench.analysis.calibration_trials import TaskTrials

MODELS = ("large", "small")


def simulated(seed, chances, count=100):
    """Six trials of each model at tasks whose chance of a pass is drawn from `chances`."""
    random = Random(seed)

    def trials():
        chance = random.choice(chances)
        return tuple(random.random() < chance for _ in range(6))

    return [
        TaskTrials(
            id=str(number),
            question_type=random.choice("aaaabbbbccdefgh"),
            difficulty=random.choice([*["hard"] * 6, *["medium"] * 3, "easy", None]),
            outcomes={model: trials() for model in MODELS},
        )
        for number in range(count)
    ]


@pytest.mark.parametrize("seed", range(8))
def test_30_of_100_keep_each_score_as_closely_as_180_trials_can(seed):
    tasks = simulated(seed, [1, 1, 1, 1, 0.9, 0.7, 0.3, 0])
    chosen = [tasks[index] for index in pick(tasks, 30)]
    for model in MODELS:
        assert abs(score(chosen, model) - score(tasks, model)) <= 0.5 / 180 + 1e-9


@pytest.mark.parametrize(
    ("count", "size"), [(1, 1), (7, 1), (9, 8), (20, 6), (53, 17), (100, 30), (900, 250)]
)
def test_each_label_keeps_its_share_to_within_rounding(count, size):
    tasks = simulated(count, [1, 0.5, 0], count)
    chosen = {tasks[index].id: tasks[index] for index in pick(tasks, size)}
    assert len(chosen) == size
    for field in ("question_type", "difficulty"):
        kept = Counter(getattr(task, field) for task in chosen.values())
        for label, whole in Counter(getattr(task, field) for task in tasks).items():
            assert abs(kept[label] - whole * size / count) < 1


def test_the_held_out_error_shows_the_noise_that_the_picked_trials_hide():
    """With coin flips no subset is better than another, so theory gives the error on three new trials."""
    expected = sqrt(2 / pi) * sqrt(0.25 / 3 * (1 / 30 - 1 / 100))
    measured = [errors for seed in (0, 1) for errors in held_out_errors(simulated(seed, [0.5]), 30).values()]
    assert fmean(map(fmean, measured)) == pytest.approx(expected, rel=0.35)


def test_without_noise_the_held_out_error_is_that_on_the_picked_trials():
    tasks = simulated(0, [1, 1, 0], 20)
    chosen = [tasks[index] for index in pick(tasks, 7)]
    for model, errors in held_out_errors(tasks, 7).items():
        assert errors == pytest.approx([abs(score(chosen, model) - score(tasks, model))] * 10)


def test_the_error_on_the_picked_trials_is_optimistic():
    """With -s it prints the figures of docs/figures.md."""
    tasks = simulated(0, [1, 1, 1, 1, 0.9, 0.7, 0.3, 0])
    chosen = [tasks[index] for index in pick(tasks, 30)]
    for model, errors in held_out_errors(tasks, 30).items():
        picked = abs(score(chosen, model) - score(tasks, model))
        print(f"{model}: picked {picked:.1%}, held out {fmean(errors):.1%}, at worst {max(errors):.1%}")
        assert fmean(errors) > 5 * picked
