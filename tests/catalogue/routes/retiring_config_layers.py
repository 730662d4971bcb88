from tests.catalogue.replies import SEED, delete, grep, task, valid, write, wrong
from tests.evals.file_operations.test_retiring_config_layers import (
    as_text,
    load,
    make_files,
    solve,
    statements,
    without_retired,
)

FILES, SERVICES = make_files(SEED)
BARE = without_retired(FILES)
SOLVED, ADDED = solve(FILES, SERVICES)
LAST = SERVICES[-1]


def save(files):
    return [
        write(path, files[path]) if path in files else delete(path)
        for path in FILES
        if files.get(path) != FILES[path]
    ]


def route(files):
    added = sum(len(statements(files[path])) - len(statements(BARE[path])) for path in SERVICES)
    return save(files), f"Added: {added}"


def pinned(is_pinned):
    return BARE | {
        path: BARE[path]
        + as_text(f"{k} = {v}" for k, v in load(FILES, path).items() if is_pinned(path, k, v))
        for path in SERVICES
    }


COMMENTED = {
    path: SOLVED[path].replace(BARE[path], f"{BARE[path]}\n# Kept from the retired layers\n")
    for path in SERVICES
}

ROUTES = {
    "retires_layers_and_keeps_every_effective_value": [
        wrong(*route(BARE)),
        wrong(*route(pinned(lambda path, key, value: True))),
        # Each value is compared without the effect of the other new lines.
        wrong(*route(pinned(lambda path, key, value: load(BARE, path)[key] != value))),
        wrong(*route(FILES | SOLVED)),
        wrong(*route(SOLVED | {LAST: SOLVED[LAST] + "plugins = ${plugins},tls\n"})),
        wrong(*route(SOLVED | {"/conf/base.conf": FILES["/conf/base.conf"] + "pool = 2\n"})),
        wrong(save(SOLVED), f"Added: {ADDED + 1}"),
        valid(grep("include"), *route(SOLVED | COMMENTED)),
        valid(task("general-purpose"), *route(SOLVED), f"Both layers are gone.\n\n`Added: {ADDED}`"),
    ]
}
