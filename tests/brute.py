"""The slow twins of the miners: every answer straight from its definition, in plain Python."""

import math
import random
from collections import Counter
from fractions import Fraction
from itertools import combinations

MINERS = ["frequent", "apriori", "closed", "maximal", "free"]


def baskets(text):
    """`"ab*2 c"` is two baskets of a and b, and one of c."""
    return [list(word.partition("*")[0]) for word in text.split() for _ in range(int(word.partition("*")[2] or 1))]


def subsets(items, sizes=None):
    return (subset for size in sizes or range(len(items) + 1) for subset in combinations(sorted(items), size))


class Case:
    """Baskets with frequencies, and the count of every itemset that occurs."""

    def __init__(self, rows, frequency=None):
        self.rows, self.frequency = rows, frequency
        self.items = sorted({item for row in rows for item in row})
        merged = Counter()
        for row, times in zip(rows, frequency or [1] * len(rows), strict=True):
            merged[frozenset(row)] += times
        self.counts = Counter()
        for row, times in merged.items():
            for subset in subsets(row):
                self.counts[subset] += times
        self.total = self.counts[()]

    @classmethod
    def random(cls, seed, rows, items=7):
        """With duplicate rows, dependent items and, at times, frequencies and an item in every row."""
        rng = random.Random(seed)
        labels = rng.sample(range(-50, 1000), items) if seed % 2 else rng.sample("abcdefghijkéZ", items)
        shares = [rng.choice([0.1, 0.3, 0.5, 0.8, 1 if seed % 3 == 0 else 0.6]) for _ in labels]
        data = []
        for _ in range(rows):
            row = {label for label, share in zip(labels, shares, strict=True) if rng.random() < share}
            if labels[0] in row and labels[1] in row and rng.random() < 0.9:
                row.add(labels[2])
            if labels[3] in row and rng.random() < 0.8:
                row.discard(labels[4])
            data.append(rng.choice(data) if data and rng.random() < 0.2 else rng.sample(sorted(row), len(row)))
        return cls(data, [rng.randint(1, 6) for _ in data] if seed % 4 < 2 else None)

    def count(self, *parts):
        return self.counts[tuple(sorted({item for part in parts for item in part}))]

    def itemsets(self, miner, min_count):
        """(items, count) in canonical order."""

        def qualifies(items, count):
            larger = [self.count(items, [item]) for item in self.items if item not in items]
            smaller = [self.counts[subset] for subset in combinations(items, len(items) - 1)]
            tests = {
                "closed": count not in larger,
                "maximal": max(larger, default=0) < min_count,
                "free": count not in smaller,
            }
            return tests.get(miner, True)

        found = [
            (list(items), count)
            for items, count in self.counts.items()
            if items and count >= min_count and qualifies(items, count)
        ]
        return sorted(found, key=lambda row: (-row[1], len(row[0]), row[0]))

    def rule(self, left, right, negated=False):
        """(antecedent, consequent, negated, count, antecedent count, consequent count)."""
        both, x, y = self.count(left, right), self.count(left), self.count(right)
        return (list(left), list(right), negated, *((x - both, x, self.total - y) if negated else (both, x, y)))

    def rules(self, miner, min_count, min_confidence, negative=False):
        """In canonical order."""
        found = []
        for items, _ in self.itemsets(miner, min_count):
            found += [
                self.rule([item for item in items if item not in right], right)
                for right in subsets(items, range(1, len(items)))
                if 0 < len(right) < len(items)
            ]
            targets = [
                item for item in self.items if negative and item not in items and self.count([item]) >= min_count
            ]
            negated = (self.rule(items, [item], True) for item in targets)
            found += [rule for rule in negated if rule[3] >= min_count and rule[3] * self.total > rule[4] * rule[5]]

        def place(rule):
            left, right, negated, count, x, _ = rule
            return -count / x, -count, len(left + right), sorted(left + right), len(right), right, negated

        return sorted((rule for rule in found if rule[3] / rule[4] >= min_confidence), key=place)

    def productivity_p(self, left, right, negated=False):
        """The largest exact Fisher p-value against any generalisation."""
        _, _, _, a, x, _ = self.rule(left, right, negated)
        generals = (self.rule(subset, right, negated)[3:5] for subset in subsets(left, range(len(left))))
        return max(fisher_p(a, x, hits, rows) for hits, rows in generals)


def fisher_p(both, x, y, n):
    ways = sum(math.comb(x, k) * math.comb(n - x, y - k) for k in range(both, min(x, y) + 1))
    return Fraction(ways, math.comb(n, y))


def rule_rows(frame):
    """The rows of a rules frame in the form of `Case.rule`."""
    names = ["antecedent", "consequent", "negated", "count", "antecedent_count", "consequent_count"]
    return [tuple(row.get(name, False) for name in names) for row in frame.iter_rows(named=True)]


def spelt(frame):
    """Itemsets of one-letter items as `{"ab": 2}`, or their rules as `{"a>b": confidence}`."""
    if "itemset" in frame.columns:
        return {"".join(items): count for items, count in frame["itemset", "count"].rows()}
    return {
        "".join(left) + ">" + "!" * negated + "".join(right): count / x
        for left, right, negated, count, x, _ in rule_rows(frame)
    }
