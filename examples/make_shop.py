"""Writes shop.csv: the receipts of a synthetic shop with two stores. No real purchase is in it.

Every product is bought independently of the rest, except for what is planted:

- pasta brings tomato sauce, and the two together bring parmesan;
- coffee brings milk, and nappies bring beer;
- caviar is rare, but nearly always comes with vodka;
- soy milk and sausages avoid each other;
- sandwiches and newspapers both sell far better at the station, so they seem to go together, though in
  each store a buyer of one is *less* likely to buy the other: Simpson's paradox.
"""

import csv
import random
import sys
from pathlib import Path

SEED = 7
RECEIPTS = 3_000
CHANCES = {
    "apples": 0.18,
    "bananas": 0.22,
    "bread": 0.30,
    "butter": 0.10,
    "caviar": 0.005,
    "chocolate": 0.12,
    "coffee": 0.15,
    "eggs": 0.16,
    "nappies": 0.06,
    "onions": 0.09,
    "pasta": 0.14,
    "rice": 0.07,
    "soap": 0.04,
    "soy milk": 0.09,
    "tea": 0.10,
}
# Each product, what sways it, and its chance with and without that.
PLANTED = [
    ("tomato sauce", {"pasta"}, 0.65, 0.05),
    ("parmesan", {"pasta", "tomato sauce"}, 0.60, 0.03),
    ("milk", {"coffee"}, 0.60, 0.22),
    ("beer", {"nappies"}, 0.55, 0.11),
    ("vodka", {"caviar"}, 0.95, 0.01),
    ("sausages", {"soy milk"}, 0.01, 0.17),
]
# The chance of a sandwich, and of a newspaper with and without one.
STORES = {"station": (0.70, 0.60, 0.80), "village": (0.12, 0.03, 0.12)}


def receipt(dice):
    # Only random() is used: it alone is promised to give the same numbers in every version of Python.
    store = "station" if dice.random() < 0.4 else "village"
    sandwich, *newspaper = STORES[store]
    basket = {product for product, chance in (CHANCES | {"sandwich": sandwich}).items() if dice.random() < chance}
    for product, cause, with_it, without in [*PLANTED, ("newspaper", {"sandwich"}, *newspaper)]:
        if dice.random() < (with_it if cause <= basket else without):
            basket.add(product)
    return store, sorted(basket)


def write(path):
    dice = random.Random(SEED)
    with path.open("w", newline="", encoding="utf-8") as file:
        lines = csv.writer(file, lineterminator="\n")
        lines.writerow(["receipt", "product", "quantity", "store"])
        for number in range(1, RECEIPTS + 1):
            store, basket = receipt(dice)
            lines.writerows([f"R{number:04}", product, 1 + int(3 * dice.random() ** 3), store] for product in basket)


if __name__ == "__main__":
    write(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("shop.csv"))
