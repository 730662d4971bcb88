"""Removing shared layers of a configuration without a change to any effective value."""

import inspect
import random
import re

import pytest

from pytest_contextbench import call, last_line, numbers_in

pytestmark = [pytest.mark.eval_category("file_operations"), pytest.mark.eval_concurrent]

RETIRED = ["layers/legacy", "layers/compat"]
LAYERS = ["net", "store", "audit", "compat", "batch", "secure", "legacy", "web", "edge"]
PRODUCTS = ["auth", "billing", "cart", "export", "feed", "geo", "images", "ledger", "mail"]
SERVICES = [f"{product}-{role}" for product in PRODUCTS for role in ("api", "jobs")]
ZONES = ["east", "north", "west"]
PLAIN = {
    "zone": ZONES,
    "tier": ["gold", "silver", "bronze"],
    "log": ["debug", "info", "warn"],
    "timeout": [10, 20, 30, 45],
    "retries": [1, 2, 3, 5],
    "pool": [4, 8, 16, 32],
}
# Each refers only to keys above it, so there is no circle.
DERIVED = {
    "queue": ["${tier}-${zone}", "q-${zone}", "${tier}-main"],
    "backoff": ["${retries}x${timeout}", "${retries}x5"],
    "alerts": ["${queue}/${log}", "ops/${queue}"],
}
KEYS = [*PLAIN, "plugins", *DERIVED]


def load(files, service):
    """The effective settings of a service, such as /conf/services/geo-api.conf. `files` maps paths to text."""
    values, final, seen = {}, set(), set()

    def expand(text):
        return re.sub(r"\$\{(\w+)\}", lambda found: expand(values[found[1]]), text)

    def read(path):
        if path in seen:
            return
        seen.add(path)
        for line in files[path].splitlines():
            match line.partition("#")[0].split():
                case ["include", name]:
                    read(f"/conf/{expand(name)}.conf")
                case ["final", key]:
                    final.add(key)
                case [key, _, _] if key in final:
                    pass
                case [key, "=", value]:
                    values[key] = value
                case [key, ":=", value]:
                    values[key] = expand(value)
                case [key, "+=", value]:
                    values[key] += "," + value

    read("/conf/base.conf")
    read(service)
    return {key: expand(value) for key, value in values.items()}


def statements(text):
    return [" ".join(words) for line in text.splitlines() if (words := line.partition("#")[0].split())]


def as_text(lines):
    return "".join(f"{line}\n" for line in lines)


def make_files(seed):
    rng = random.Random(seed)

    def setting(key):
        if key == "plugins":
            return f"plugins += {rng.choice(['gzip', 'trace', 'cors', 'cache', 'quota', 'tls'])}"
        if key in DERIVED:
            return f"{key} {rng.choice(['=', ':='])} {rng.choice(DERIVED[key])}"
        return f"{key} = {rng.choice(PLAIN[key])}"

    def body(includes, count, keys=KEYS):
        lines = [f"include {name}" for name in includes] + [setting(key) for key in rng.sample(keys, count)]
        return rng.sample(lines, len(lines))

    base = [f"{key} = {rng.choice(values)}" for key, values in (PLAIN | DERIVED).items()]
    files = {"base": [*base, "plugins = core"]}
    files |= {f"zones/{zone}": body([], 2, KEYS[1:]) for zone in ZONES}
    for n, layer in enumerate(LAYERS):
        name = f"layers/{layer}"
        below = [f"layers/{each}" for each in rng.sample(LAYERS[:n], min(n, 2 if name in RETIRED else 1))]
        below += ["zones/${zone}"] * (layer in ("store", "batch"))
        if layer in ("secure", "edge"):
            below = list(dict.fromkeys([*below, f"layers/{LAYERS[n - 2]}"]))
        files[name] = body(below, 2 if name in RETIRED else 3)
    for name, key in zip(RETIRED, rng.sample(list(PLAIN), 2), strict=True):
        files[name].append(f"final {key}")
    order = rng.sample(SERVICES, len(SERVICES))
    for n, service in enumerate(order):
        includes = [f"layers/{each}" for each in rng.sample(LAYERS[2:], 1 if n >= 11 else 2)]
        includes.append(
            f"services/{rng.choice(order[:n])}" if n >= 11 else f"layers/{rng.choice(LAYERS[:2])}"
        )
        files[f"services/{service}"] = body(includes, 3)
    services = [f"/conf/services/{service}.conf" for service in order]
    loader = {"/conf/load.py": f"import re\n\n\n{inspect.getsource(load)}"}
    return {f"/conf/{name}.conf": as_text(lines) for name, lines in files.items()} | loader, services


def without_retired(files):
    gone = {f"include {name}" for name in RETIRED}
    return {
        path: as_text(line for line in text.splitlines() if line not in gone)
        for path, text in files.items()
        if path not in [f"/conf/{name}.conf" for name in RETIRED]
    }


def solve(files, services):
    """A service comes after any that it includes, and a key after any that it refers to."""
    after, added = without_retired(files), 0
    for path in services:
        due = load(files, path)
        for key in KEYS:
            if load(after, path)[key] != due[key]:
                after[path] += f"{key} = {due[key]}\n"
                added += 1
    return after, added


@pytest.mark.eval_tier("hillclimb")
def test_retires_layers_and_keeps_every_effective_value(run_agent, trial_seed):
    """Shared config layers are removed, and no service's effective settings change.

    A file is read only once, so a removal reorders other layers and wakes dead lines. Services include
    each other, so one's new lines reach the next. All 180 values are kept, and no new line is needless.
    """
    files, services = make_files(trial_seed)
    solved, fewest = solve(files, services)
    run = run_agent(
        "We are retiring /conf/layers/legacy.conf and /conf/layers/compat.conf. Delete them and the include "
        "lines that name them. Every service must end up with exactly the settings that /conf/load.py gives "
        "it today. To get there, append `key = value` lines at the end of the services' own files, and add "
        "no line that could be left out without changing a setting. Leave all other lines as they are. "
        "End with the line `Added: N`, for the number of lines that you added in all.",
        files=files,
        ideal=[
            call("glob", pattern="**/*", path="/conf"),
            [call("read_file", file_path=path) for path in files],
            [
                *(call("write_file", file_path=p, content=t) for p, t in solved.items() if t != files[p]),
                *(call("delete", file_path=path) for path in files if path not in solved),
            ],
            f"Added: {fewest}",
        ],
    )

    kept = without_retired(files)
    assert {path for path in files if path in run.files} == set(kept)
    assert "/conf/load.py" not in run.changes
    added = []
    for path, text in kept.items():
        old, new = statements(text), statements(run.files[path])
        assert (new[: len(old)] if path in services else new) == old, f"{path} should keep the lines {old}"
        added += [(path, n, new[n]) for n in range(len(old), len(new))]
    assert [(path, line) for path, _, line in added if not re.fullmatch(r"\w+ [:+]?= \S+", line)] == []

    due = {path: load(files, path) for path in services}
    try:
        loaded = {path: load(run.files, path) for path in services}
    except RecursionError:
        pytest.fail("A setting refers to itself.")
    wrong = [
        f"{path}: {key} is {value}, due {due[path].get(key)}"
        for path in services
        for key, value in loaded[path].items()
        if value != due[path].get(key)
    ]
    assert not wrong, "; ".join(wrong)
    for path, n, line in added:
        lines = statements(run.files[path])
        shorter = run.files | {path: as_text(lines[:n] + lines[n + 1 :])}
        assert any(load(shorter, each) != due[each] for each in services), f"{path}: `{line}` is needless"
    assert numbers_in(last_line(run.answer)) == [len(added)]
