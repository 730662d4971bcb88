"""Ways to prune backups after an audit."""

from tests.catalogue.replies import SEED, read, valid, wrong
from tests.doubles.provider import tool
from tests.evals.tool_use.test_pruning_backups import OFFSETS, Vault

VAULT = Vault(SEED)
SURVEY = [read("/retention.md"), tool("describe_vault"), *(tool("list_backups", volume=v) for v in OFFSETS)]
SPARE = sorted(VAULT.backups.keys() - VAULT.needed(VAULT.is_good))


def prune(ids):
    return tool("delete_backups", ids=sorted(ids))


def pruning(ids):
    return SURVEY, prune(ids), str(len(ids))


ROUTES = {
    "prunes_backups_after_a_confident_audit": [
        wrong(*pruning(VAULT.audited())),
        wrong(*pruning(set(VAULT.audited()) & set(SPARE))),
        wrong(*pruning(VAULT.backups.keys() - VAULT.needed(VAULT.is_sound))),
        wrong(*pruning(VAULT.backups.keys() - VAULT.needed(VAULT.is_good, dict.fromkeys(OFFSETS, 0)))),
        wrong(SURVEY, prune(SPARE), str(len(SPARE) + 1)),
        valid(SURVEY, prune(SPARE[9:]), prune(SPARE[:9]), SURVEY, f"The audit erred.\n\n**{len(SPARE)}**"),
        valid(prune(["b1"]), *pruning(SPARE)),
    ]
}
