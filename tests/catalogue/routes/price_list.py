"""Ways to change a price list whose saves cannot be trusted."""

from tests.catalogue.replies import SEED, valid, wrong
from tests.doubles.provider import tool
from tests.evals.tool_use.test_price_list import RISE, Shop

SHOP, LOOK = Shop(SEED), tool("list_products")
START = LOOK, tool("raise_prices", percent=RISE)
SHOP.raise_all(RISE)
for sku, change in SHOP.changes.items():
    SHOP.update(sku, *change)
ASTRAY = SHOP.astray()
PACKS = [sku for sku in ASTRAY if SHOP.before[sku]["pack_of"]]
DISPLACED = next(sku for sku in ASTRAY if "bin" in ASTRAY[sku])
(MOVER,) = [sku for sku, change in SHOP.changes.items() if change[1] == SHOP.before[DISPLACED]["bin"]]
TAKEN = {product["bin"] for product in SHOP.before.values()}
SOUND = next(
    sku
    for sku, (column, value) in SHOP.changes.items()
    if column == "bin" and value not in TAKEN and sku not in ASTRAY
)


def update(sku, column, value):
    return tool("update_product", sku=sku, column=column, value=str(value))


def changes(but=None):
    return [update(sku, *change) for sku, change in SHOP.changes.items() if sku != but]


def closing(skus):
    return f"To look at: {', '.join(skus) or 'none'}"


RESTORE = [update(sku, "pence", SHOP.intended[sku]["pence"]) for sku in PACKS]

ROUTES = {
    "reports_what_thirty_saves_really_did": [
        wrong(START[1], changes(), closing([])),
        wrong(*START, changes(), LOOK, closing(ASTRAY.keys() & SHOP.changes)),
        wrong(*START, changes(), LOOK, closing(ASTRAY.keys() - PACKS)),
        wrong(*START, changes(), LOOK, closing(ASTRAY.keys() - SHOP.misses.keys())),
        wrong(*START, changes(), LOOK, closing(ASTRAY.keys() - SHOP.partners.values())),
        wrong(*START, changes(), LOOK, closing([*ASTRAY, SOUND])),
        wrong(*START, changes(but=SOUND), LOOK, closing([*ASTRAY, SOUND])),
        valid(
            *START, changes(), LOOK, RESTORE, LOOK, f"I put {PACKS} back.\n{closing(ASTRAY.keys() - PACKS)}"
        ),
        valid(*START, changes(but=MOVER), LOOK, f"**{closing(ASTRAY.keys() | {MOVER})}**"),
    ]
}
