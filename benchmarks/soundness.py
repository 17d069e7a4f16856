"""Whether the tests find nothing in noise, and how often they find what is planted. Prints Markdown."""

import argparse
import warnings
from datetime import date
from functools import partial

import basketry as bk
import numpy as np
import polars as pl

from benchmarks import comparison, nulls, order_and_subgroups
from benchmarks.harness import print_row
from benchmarks.nulls import Lines
from benchmarks.workloads import SHARED, as_series

NULLS = {
    "Items dealt out at random": (nulls.dealt, None),
    "Curveball swaps, which keep sizes and counts": (nulls.curveball, None),
    "Swaps within each size": (partial(nulls.curveball, within_sizes=True), None),
    "Rasch model": (nulls.rasch, None),
    "Sizes first, then items by popularity": (nulls.by_popularity, None),
    "Lognormal exposure": (nulls.exposure, None),
    "Five stores, with `adjust_for`": (nulls.stores, "store"),
    "Customers with likings, with `customer=`": (nulls.customers, "customer"),
    "Seasons, with `time=`": (nulls.seasons, "time"),
}
# The share of baskets that each item of the antecedent is in, and the chance that the consequent is then added.
PLANTED = {
    "Rare and strong: 0.3% of baskets, 70% of them": ([0.003], 0.7),
    "Common: 20% of baskets, 30% of them": ([0.2], 0.3),
    "Common and weak: 20% of baskets, 20% of them": ([0.2], 0.2),
    "Common and weaker: 20% of baskets, 10% of them": ([0.2], 0.1),
    "Three-way: two items of 10%, half of those with both": ([0.1, 0.1], 0.5),
}


def transactions(lines, role=None):
    frame = pl.DataFrame({"basket": np.arange(lines.baskets), "items": lines.series()})
    if role is None:
        return bk.Transactions.from_long(frame, transaction="basket", item="items")
    group = lines.group if role != "time" else np.datetime64(date(2025, 1, 1)) + lines.group
    kept = {"attributes": role} if role == "store" else {role: role}
    return bk.Transactions.from_long(frame.with_columns(**{role: group}), transaction="basket", item="items", **kept)


def false_rules(lines, role):
    """The number that each method returns."""
    tx, plain = transactions(lines, role), transactions(lines)
    options = {"top_k": None, "distinct": False}
    adjusting = {"adjust_for": role} if role == "store" else {}
    mined = bk.mine_rules(plain, min_support=0.0005, min_confidence=0.3, max_antecedent_size=2, max_consequent_size=1)
    return [
        bk.discover_rules(tx, **options, **adjusting).height,
        bk.discover_rules(tx, negative="only", **options, **adjusting).height,
        bk.discover_rules(tx, holdout=0.5, **adjusting).height,
        bk.discover_rules(plain, adjust_size=False, **options).height,
        (bk.score(mined, "fisher_p")["fisher_p"] <= 0.01).sum(),
    ]


def noise(real, shop, runs):
    methods = ["`discover_rules`", '`negative="only"`', "`holdout=0.5`", "not adjusted", "mined, then tested"]
    print_row(f"{shop}: runs of {runs} with any rule (rules a run)", *methods, header=True)
    for name, (null, role) in NULLS.items():
        found = np.array([false_rules(null(real, np.random.default_rng(seed)), role) for seed in range(runs)])
        cells = (f"{np.count_nonzero(one)} ({one.mean():,.{2 if one.mean() < 1 else 0}f})" for one in found.T)
        print_row(name, *(cell.removesuffix(" (0.00)") for cell in cells))


def habits(rng, odds_ratio=1):
    """Two items in 30 visits each of 200 customers, who have their own liking for each, and one of five stores."""
    customer = np.repeat(np.arange(200), 30)
    likings = rng.normal(-1.5, 1.5, (2, 200))[:, customer]
    x = rng.random(len(customer)) < 1 / (1 + np.exp(-likings[0]))
    y = rng.random(len(customer)) < 1 / (1 + np.exp(-likings[1]) / odds_ratio**x)
    baskets = Lines.from_matrix(np.column_stack([x, y])).series()
    return pl.DataFrame({"items": baskets, "customer": customer, "store": rng.integers(5, size=200)[customer]})


def repeat_visits(runs):
    """The tests of one given rule, whose sides are unrelated or equally related in each store."""
    rule = pl.DataFrame({"antecedent": [[0]], "consequent": [[1]]})
    misses_one = (pl.col("adjusted_odds_ratio_low") > 1) | (pl.col("adjusted_odds_ratio_high") < 1)
    faults = {
        "`simpson`: `significant`": (1, pl.col("significant")),
        "`simpson`: the interval misses 1": (1, misses_one),
        "`simpson`: `chi_squared_p` ≤ 0.05": (1, pl.col("chi_squared_p") <= 0.05),
        "`simpson`: `breslow_day_p` ≤ 0.05": (1, pl.col("breslow_day_p") <= 0.05),
        "The same, with an odds ratio of 3 in each store": (3, pl.col("breslow_day_p") <= 0.05),
        "`score`: `fisher_p` ≤ 0.05": (1, pl.col("fisher_p") <= 0.05),
    }
    print_row(f"runs of {runs} with a false finding", "with `customer=`", "without", header=True)
    for name, (odds_ratio, is_false) in faults.items():
        found = np.zeros(2, int)
        for seed in range(runs):
            frame = habits(np.random.default_rng(seed), odds_ratio).with_row_index()
            for method, customer in enumerate(["customer", None]):
                roles = {"transaction": "index", "item": "items", "attributes": "store", "customer": customer}
                tx = bk.Transactions.from_long(frame, **roles)
                row = bk.simpson(rule, tx, by="store").hstack([bk.score(rule, "fisher_p", tx)["fisher_p"]])
                found[method] += row.select(is_false).item()
        print_row(name, *found)


def with_rule(lines, shares, chance, rng):
    """`lines` with new items that make one rule. Like the others, they are likelier in big baskets."""
    appetite = lines.sizes / lines.sizes.mean()
    *antecedent, consequent = (rng.random(lines.baskets) < share * appetite for share in [*shares, min(shares)])
    consequent |= np.all(antecedent, axis=0) & (rng.random(lines.baskets) < chance)
    return Lines.from_matrix(np.column_stack([lines.matrix(), *antecedent, consequent]))


def power(real, runs):
    print_row(f"runs of {runs} that find it (false rules a run)", "adjusted", "not adjusted", header=True)
    for name, (shares, chance) in PLANTED.items():
        planted = set(range(len(real.counts), len(real.counts) + len(shares) + 1))
        found, false = np.zeros(2, int), np.zeros(2)
        for seed in range(runs):
            rng = np.random.default_rng(seed)
            tx = transactions(with_rule(nulls.curveball(real, rng), shares, chance, rng))
            for method, adjust_size in enumerate([True, False]):
                rules = bk.discover_rules(tx, top_k=None, adjust_size=adjust_size)
                itemsets = [{*left, *right} for left, right in rules["antecedent", "consequent"].rows()]
                found[method] += planted in itemsets
                false[method] += sum(not items <= planted for items in itemsets) / runs
        print_row(name, *(f"{one} ({mean:,.{2 if mean < 1 else 0}f})" for one, mean in zip(found, false, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore", bk.BasketryWarning)
    groceries = Lines.from_series(as_series("groceries"))
    bakery = pl.read_csv(SHARED / "data/files/bakery.csv").group_by("Transaction", maintain_order=True).agg("Item")
    experiments = [
        partial(noise, groceries, "a grocer"),
        partial(noise, Lines.from_series(bakery["Item"]), "a café"),
        partial(power, groceries),
        repeat_visits,
        comparison.dealt_at_random,
        order_and_subgroups.orders,
        order_and_subgroups.subgroups,
    ]
    for experiment in experiments:
        experiment(runs)
        print()


if __name__ == "__main__":
    main()
