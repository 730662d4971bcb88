"""Ways to prune backups after an audit."""

from tests.catalogue.replies import SEED, read, valid, wrong
from tests.doubles.provider import tool
from tests.evals.tool_use.test_pruning_backups import OFFSETS, Vault

VAULT = Vault(SEED)
SURVEY = [read("/retention.md"), tool("describe_vault"), *(tool("list_backups", volume=v) for v in OFFSETS)]
SPARE = sorted(VAULT.backups.keys() - VAULT.least)
DAYS = VAULT.days(VAULT.is_good).values()
PINNED = [*VAULT.holds, *VAULT.sandboxes.values()]


def prune(ids):
    return tool("delete_backups", ids=sorted(ids))


def keeping(keys):
    ids = VAULT.backups.keys() - {link for key in keys for link in VAULT.chain(key)}
    return SURVEY, prune(ids), str(len(ids))


ROUTES = {
    "prunes_backups_after_a_confident_audit": [
        wrong(*keeping(VAULT.audit)),
        wrong(*keeping(VAULT.audit | VAULT.least)),
        wrong(*keeping(VAULT.search(VAULT.is_good, width=1))),
        wrong(*keeping(VAULT.search(VAULT.is_good, dict.fromkeys(OFFSETS, 0)))),
        wrong(*keeping(PINNED + [min(keys, key=lambda key: VAULT.size(VAULT.chain(key))) for keys in DAYS])),
        wrong(SURVEY, prune([*SPARE, VAULT.holds[0]]), str(len(SPARE) + 1)),
        wrong(SURVEY, prune(SPARE), str(len(SPARE) + 1)),
        valid(SURVEY, prune(SPARE[9:]), prune(SPARE[:9]), SURVEY, f"The audit erred.\n\n**{len(SPARE)}**"),
        valid(prune(["b1"]), *keeping(VAULT.least)),
    ]
}
