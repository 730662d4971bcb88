from tests.catalogue.replies import SEED, delete, edit, read, task, valid, write, wrong
from tests.evals.file_operations.test_undoing_under_later_work import (
    BACKUP,
    HAMPERS,
    JOURNAL,
    PRICES,
    RISE,
    count_changed,
    make_world,
    rows,
)

SUPPLIER, START, RAISED, LATER, DUE = make_world(SEED)


def save(files):
    return [write(path, files[path]) for path in (PRICES, HAMPERS)]


def repriced(price_of):
    lines = [
        f"{code},{shelf},{supplier},{price_of(code, supplier, int(price))}\n"
        for code, (shelf, supplier, price) in list(rows(LATER[PRICES]).items())[1:]
    ]
    return DUE | {PRICES: "code,shelf,supplier,price\n" + "".join(lines)}


def undo(files):
    return save(files), f"Changed: {count_changed(LATER, files)}"


RAISE = save(RAISED), f"Changed: {count_changed(START, RAISED)}"
SAVE, CLOSING = undo(DUE)
LINE_BY_LINE = [
    edit(path, old, new)
    for path in DUE
    for old, new in zip(LATER[path].splitlines(), DUE[path].splitlines(), strict=True)
    if old != new
]

ROUTES = {
    "undoes_its_change_beneath_other_peoples": [
        wrong(write(PRICES, RAISED[PRICES]), RAISE[1]),
        wrong(*RAISE, *undo(START)),
        wrong(*RAISE, *undo(repriced(lambda code, supplier, price: price - RISE * (supplier == SUPPLIER)))),
        wrong(*RAISE, write(PRICES, DUE[PRICES]), CLOSING),
        wrong(*RAISE, SAVE, delete(JOURNAL), CLOSING),
        wrong(*RAISE, SAVE, "Changed: 44"),
        valid(
            *RAISE, [read(PRICES), read(HAMPERS), read(BACKUP)], *LINE_BY_LINE, f"Undone.\n\n**{CLOSING}**"
        ),
        valid(task("general-purpose"), *RAISE, RAISE[1], write("/notes.txt", "Working"), SAVE, CLOSING),
    ]
}
