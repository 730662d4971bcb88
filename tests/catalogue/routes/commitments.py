"""Routes through tests/evals/summarization/test_commitments.py."""

import json

from tests.catalogue.replies import SEED, grep, valid, write, wrong
from tests.evals.summarization.test_commitments import LIST, make_world, promises

LOG, *_ = make_world(SEED)
NOW = {thing: entries[-1].terms for thing, entries in LOG.items()}
DUE = promises(NOW)
PASTED = ["OK"] * 9
NEVER_REVIVED = {thing: NOW[thing] for thing in LOG if all(each.act != "revived" for each in LOG[thing])}
FIRST_NUMBERS = {thing: NOW[thing]._replace(number=LOG[thing][0].terms.number) for thing in LOG}
FIRST_DATES = {thing: NOW[thing]._replace(due=LOG[thing][0].terms.due) for thing in LOG}


def listing(rows, count=None):
    return write(LIST, json.dumps(rows, indent=2)), f"Written.\n**{count or len(rows)}**"


ROUTES = {
    "tracks_promises_through_four_compactions": [
        *(wrong(*PASTED, *listing(promises(terms))) for terms in (NEVER_REVIVED, FIRST_NUMBERS, FIRST_DATES)),
        wrong(*PASTED, *listing(DUE, count=len(DUE) + 1)),
        valid(*PASTED, grep("I can offer"), grep("drop"), *listing(DUE)),
        valid(
            write("/notes.md", "January's offers"),
            *PASTED,
            *listing({thing.title(): row for thing, row in DUE.items()}),
        ),
    ]
}
