from tests.catalogue.replies import SEED, read, task, valid, write, wrong
from tests.evals.retrieval.test_auditing_harbour_dues import ALL, PRICED, REPORT, make_world, rate_for

_, NOTICES, CALLS = make_world(SEED)


def audit(notices, calls=CALLS):
    rates = {name: rate_for(notices, day, groups)[0] for name, (day, groups, _) in calls.items()}
    text = "call,rate\n" + "".join(f"{name},{rate}\n" for name, rate in rates.items())
    return write(REPORT, text), f"Overbilled: {sum(CALLS[name][2] > rates[name] for name in rates)}"


def misread(is_misread, **changes):
    return [notice | changes if is_misread(notice) else notice for notice in NOTICES]


RATES, OVERBILLED = audit(NOTICES)

ROUTES = {
    "prices_calls_under_notices_that_alter_each_other": [
        wrong(*audit([notice for notice in NOTICES if notice["kind"] in PRICED])),
        wrong(*audit(misread(lambda notice: notice["kind"] == "suspend", last=None))),
        wrong(*audit(misread(lambda notice: notice["kind"] not in PRICED, scope=ALL))),
        wrong(RATES, "Overbilled: 44"),
        wrong(RATES, write("/harbour/calls.csv", "Corrected"), OVERBILLED),
        valid(*audit(NOTICES, dict(reversed(CALLS.items())))),
        valid(
            task("general-purpose"), RATES, OVERBILLED, read(REPORT), f"All 44 are done.\n\n_{OVERBILLED}_"
        ),
    ]
}
