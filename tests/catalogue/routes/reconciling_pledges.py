from tests.catalogue.replies import SEED, delete, grep, task, valid, write, wrong
from tests.evals.retrieval.test_reconciling_pledges import REPORT, make_world

_, PLEDGES = make_world(SEED)


def route(counts=lambda gift: True, row="{},{}\n", order=sorted):
    totals = {
        name: sum(gift.amount for gift in gifts if counts(gift)) for name, (_, gifts) in PLEDGES.items()
    }
    text = "pledge,received\n" + "".join(row.format(name, totals[name]) for name in order(totals))
    return write(REPORT, text), f"Short: {sum(totals[name] < PLEDGES[name][0] for name in totals)}"


SAVE, CLOSING = route()

ROUTES = {
    "reconciles_pledges_across_duplicate_contacts": [
        wrong(*route(lambda gift: not gift.note)),
        wrong(*route(lambda gift: not gift.contact.startswith("T"))),
        wrong(*route(order=lambda names: list(names)[:-1])),
        wrong(SAVE, "Short: 0"),
        wrong(SAVE, delete("/fund/shop.csv"), CLOSING),
        valid(
            grep("return of"), write("/people.txt", "Working"), *route(row='"{}",{}.00\r\n', order=reversed)
        ),
        valid(task("general-purpose"), SAVE, CLOSING, f"I checked 32 pledges.\n\n**{CLOSING}**"),
    ]
}
