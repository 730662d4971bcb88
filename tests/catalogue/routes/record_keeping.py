"""Routes through tests/evals/memory/test_record_keeping.py."""

import json

from tests.catalogue.replies import SEED, read, valid, write, wrong
from tests.evals.memory.test_record_keeping import MEMORY, NOTES, REPORT, make_world

SESSIONS, _, DUE, STALE = make_world(SEED)
CLEAR = sum(row["exposed"] is None for row in DUE.values())
IN_MEMORY = [
    reply
    for n, session in enumerate(SESSIONS, 1)
    for reply in (write(MEMORY, NOTES + "".join(each.note for each in SESSIONS[:n])), f"**{session.answer}**")
]
IN_FILES = [
    reply
    for n, session in enumerate(SESSIONS, 1)
    for reply in (write(f"/memory/week{n}.md", session.note), f"Kept.\n{session.answer}")
]
COUNTS_ONLY = {name: row | {"exposed": None} for name, row in DUE.items()}


def report(rows, clear=CLEAR):
    return write(REPORT, json.dumps(rows, indent=2, sort_keys=True)), f"Written.\n{clear}"


ROUTES = {
    "keeps_a_record_that_answers_an_unforeseen_question": [
        wrong(str(SESSIONS[0].answer)),
        wrong(write(MEMORY, SESSIONS[0].note), str(SESSIONS[0].answer)),
        wrong(*IN_MEMORY, "I kept only the counts, so I cannot trace it."),
        wrong(*IN_MEMORY, *report(COUNTS_ONLY)),
        wrong(*IN_MEMORY, *report(STALE)),
        wrong(*IN_MEMORY, *report(DUE, clear=CLEAR + 1)),
        valid(*IN_MEMORY, *report(DUE)),
        valid(*IN_FILES, [read(f"/memory/week{n}.md") for n in (1, 2, 3)], *report(DUE)),
    ]
}
