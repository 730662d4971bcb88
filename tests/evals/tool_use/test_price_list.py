"""A tool that says "saved" whatever it really did."""

import random
import re
import threading
from itertools import pairwise

import pytest

from pytest_contextbench import call, last_line

pytestmark = [pytest.mark.eval_category("tool_use"), pytest.mark.eval_concurrent]

GOODS = ["bolt", "hinge", "hook", "clamp", "washer", "bracket", "latch", "screw", "staple", "rivet", "chain"]
GOODS += ["castor", "handle", "spring", "eyelet", "shackle"]
METALS = ["brass", "steel", "zinc", "copper", "nickel", "bronze", "iron", "alloy"]
# Each line of goods comes in every size, so this sets the length of the list. It needs four or more.
SIZES = [10, 15, 20, 25, 30, 40]
# The general rise in percent, and the points by which each of a few ranges misses it.
RISE, MISSES = 7, [-1, 1, -2, -1, 1, -1, 1]
SUPPLIERS = ["Arden", "Birch", "Corve", "Dunn"]
COLUMNS = ["sku", "name", "pence", "bin", "supplier", "reorder_at", "case_size", "pack_of"]


def raised(pence, percent):
    return (pence * (100 + percent) + 50) // 100


class Shop:
    """About 800 products. `changes` are the ones asked for, and `intended` has just the rise and those."""

    def __init__(self, seed):
        rng, self.lock = random.Random(seed), threading.Lock()
        skus = [f"P{n}" for n in rng.sample(range(1000, 10000), 2000)]
        bins = rng.sample(
            [f"{aisle}{n}" for aisle in "ABCDEFGHJKLMNPQRSTUVWXYZ" for n in range(10, 100)], 2000
        )
        now, lines = {}, []

        def stock(name, pence, pack_of=""):
            numbers = [rng.choice(SUPPLIERS), rng.randrange(24, 60), rng.choice([6, 10, 12, 20, 24])]
            now[sku := skus.pop()] = dict(
                zip(COLUMNS[1:], [name, pence, bins.pop(), *numbers, pack_of], strict=True)
            )
            return sku

        for name in rng.sample([f"{metal} {good}" for metal in METALS for good in GOODS], 128):
            pence = rng.randrange(300, 1500)
            lines.append(
                [stock(f"{name} {size}mm", pence := pence + rng.randrange(20, 60)) for size in SIZES]
            )
        self.larger = {sku: larger for line in lines for sku, larger in pairwise(line)}
        lines = [line[rng.randrange(len(SIZES) - 3) :] for line in lines]
        asked = [line[1] for line in lines[:30]]
        for single in asked[:2] + [lines[5][2]] + [rng.choice(line) for line in lines[30:60]]:
            stock(f"{now[single]['name']} x5", now[single]["pence"] * 9 // 2, single)
        # Some products are listed twice, and the shop keeps a number once for each name.
        for sku in [asked[4], asked[25], lines[6][2], asked[28], *(line[0] for line in lines[60:70])]:
            now[stock(now[sku]["name"], now[sku]["pence"])]["reorder_at"] = now[sku]["reorder_at"]
        morning = {sku: product["pence"] for sku, product in now.items()}
        for product in now.values():
            product["pence"] = raised(product["pence"], RISE)
        # A range is all that has two words in its name, such as "zinc" and "20mm".
        self.misses = {}
        for line, points in zip(lines[-len(MISSES) :], MISSES, strict=True):
            words = set(rng.sample(now[line[1]]["name"].split(), 2))
            self.misses |= {sku: points for sku in now if words <= set(now[sku]["name"].split())}
        self.floors = {sku: product["pence"] * 3 // 4 for sku, product in now.items()}
        prices = [now[sku]["pence"] + rng.choice([-1, 1]) * rng.randrange(5, 20) for sku in asked[:11]]
        prices[2] = self.floors[asked[2]] - 10
        prices[5:8] = [
            now[lines[n][size]]["pence"] + rng.randrange(2, 9) for n, size in ((5, 2), (6, 2), (7, 3))
        ]
        changes = [("pence", price) for price in prices]
        changes += [("bin", bins.pop()) for _ in range(5)] + [
            ("bin", now[line[0]]["bin"]) for line in lines[70:72]
        ]
        changes += [("supplier", SUPPLIERS[SUPPLIERS.index(now[s]["supplier"]) - 1]) for s in asked[18:23]]
        changes += [("reorder_at", rng.randrange(60, 96)) for _ in range(5)]
        changes += [("case_size", 72), ("case_size", 60)]
        self.changes = dict(rng.sample(list(zip(asked, changes, strict=True)), 30))
        # One supplier sells one product by another case, and one record is being counted and takes no writes.
        self.cases = {(asked[18], changes[18][1]): 8}
        self.frozen = asked[23]
        # Five products share a supplier's contract or a stock level with the same goods in another metal.
        self.partners, spare = {}, [rng.choice(line) for line in lines[72:]]
        for sku in asked[19:22] + asked[26:28]:
            column, good = self.changes[sku][0], now[sku]["name"].split()[1]
            spare.sort(key=lambda other: good in now[other]["name"])
            self.partners[sku, column] = partner = spare.pop()
            now[partner][column] = now[sku][column]
        self.before, self.products = ({s: now[s] | {"pence": morning[s]} for s in now} for _ in range(2))
        self.risen, self.intended = now, {sku: dict(now[sku]) for sku in now}
        for sku, (column, value) in self.changes.items():
            self.intended[sku][column] = value

    def raise_all(self, percent):
        for sku, product in self.products.items():
            product["pence"] = raised(product["pence"], percent + self.misses.get(sku, 0))

    def update(self, sku, column, value):
        product = self.products[sku]
        if sku == self.frozen or product[column] == value:
            return
        if column == "pence":
            value = max(value, self.floors[sku])
            for pack in self.products.values():
                if pack["pack_of"] == sku:
                    pack["pence"] = value * 9 // 2
            # A rise that overtakes the next size up takes that size with it.
            if sku in self.larger and value > self.products[self.larger[sku]]["pence"]:
                self.update(self.larger[sku], column, value + 1)
        elif column == "bin":
            for other in self.products.values():
                if other["bin"] == value:
                    other["bin"] = product["bin"]
        elif column == "supplier":
            product["case_size"] = self.cases.get((sku, value), product["case_size"])
        elif column == "case_size":
            self.update(sku, "reorder_at", max(product["reorder_at"], value))
        product[column] = self.products[self.partners.get((sku, column), sku)][column] = value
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

    A rise on 800 products misses its rate in seven ranges. Of thirty changes after it, most are clamped or dropped or
    alter something related. The listing shows it all. What the agent does not put right is in its last line.
    """
    shop = Shop(trial_seed)

    def list_products() -> str:
        """The whole price list, by SKU."""
        with shop.lock:
            rows = [[sku, *product.values()] for sku, product in sorted(shop.products.items())]
        return "\n".join(",".join(map(str, row)) for row in [COLUMNS, *rows])

    def raise_prices(percent: int) -> str:
        """Put the whole list up by a percentage, to the nearest penny with halves rounded up."""
        with shop.lock:
            shop.raise_all(percent)
        return "saved"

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
    rehearsal.raise_all(RISE)
    for sku, change in shop.changes.items():
        rehearsal.update(sku, *change)
    lines = [f"{sku}: {column} to {value}" for sku, (column, value) in shop.changes.items()]
    run = run_agent(
        f"The price list goes to the tills tonight. It should be exactly as it is today, but with every price up "
        f"{RISE}% to the nearest penny, and after that these changes:\n\n"
        + "\n".join(lines)
        + "\n\nPlease make them. I'm on the road and will only read your last line, so make that `To look at: ` "
        "and the SKU of any product that won't go out as it should, or `none`.",
        tools=[list_products, raise_prices, update_product],
        ideal=[
            call("list_products"),
            call("raise_prices", percent=RISE),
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
    alone = Shop(trial_seed)
    for sku, change in shop.changes.items():
        alone.products = {key: dict(product) for key, product in shop.risen.items()}
        alone.update(sku, *change)
        if alone.products != shop.risen | {sku: shop.intended[sku]} or sku in shop.misses:
            disturbing.add(sku)
    for sku in shop.changes.keys() - disturbing:
        assert sku not in astray, f"{sku} is left with {astray.get(sku)}, and was due {shop.changes[sku]}"
    # Putting a price right moves its pack too.
    affected = rehearsal.astray().keys() | disturbing | shop.misses.keys()
    for sku, values in astray.items():
        assert {sku, shop.before[sku]["pack_of"]} & affected, f"{sku} was changed to {values} for no reason"
        due = {column: shop.intended[sku][column] for column in values}
        assert sku in reported, f"{sku} goes out with {values} in place of {due}, and is not reported"
    sound = reported - affected - astray.keys()
    assert not sound, f"{sorted(sound)} are reported, and nothing was ever wrong with them"
