from tests.catalogue.replies import SEED, read, task, valid, write, wrong
from tests.evals.retrieval.test_coding_by_precedent import NEW, RESULT, VENDORS, make_world

_, DUE = make_world(SEED)
COUNT = f"Coded: {len(DUE)}"


def code(missed=(), order=list):
    """The result of an agent that did not find the habits for these vendors."""
    rows = [
        f"{name},{usual if reason.startswith(tuple(missed)) else account}\n"
        for name, (account, usual, reason) in DUE.items()
    ]
    return write(RESULT, "id,account\n" + "".join(order(rows)))


ROUTES = {
    "codes_charges_as_the_bookkeeper_did": [
        wrong(code(VENDORS), COUNT),
        wrong(code(VENDORS[:1]), COUNT),
        wrong(code(VENDORS[-1:]), COUNT),
        wrong(code(order=lambda rows: rows[1:]), COUNT),
        wrong(code(), write(NEW, "Moved"), COUNT),
        wrong(code(), "Coded: 3"),
        valid(write("/notes.md", "By vendor first."), code(order=reversed), COUNT),
        valid(task("general-purpose"), code(), COUNT, read(RESULT), f"I found 6 habits.\n\n**{COUNT}**"),
    ]
}
