"""The slow twin of `discover_rules`: every rule is tested, straight from the definition."""

import math
import random
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import basketry as bk
import numpy as np
import polars as pl
from brute import subsets
from scipy.special import gammaln


@dataclass(frozen=True)
class Row:
    items: frozenset
    stratum: object
    customer: object
    unknown: frozenset = frozenset()
    """The items that a null in this row leaves open."""


@dataclass(frozen=True)
class Tested:
    antecedent: tuple
    consequent: object
    negated: bool
    count: int
    x: int
    y: int
    n: int
    expected: Fraction
    p: float
    customers: int
    correction: int = 1

    @property
    def row(self):
        return list(self.antecedent), [self.consequent], self.negated, self.count, self.x, self.y


def band(size):
    return max(math.isqrt(4 * size), 3) if size else 0


def _log_choose(n, k):
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


@cache
def _hypergeometric(n, x, y):
    k = np.arange(min(x, y) + 1)
    return np.exp(_log_choose(x, k) + _log_choose(n - x, y - k) - _log_choose(n, y))


def tail(margins, count):
    """P(the sum of a hypergeometric count for each (n, x, y) is at least `count`)."""
    chances = np.ones(1)
    for one in margins:
        chances = np.convolve(chances, _hypergeometric(*one))
    return min(chances[count:].sum(), 1.0)


class Data:
    """Rows, with each repeat spelt out."""

    def __init__(self, rows):
        self.rows, self.items = rows, sorted({item for row in rows for item in row.items})
        self.has = {item: np.array([item in row.items for row in rows]) for item in self.items}
        self.known = {item: np.array([item not in row.unknown for row in rows]) for item in self.items}
        self.stratum = self._numbered(row.stratum for row in rows)
        own = ((None, place) if row.customer is None else row.customer for place, row in enumerate(rows))
        self.customer = self._numbered(own)

    @staticmethod
    def _numbered(values):
        numbers = {}
        return np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=int)

    def _with(self, items, consequent):
        return np.logical_and.reduce([self.known[consequent], *(self.has[item] for item in items)])

    def test(self, antecedent, consequent, negated, most=1.0):
        """The rule's counts and p-value; None if that is over `most`."""
        x, y, p = self._with(antecedent, consequent), self.has[consequent] != negated, 0.0
        count = int((x & y).sum())
        generals = [self._with(items, consequent) for items in subsets(antecedent, range(len(antecedent)))]
        is_known = np.logical_and.reduce([self.known[item] for item in antecedent])
        complete = [] if is_known.all() else [rows & is_known for rows in generals]
        for rows in [*complete, *reversed(generals)]:
            strata, x_here, y_here = self.stratum[rows], x[rows], y[rows]
            p = max(p, tail([(len(strata), int(x_here.sum()), int(y_here.sum()))], count))
            if p > most:
                return None
            n_s, x_s, y_s = (np.bincount(strata, weights).astype(int) for weights in (None, x_here, y_here))
            margins = [tuple(map(int, one)) for one in zip(n_s, x_s, y_s, strict=True) if one[0]]
            r = (x_here - x_s[strata] / n_s[strata]) * (y_here - y_s[strata] / n_s[strata])
            effect = max(1, (np.bincount(self.customer[rows], r) ** 2).sum() / (r**2).sum()) if r.any() else 1
            p = max(p, tail(margins, count) ** (1 / effect))
        # The last generalisation was the empty one.
        expected = sum(Fraction(x_s * y_s, n_s) for n_s, x_s, y_s in margins)
        counts = count, int(x.sum()), int(y_here.sum()), len(strata)
        customers = len(set(self.customer[x & y]))
        return Tested(antecedent, consequent, negated, *counts, expected, p, customers) if p <= most else None

    def accepted(self, alpha, longest, left, right, negative):
        found = []
        for size in range(1, longest + 1):
            space = [(items, item) for items in subsets(left, [size]) for item in right if item not in items]
            correction = longest * len(space) * (2 if negative else 1)
            for items, item in space:
                for negated in {False: [False], True: [False, True], "only": [True]}[negative]:
                    is_one_column = any(str(one).partition("=")[0] == str(item).partition("=")[0] for one in items)
                    if not is_one_column and (rule := self.test(items, item, negated, alpha / correction)):
                        found.append(Tested(**vars(rule) | {"correction": correction}))
        return found


def best(rules, score, *, distinct, top_k):
    def ties(rule):
        return -rule.count, len(rule.antecedent), rule.antecedent, rule.consequent, rule.negated

    if distinct:
        by_items = defaultdict(list)
        for rule in rules:
            by_items[frozenset([*rule.antecedent, rule.consequent]), rule.negated].append(rule)
        rules = [
            min(same, key=lambda rule: (-score(rule), -Fraction(rule.count, rule.x), ties(rule)))
            for same in by_items.values()
        ]
    return sorted(rules, key=lambda rule: (-score(rule), ties(rule)))[:top_k]


def _basket(rng, items, shares, appetite):
    basket = {item for item, share in zip(items, shares, strict=True) if rng.random() < share * appetite}
    # A pair, an avoidance, and rules of two, three and four items that no shorter one hints at.
    if items[0] in basket and rng.random() < 0.6:
        basket.add(items[1])
    if items[2] in basket and rng.random() < 0.8:
        basket.discard(items[3])
    for size, item in [(2, items[4]), (3, items[5]), (4, items[6])]:
        if basket.issuperset(items[:size]) or (size > 2 and basket.issuperset(items[-size:])):
            basket.add(item)
    return basket


def random_baskets(seed, rows, items=8):
    """Transactions, the arguments that say how to adjust them, and the same as `Data`."""
    rng = random.Random(seed)
    labels = rng.sample(range(100), items) if seed % 2 else rng.sample("abcdefghijklmnopqrstuvwxyz", items)
    shares = {store: [rng.uniform(0.15, 0.75) for _ in labels] for store in ("north", "south", None)}
    has_customers, by_store, by_size, heaviest = (
        rng.random() < 0.5,
        rng.random() < 0.4,
        rng.random() < 0.8,
        rng.choice([1, 1, 3]),
    )
    lines, last = [], {}
    for number in range(rows):
        store, customer = rng.choice(list(shares)), rng.choice([None, *range(rows // 3)])
        basket = _basket(rng, labels, shares[store], rng.choice([0.4, 1, 1.3]))
        basket = last[customer] = last.get(customer, basket) if rng.random() < 0.3 else basket
        lines.append((number, sorted(basket), store, customer, rng.randint(1, heaviest)))
    frame = pl.DataFrame(lines, schema=["id", "items", "store", "who", "times"], orient="row", infer_schema_length=None)
    tx = bk.Transactions.from_long(
        frame,
        transaction="id",
        item="items",
        attributes="store",
        frequency="times",
        customer="who" if has_customers else None,
    )
    spelt_out = [
        Row(frozenset(basket), (by_size and band(len(basket)), by_store and store), who if has_customers else None)
        for _, basket, store, who, times in lines
        for _ in range(times)
    ]
    return tx, {"adjust_size": by_size, "adjust_for": ["store"] * by_store}, Data(spelt_out)


def random_table(seed, rows):
    """The same for a table with nulls, which are likelier at one site."""
    rng = random.Random(seed)
    by_site, cells = rng.random() < 0.5, []
    for _ in range(rows):
        site, a, b = rng.choice("NS"), rng.choice("xy"), rng.choice("xyz")
        c = rng.choice("xy") if rng.random() < 0.3 else "xy"[(a == "x") == (b == "x")]
        d = a if rng.random() < 0.7 else rng.choice("xyz")
        c, d = (None if rng.random() < (0.4 if site == "N" else 0.1) else value for value in (c, d))
        cells.append({"site": site, "a": a, "b": b, "c": c, "d": d})
    spelt_out = [
        Row(
            frozenset(f"{name}={value}" for name, value in row.items() if value and not (by_site and name == "site")),
            by_site and row["site"],
            None,
            frozenset(f"{name}={value}" for name in row for value in "xyz" if row[name] is None),
        )
        for row in cells
    ]
    return bk.Transactions.from_table(pl.DataFrame(cells)), {"adjust_for": ["site"] * by_site}, Data(spelt_out)
