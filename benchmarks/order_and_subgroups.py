"""Whether `discover_sequences` and `discover_subgroups` find nothing in synthetic noise, and find what is planted.

Prints Markdown.
"""

import argparse
import warnings
from datetime import date
from functools import partial

import basketry as bk
import numpy as np
import polars as pl

from benchmarks.harness import print_row

CUSTOMERS, ITEMS, DAYS = 2000, 30, 364
COLUMNS = 8


def steady(rng):
    """The weight of each item on each day."""
    return np.tile(rng.lognormal(size=ITEMS), (DAYS, 1))


def seasons(rng):
    """Each item has a peak of its own in the year, 20 times as high as its trough."""
    return steady(rng) * np.exp(1.5 * np.cos(2 * np.pi * (np.arange(DAYS)[:, None] / DAYS - rng.random(ITEMS))))


def launches(rng):
    """A third of the items are launched on some day, and another third are withdrawn."""
    is_later, kind = np.arange(DAYS)[:, None] >= rng.integers(DAYS, size=ITEMS), np.arange(ITEMS) % 3
    return steady(rng) * np.where(kind == 0, is_later, np.where(kind == 1, ~is_later, 1))


def promotions(rng):
    """Each item sells 10 times as well in two runs of 10 days, which ignore the start of the week."""
    since = np.arange(DAYS)[:, None, None] - rng.integers(DAYS, size=(ITEMS, 2))
    return steady(rng) * np.where(((since >= 0) & (since < 10)).any(axis=2), 10, 1)


def purchases(calendar, rng, *, likings=False, size=2):
    """The customer, day and item of each line. Customers differ in how often they come, about 8 times on average."""
    who = np.arange(CUSTOMERS).repeat(rng.poisson(rng.gamma(2, 4, CUSTOMERS)))
    day = rng.integers(DAYS, size=len(who))
    weights = calendar(rng)[day] * (rng.lognormal(size=(CUSTOMERS, ITEMS))[who] if likings else 1)
    visit, item = np.nonzero(rng.random(weights.shape) < size * weights / weights.sum(axis=1, keepdims=True))
    return pl.DataFrame({"who": who[visit], "day": day[visit], "item": item})


def dated(lines):
    lines = lines.with_columns(day=date(2024, 1, 1) + pl.duration(days="day"))
    return bk.Transactions.from_long(lines, customer="who", time="day", item="item")


def shop(calendar, rng, **options):
    return dated(purchases(calendar, rng, **options))


def habits(rng):
    """40 customers have 25 sessions each. Each goes through the items in an order of their own, chosen at random."""
    places = rng.permuted(np.tile(np.arange(ITEMS), (40, 1)), axis=1)
    who, session, item = np.nonzero(rng.random((40, 25, ITEMS)) < 0.3)
    minutes = 7 * 24 * 60 * session + places[who, item]
    lines = pl.DataFrame({"who": who, "at": pl.Series(minutes * 60_000, dtype=pl.Datetime("ms")), "item": item})
    return bk.Transactions.from_long(lines, customer="who", time="at", item="item", session_gap="1h")


ORDER_NULLS = {
    "No calendar": partial(shop, steady),
    "Seasons": partial(shop, seasons),
    "Launches and withdrawals": partial(shop, launches),
    "Promotions of 10 days": partial(shop, promotions),
    "Seasons, and customers with likings": partial(shop, seasons, likings=True, size=1),
    "Seasons, and favourites that are in every basket": partial(shop, seasons, likings=True),
    "Sessions of 40 customers, each with a habit": habits,
}


def with_order(calendar, chance, rng):
    """Two new items, which 600 customers each buy at any time. With this `chance`, the first leads to the second."""
    who, day = rng.integers(CUSTOMERS, size=(2, 600)), rng.integers(DAYS, size=(2, 600))
    follows = rng.random(600) < chance
    new = pl.DataFrame(
        {
            "who": np.concatenate([*who, who[0][follows]]),
            "day": np.concatenate([*day, (day[0] + rng.integers(1, 30, 600))[follows]]),
            "item": np.repeat([ITEMS, ITEMS + 1], [600, 600 + follows.sum()]),
        }
    )
    return dated(pl.concat([purchases(calendar, rng), new.filter(pl.col("day") < DAYS)]))


def orders(runs):
    methods = {
        "`discover_sequences`": {},
        '`within="30d"`': {"within": "30d"},
        "`adjust_time=False`": {"adjust_time": False},
    }

    def found(make):
        """By method, the pairs of each run."""
        shops = (make(np.random.default_rng(seed)) for seed in range(runs))
        results = [[bk.discover_sequences(tx, top_k=None, **options) for options in methods.values()] for tx in shops]
        return [[one["antecedent", "consequent"].rows() for one in method] for method in zip(*results, strict=True)]

    print_row(f"runs of {runs} with any order", *methods, header=True)
    for name, null in ORDER_NULLS.items():
        print_row(name, *(sum(map(bool, method)) for method in found(null)))
    print()
    print_row(f"runs of {runs} that find the planted order", *methods, header=True)
    for name, calendar, chance in [
        ("No calendar", steady, 0.15),
        ("Seasons", seasons, 0.15),
        ("Seasons", seasons, 0.25),
    ]:
        results = found(partial(with_order, calendar, chance))
        hits = (sum(([ITEMS], [ITEMS + 1]) in pairs for pairs in method) for method in results)
        print_row(f"{name}; {chance:.0%} of a's buyers go on to b", *hits)


def table(causes, rows, rng, *, is_binary=True, visits=1):
    """Half of the columns are numbers and half have three values. The target is high where all the `causes` hold.

    With several `visits`, a customer's rows have the same columns, and the customer has an effect of their own.
    """
    who = np.arange(rows // visits).repeat(visits)
    columns = {f"x{place}": rng.normal(size=rows // visits)[who] for place in range(COLUMNS // 2)}
    columns |= {f"c{place}": rng.choice(list("abc"), rows // visits)[who] for place in range(COLUMNS // 2)}
    holds = [columns[name] > 0 if name.startswith("x") else columns[name] == "a" for name in causes]
    noise = rng.normal(size=rows) if visits == 1 else (rng.normal(size=rows) + rng.normal(size=rows)[who]) / 2**0.5
    target = noise + (1.2 * np.all(holds, axis=0) if causes else 0)
    columns["y"] = target > 1 if is_binary else target
    return bk.Transactions.from_table(columns | {"who": who}, customer="who")


TABLES = {
    "No column matters; 300 rows": ([], 300, {}),
    "No column matters; 300 customers of 10 rows": ([], 3000, {"visits": 10}),
    "One number matters; 300 rows": (["x0"], 300, {}),
    "The same, and the target is a number": (["x0"], 300, {"is_binary": False}),
    "One number matters; 3,000 rows": (["x0"], 3000, {}),
    "One number matters; 300 customers of 10 rows": (["x0"], 3000, {"visits": 10}),
    "A number and a value matter together; 1,000 rows": (["x0", "c0"], 1000, {}),
}


def subgroups(runs):
    print_row(f"runs of {runs} with", "an idle condition", "just the planted conditions", header=True)
    for name, (causes, rows, options) in TABLES.items():
        idle = exact = 0
        for seed in range(runs):
            found = bk.discover_subgroups(table(causes, rows, np.random.default_rng(seed), **options), "y")[
                "conditions"
            ]
            used = found.list.eval(pl.element().str.extract(r"([xc]\d)")).to_list()
            idle += any(column not in causes for columns in used for column in columns)
            has_two_ends = any(" < " in condition for conditions in found for condition in conditions)
            exact += [sorted(columns) for columns in used] == [sorted(causes)] and not has_two_ends
        print_row(name, idle, exact if causes else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore", bk.BasketryWarning)
    orders(runs)
    print()
    subgroups(runs)


if __name__ == "__main__":
    main()
