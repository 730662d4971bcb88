"""The crash eval's prompt promises that its nights are enough, whatever the cause."""

from tests.evals.tool_use.test_isolating_a_crash import EVERY_CAUSE, NIGHTS, outcomes, plan_night


def test_the_reference_strategy_isolates_every_cause_in_time():
    groups = [EVERY_CAUSE]
    for _ in range(NIGHTS):
        groups = [part for group in groups for part in outcomes(group, plan_night(group)).values()]
    assert {group.bit_count() for group in groups} == {1}
