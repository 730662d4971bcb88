from tests.catalogue.replies import SEED, grep, read, task, valid, write, wrong
from tests.evals.retrieval.test_tracing_one_person import RESULT, make_world

FILES, PERSON, ABOUT = make_world(SEED)
LOG = "/depot/office.log"
NAMESAKES = [
    line.split()[0]
    for text in FILES.values()
    for line in text.splitlines()
    if f" {PERSON.split()[0]} " in line
]


def hand_over(ids):
    return write(RESULT, "".join(f"{name}\n" for name in ids)), f"Messages: {len(ids)}"


LISTED, TOTAL = hand_over(ABOUT)

ROUTES = {
    "finds_every_message_about_one_person": [
        wrong(grep(PERSON), *hand_over([name for name, said in ABOUT.items() if said == PERSON])),
        wrong(*hand_over([name for name, said in ABOUT.items() if "reply" not in said])),
        wrong(*hand_over([name for name, said in ABOUT.items() if "now has" not in said])),
        wrong(*hand_over({*ABOUT, *NAMESAKES})),
        wrong(LISTED, "Messages: 12"),
        wrong(LISTED, write(LOG, "Redacted"), TOTAL),
        valid(write("/timeline.md", "Who had which van."), *hand_over(sorted(ABOUT))),
        valid(task("general-purpose"), LISTED, TOTAL, read(RESULT), f"I read 5 logs.\n\n**{TOTAL}**"),
    ]
}
