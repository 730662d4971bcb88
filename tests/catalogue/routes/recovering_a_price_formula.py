from tests.catalogue.replies import SEED, read, task, valid, write, wrong
from tests.evals.retrieval.test_recovering_a_price_formula import NEW, RESULT, Special, make_world, price

_, TARIFF, JOBS = make_world(SEED)
SPECIALS = [name for name, term in TARIFF.items() if isinstance(term, Special)]
PRICED = f"Priced: {len(JOBS)}"


def invoices(form=".2f", **missed):
    totals = [f"{name},{price(job, TARIFF | missed) / 100:{form}}" for name, job in JOBS.items()]
    return write(RESULT, "\n".join(["job,total", *totals]))


ROUTES = {
    "prices_jobs_as_the_lost_system_did": [
        *(wrong(invoices(**{term: None}), PRICED) for term in (*SPECIALS[:3], "free")),
        wrong(invoices(), write(NEW, ""), PRICED),
        wrong(invoices(), "Priced: 29"),
        valid(write("/hire/tariff.md", "What I worked out."), invoices("g"), PRICED),
        valid(task("general-purpose"), invoices(), PRICED, read(RESULT), f"It has 44 terms.\n\n`{PRICED}`"),
    ]
}
