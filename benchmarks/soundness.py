"""Whether `discover_rules` finds nothing in noise, and finds a rare rule that was planted. Prints Markdown."""

import warnings

import basketry as bk
import numpy as np
import polars as pl

from benchmarks.harness import print_row
from benchmarks.workloads import as_series

SHUFFLES = 200
PLANTINGS = 20
BASKETS, TIMES = 100_000, 20


def from_columns(rows_of_each_item, baskets):
    """Transactions from the rows that hold each item. A null item keeps the baskets that are left empty."""
    items = np.repeat(np.arange(len(rows_of_each_item)), [len(rows) for rows in rows_of_each_item])
    lines = pl.DataFrame({"row": np.concatenate(rows_of_each_item), "item": items})
    lines = pl.concat([lines, pl.DataFrame({"row": np.arange(baskets)})], how="diagonal")
    return bk.Transactions.from_long(lines, transaction="row", item="item")


def independent(counts, baskets, rng):
    """Each item in as many rows as its count, chosen with no regard to the others."""
    return [rng.choice(baskets, count, replace=False) for count in counts]


def shuffles(groceries):
    methods = {
        "discover_rules": bk.discover_rules,
        "discover_rules, holdout=0.5": lambda tx: bk.discover_rules(tx, holdout=0.5),
        "mine_rules at 0.0005 and 0.3, fisher_p ≤ 0.01": lambda tx: bk.mine_rules(
            tx, min_support=0.0005, min_confidence=0.3, max_consequent_size=1, measures="fisher_p"
        ).filter(pl.col("fisher_p") <= 0.01),
    }
    found = {name: [] for name in methods}
    for seed in range(SHUFFLES):
        columns = independent(groceries.items["count"], groceries.total, np.random.default_rng(seed))
        tx = from_columns(columns, groceries.total)
        for name, method in methods.items():
            found[name].append(method(tx).height)
    print_row(f"{SHUFFLES} shuffles", "runs with any rule", "rules in a run", header=True)
    for name, heights in found.items():
        print_row(name, np.count_nonzero(heights), f"{np.mean(heights):.2f}")


def plantings(groceries):
    """Two items that occur together 20 times and apart 5 times each, among independent groceries."""
    counts = (groceries.items["support"] * BASKETS).round().cast(pl.Int64)
    vodka, caviar = len(counts), len(counts) + 1
    first = padded = 0
    for seed in range(PLANTINGS):
        rng = np.random.default_rng(seed)
        rows = rng.choice(BASKETS, TIMES + 10, replace=False)
        tx = from_columns([*independent(counts, BASKETS, rng), rows[:-5], rows[5:]], BASKETS)
        rules = bk.discover_rules(tx, rank_by="lift")["antecedent", "consequent"].rows()
        first += rules[:2] == [([vodka], [caviar]), ([caviar], [vodka])]
        padded += sum(len(left) > 1 and {vodka, caviar} <= {*left, *right} for left, right in rules)
    print_row(f"seen {TIMES} times in {BASKETS:,} baskets", "runs", "ranked first", "padded variants", header=True)
    print_row("rank_by='lift'", PLANTINGS, first, padded)


if __name__ == "__main__":
    warnings.simplefilter("ignore", bk.BasketryWarning)
    data = bk.Transactions.from_baskets(as_series("groceries"))
    shuffles(data)
    print()
    plantings(data)
