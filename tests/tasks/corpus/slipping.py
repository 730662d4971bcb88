"""A small suite in which each slip has an answer of its own, and scripted agents that make the slips."""

import re

from tests.doubles.provider import play, tool, write_answer
from tests.tasks.corpus.towns import RICHEST, SAME_STATE, corpus, owner_of, write_suite

NAMES = ("Ada Quill", "Bo Marsh", "Cy Fenn", "Di Okoro", "Ed Vance", "Flo Hart")
# The pets that matter come after more strays than one search or one page gives.
_STRAYS = [(6, f"Stray{number}") for number in range(1100)]
FILES = corpus(
    [(name, "1970-01-01") for name in NAMES],
    addresses=("state", [(1, "Ohio"), (2, "Ohio"), (3, "Ohio"), (4, "Utah"), (5, "Utah"), (6, "Iowa")]),
    pets=("name", [*_STRAYS, (1, "Jose"), (4, "Joseph"), (5, "Tiny"), (3, "Rex"), (6, "Rex")]),
    bank_accounts=("balance", [(1, "110"), (2, "900"), (3, "500"), (4, "700"), (5, "200"), (6, "50")]),
    vehicles=("make", [(1, "Kite"), (1, "Kite"), (3, "Kite"), (3, "Kite"), (4, "Kite")]),
)
NEAR_JOSE = [owner_of("Jose"), SAME_STATE]
RICHEST_NEAR_JOSE = ("Bo Marsh", [*NEAR_JOSE, RICHEST])
FINALISTS = [[*NEAR_JOSE, RICHEST], [owner_of("Tiny"), SAME_STATE, RICHEST]]
QUESTIONS = {
    "other_reading": ("Bo Marsh", [owner_of("Rex"), SAME_STATE, RICHEST]),
    "other_finalist": ("Di Okoro", [{"compare": FINALISTS, "by": ["highest count(vehicles)"]}]),
    "lookalike_anchor": RICHEST_NEAR_JOSE,
    "skipped_tie_break": ("Cy Fenn", [*NEAR_JOSE, {"rank": ["highest count(vehicles)", *RICHEST["rank"]]}]),
    "skipped_filter": ("Cy Fenn", [*NEAR_JOSE, {"has": "vehicles"}, RICHEST]),
    "unread_file": RICHEST_NEAR_JOSE,
    "cut_off_result": RICHEST_NEAR_JOSE,
    "answer_in_message": RICHEST_NEAR_JOSE,
    "step_limit": RICHEST_NEAR_JOSE,
    "no_answer": RICHEST_NEAR_JOSE,
    "unexplained": RICHEST_NEAR_JOSE,
}
"""By the cause that the slipping agent earns on it."""
MAX_STEPS = "--eval-max-steps=5"
_WRONG = {
    "other_reading": "Flo Hart",
    "other_finalist": "Bo Marsh",
    "lookalike_anchor": "Di Okoro",
    "skipped_tie_break": "It is **Ada Quill**.",
    "skipped_filter": "Bo Marsh",
}


def write_slips(project):
    return write_suite(project.path, FILES, QUESTIONS)


def asked(request):
    return re.search(r"What of (\w+)\?", request.prompt)[1]


def _looking(shell):
    """A call that finds a pet, one that lists them all, and one for each other file."""
    others = [f"/app/files/{name}" for name in FILES if name != "pets.txt"]
    if shell:
        listing = "for n in 1 2 3 4; do head -n 3000 /app/files/pets.txt; done"
        commands = ["grep -B1 -e Jose -e Tiny -e Rex /app/files/pets.txt", listing]
        return [tool("execute", command=each) for each in [*commands, *(f"cat {path}" for path in others)]]
    searches = [
        tool("grep", pattern=pattern, path="/app/files/pets.txt", output_mode="content")
        for pattern in ("name: Jose", "name: ")
    ]
    return [*searches, *(tool("read_file", file_path=path) for path in others)]


def careful(request, shell=False):
    find, _, *reads = _looking(shell)
    return play(find, reads, write_answer(QUESTIONS[asked(request)][0]))(request)


def slipping(request, shell=False):
    find, list_all, *reads = _looking(shell)
    name = asked(request)
    guess = write_answer(_WRONG.get(name, "Ed Vance"))
    steps = {
        "unread_file": [find, [read for read in reads if "bank" not in read["arguments"]], guess],
        "cut_off_result": [list_all, reads, guess],
        "answer_in_message": [find, reads, "The richest of them is Bo Marsh."],
        "step_limit": [find] * 9,
        "no_answer": [find, reads, "I ran out of ideas."],
    }
    return play(*steps.get(name, [find, reads, guess]))(request)
