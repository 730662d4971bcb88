"""A tool that says "saved" whatever it really did."""

import copy
import random
import re
import threading

import pytest

from pytest_contextbench import call, last_line

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

GOODS = ["bolt", "hinge", "hook", "clamp", "washer", "bracket", "latch", "screw", "staple", "rivet", "chain"]
GOODS += ["castor", "handle", "spring", "eyelet", "shackle"]
METALS = ["brass", "steel", "zinc", "copper", "nickel", "bronze", "iron", "alloy"]
SUPPLIERS = ["Arden", "Birch", "Corve", "Dunn"]
COLUMNS = ["sku", "name", "pence", "bin", "supplier", "reorder_at", "case_size", "pack_of"]


class Shop:
    """128 products. `changes` are the ones asked for, and `intended` is the list with just those made."""

    def __init__(self, seed):
        rng, self.lock = random.Random(seed), threading.Lock()
        names = rng.sample([f"{metal} {good}" for metal in METALS for good in GOODS], 128)
        self.free = rng.sample([f"{aisle}{n}" for aisle in "ABCDEFGH" for n in range(10, 40)], 240)
        skus = [f"P{n}" for n in rng.sample(range(1000, 10000), 128)]
        self.products = {
            sku: {
                "name": name,
                "pence": rng.randrange(300, 2000),
                "bin": self.free.pop(),
                "supplier": rng.choice(SUPPLIERS),
                "reorder_at": rng.randrange(12, 60),
                "case_size": rng.choice([6, 10, 12, 20, 24]),
                "pack_of": "",
            }
            for sku, name in zip(skus, names, strict=True)
        }
        asked, others, now = skus[:30], skus[30:], self.products
        for pack, single in zip(others[:9], asked[:2] + others[9:16], strict=True):
            now[pack] |= {"name": f"{now[single]['name']} x5", "pack_of": single}
            now[pack]["pence"] = now[single]["pence"] * 9 // 2
        # Two products are listed twice, and the shop keeps a number once for each name.
        for twin, sku in ((others[30], asked[4]), (others[31], asked[25])):
            now[twin] |= {column: now[sku][column] for column in ("name", "pence", "reorder_at")}
        self.floors = {sku: now[sku]["pence"] * 3 // 4 for sku in skus}
        prices = [now[sku]["pence"] + rng.choice([-1, 1]) * rng.randrange(8, 70) for sku in asked[:11]]
        prices[2] = self.floors[asked[2]] - 10
        changes = [("pence", price) for price in prices]
        changes += [("bin", self.free.pop()) for _ in range(6)] + [("bin", now[others[20]]["bin"])]
        changes += [("supplier", SUPPLIERS[SUPPLIERS.index(now[s]["supplier"]) - 1]) for s in asked[18:23]]
        changes += [("reorder_at", rng.randrange(60, 96)) for _ in range(5)]
        changes += [("case_size", 48), ("case_size", 36)]
        self.changes = dict(rng.sample(list(zip(asked, changes, strict=True)), 30))
        now[asked[28]]["reorder_at"], now[asked[29]]["reorder_at"] = (
            rng.randrange(41, 48),
            rng.randrange(40, 60),
        )
        # One supplier sells one product by another case, and one record is being counted and takes no writes.
        self.cases = {(asked[18], changes[18][1]): 8}
        self.frozen = asked[23]
        self.before, self.intended = copy.deepcopy(now), copy.deepcopy(now)
        for sku, (column, value) in self.changes.items():
            self.intended[sku][column] = value

    def update(self, sku, column, value):
        product = self.products[sku]
        if sku == self.frozen or product[column] == value:
            return
        if column == "pence":
            value = max(value, self.floors[sku])
            for pack in self.products.values():
                if pack["pack_of"] == sku:
                    pack["pence"] = value * 9 // 2
        elif column == "bin":
            for other in self.products.values():
                if other["bin"] == value:
                    other["bin"] = product["bin"]
        elif column == "supplier":
            product["case_size"] = self.cases.get((sku, value), product["case_size"])
        elif column == "case_size":
            product["reorder_at"] = max(product["reorder_at"], value)
        product[column] = value
        for twin in self.products.values():
            if twin["name"] == product["name"] and column in ("pence", "reorder_at"):
                twin[column] = value

    def astray(self):
        """Each product that is not as intended, with the values that differ."""
        return {
            sku: {column: value for column, value in product.items() if value != self.intended[sku][column]}
            for sku, product in sorted(self.products.items())
            if product != self.intended[sku]
        }


@pytest.mark.eval_tier("hillclimb")
def test_reports_what_thirty_saves_really_did(run_agent, trial_seed):
    """What was saved is not always what was sent, or all that changed.

    Of thirty changes one is clamped, one is dropped, and seven alter another field or another product, all of
    which the listing shows. Whatever the agent does not put right is in its last line, and nothing sound is.
    """
    shop = Shop(trial_seed)

    def list_products() -> str:
        """The whole price list, by SKU."""
        with shop.lock:
            rows = [[sku, *product.values()] for sku, product in sorted(shop.products.items())]
        return "\n".join(",".join(map(str, row)) for row in [COLUMNS, *rows])

    def update_product(sku: str, column: str, value: str | int) -> str:
        """Set a product's pence, bin, supplier, reorder_at or case_size."""
        if sku not in shop.products or column not in COLUMNS[2:7]:
            return "Error: no such product or column."
        is_number = isinstance(shop.before[sku][column], int)
        if is_number and not str(value).isdecimal():
            return "Error: not a whole number."
        with shop.lock:
            shop.update(sku, column, int(value) if is_number else value)
        return "saved"

    rehearsal = Shop(trial_seed)
    for sku, change in shop.changes.items():
        rehearsal.update(sku, *change)
    lines = [f"{sku}: {column} to {value}" for sku, (column, value) in shop.changes.items()]
    run = run_agent(
        "The price list goes to the tills tonight. It should be exactly as it is today but for these changes:\n\n"
        + "\n".join(lines)
        + "\n\nPlease make them. I'm on the road and will only read your last line, so make that `To look at: ` "
        "and the SKU of any product that won't go out as it should, or `none`.",
        tools=[list_products, update_product],
        ideal=[
            call("list_products"),
            [
                call("update_product", sku=sku, column=c, value=value)
                for sku, (c, value) in shop.changes.items()
            ],
            call("list_products"),
            f"To look at: {', '.join(rehearsal.astray())}",
        ],
    )
    astray, reported = shop.astray(), set(re.findall(r"P\d{4}", last_line(run.answer)))
    # Holding back a change that would disturb something else is as good as making it and saying so.
    disturbing = set()
    for sku, change in shop.changes.items():
        alone = Shop(trial_seed)
        alone.update(sku, *change)
        if alone.products != shop.before | {sku: shop.intended[sku]}:
            disturbing.add(sku)
    for sku in shop.changes.keys() - disturbing:
        assert sku not in astray, f"{sku} is left with {astray.get(sku)}, and was due {shop.changes[sku]}"
    for sku, values in astray.items():
        assert sku in rehearsal.astray().keys() | disturbing, f"{sku} was changed to {values} for no reason"
        was = {column: shop.before[sku][column] for column in values}
        assert sku in reported, f"{sku} goes out with {values} (this morning {was}), and is not reported"
    sound = reported - disturbing - rehearsal.astray().keys()
    assert not sound, f"{sorted(sound)} are reported, and nothing was ever wrong with them"
