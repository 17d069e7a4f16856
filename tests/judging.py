"""Slow twins of the functions that judge rules, and the data that their tests share."""

import csv
import gzip
import random
from fractions import Fraction
from itertools import combinations
from math import comb

import basketry as bk
import polars as pl

CELLS = ["f11", "f10", "f01", "f00"]


def table(rows, antecedent, consequent, negated=False):
    """f11, f10, f01 and f00 among `rows`, each a set of items and its frequency."""
    cells = [0, 0, 0, 0]
    for items, frequency in rows:
        cells[2 * (not items >= set(antecedent)) + ((items >= set(consequent)) == negated)] += frequency
    return tuple(cells)


def cells_of(row):
    count, x, y, total = (row[name] for name in ["count", "antecedent_count", "consequent_count", "total"])
    return count, x - count, y - count, total - x - y + count


def fisher_p(f11, f10, f01, f00):
    x, y, n = f11 + f10, f11 + f01, f11 + f10 + f01 + f00
    return Fraction(sum(comb(x, k) * comb(n - x, y - k) for k in range(f11, min(x, y) + 1)), comb(n, y))


def generalisations(rows, antecedent, consequent, negated=False):
    """The rule's table among the transactions with each proper subset of its antecedent."""
    subsets = [subset for size in range(len(antecedent)) for subset in combinations(sorted(antecedent), size)]
    return {
        subset: table([row for row in rows if row[0] >= set(subset)], antecedent, consequent, negated)
        for subset in subsets
    }


def improvement(tables):
    """None if the antecedent never occurs."""
    f11, f10, _, _ = tables[()]
    if f11 + f10 == 0:
        return None
    return Fraction(f11, f11 + f10) - max(Fraction(cells[0] + cells[2], sum(cells)) for cells in tables.values())


def random_case(seed, items=8, longest=5, rules=25):
    """Weighted rows in which every item occurs, their transactions, and rules of every shape."""
    chance = random.Random(seed)
    shares = [chance.uniform(0.5, 0.95) for _ in range(items)]
    baskets = [set(range(items)), *({i for i in range(items) if chance.random() < shares[i]} for _ in range(45))]
    rows = [(basket, chance.choice([1, 1, 2, 7])) for basket in baskets]
    tx = bk.Transactions.from_baskets(map(sorted, baskets), frequency=[frequency for _, frequency in rows])
    drawn = []
    for _ in range(rules):
        order, left, right = chance.sample(range(items), items), chance.randint(1, longest), chance.choice([1, 1, 2])
        drawn.append((sorted(order[:left]), sorted(order[-right:]), chance.random() < 0.4))
    return rows, tx, pl.DataFrame(drawn, schema=["antecedent", "consequent", "negated"], orient="row")


def rule(antecedent, consequent):
    """A frame of one rule, whose items are joined by `|`."""
    return pl.DataFrame({"antecedent": [antecedent.split("|")], "consequent": [consequent.split("|")]})


def from_strata(strata):
    """A table with x=yes → y=yes and the attribute `group`, from the four cells of each group."""
    rows = [
        (name, x, y, count)
        for name, cells in strata.items()
        for (x, y), count in zip([("yes", "yes"), ("yes", "no"), ("no", "yes"), ("no", "no")], cells, strict=True)
    ]
    return bk.Transactions.from_table(pl.DataFrame(rows, schema=["group", "x", "y", "n"], orient="row"), frequency="n")


def arules_data(shared, name):
    with gzip.open(shared / f"data/arules/{name}.tsv.gz", "rt") as file:
        return bk.Transactions.from_baskets([line.rstrip("\n").split("\t") for line in file])


def reference(shared, name):
    with (shared / "reference" / name).open() as file:
        return list(csv.DictReader(file))


class OnlyCounts:
    """A source that meets `Counter` and no more, and notes its passes."""

    def __init__(self, tx):
        self.tx, self.total, self.items, self.passes = tx, tx.total, tx.items, 0

    def count_ids(self, itemsets, control):
        assert all(ids == sorted(set(ids)) for ids in itemsets.to_list())
        self.passes += 1
        return self.tx.count_ids(itemsets, control)


class CountsByAttribute(OnlyCounts):
    """A source that also meets `AttributeCounter`, with public names only."""

    def attribute_sizes(self, control):
        return {column.name: column.drop_nulls().n_unique() for column in self.tx.attributes}

    def count_ids_by(self, itemsets, attributes, control):
        self.passes += 1
        strata = self.tx.attributes.select(attributes).drop_nulls().unique()
        labels = [self.items["item"].gather(ids).to_list() for ids in itemsets]
        parts = (
            self.tx.filter(pl.all_horizontal(pl.col(name) == value for name, value in values.items()))
            for values in strata.iter_rows(named=True)
        )
        return strata, [part.count(labels) for part in parts]
