"""The slow twin of `discover_rules`: every rule is tested, straight from the definition."""

import math
import random
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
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
    group: object = None
    customer: object = None
    unknown: frozenset = frozenset()
    """The items that a null in this row leaves open."""
    values: dict | None = None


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
    effect: float
    """The design effect with no strata."""
    value: float | None
    correction: int = 1

    @property
    def row(self):
        return list(self.antecedent), [self.consequent], self.negated, self.count, self.x, self.y


def size_class(size):
    return size if size <= 12 else 6 + math.isqrt(4 * size)


def _log_choose(n, k):
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


@cache
def _hypergeometric(n, x, y):
    k = np.arange(min(x, y) + 1)
    return np.exp(_log_choose(x, k) + _log_choose(n - x, y - k) - _log_choose(n, y))


def tail(margins, count, odds=1):
    """P(the sum of a hypergeometric count for each (n, x, y) is at least `count`), at this odds ratio."""
    chances = np.ones(1)
    for one in margins:
        chances = np.convolve(chances, _hypergeometric(*one))
    chances = chances * float(odds) ** np.arange(len(chances))
    return min(chances[count:].sum() / chances.sum(), 1.0)


def margins_of(strata, x, y):
    """(n, x, y) in each stratum that has a row."""
    sums = (np.bincount(strata, weights).astype(int) for weights in (None, x, y))
    return [tuple(map(int, one)) for one in zip(*sums, strict=True) if one[0]]


def residuals(strata, x, y):
    n = np.bincount(strata).clip(1)
    return (x - (np.bincount(strata, x) / n)[strata]) * (y - (np.bincount(strata, y) / n)[strata])


def design_effect(r, customers):
    return max(1, (np.bincount(customers, r) ** 2).sum() / (r**2).sum()) if r.any() else 1


class Data:
    """Rows, with each repeat spelt out. `members` has the items of each item that is a group.

    No rule is to name one of the `fillers`, so they are not among the `items`.
    """

    def __init__(self, rows, *, by_size, members=None, fillers=()):
        self.rows, self.labels = rows, sorted({item for row in rows for item in row.items})
        self.items = [item for item in self.labels if item not in fillers]
        self.by_size, self.members = by_size, members or {}
        self.has = {item: np.array([item in row.items for row in rows]) for item in self.labels}
        self.known = {item: np.array([item not in row.unknown for row in rows]) for item in self.labels}
        own = ((None, place) if row.customer is None else row.customer for place, row in enumerate(rows))
        self.customer = self._numbered(own)
        self.strata = cache(self._strata)

    @staticmethod
    def _numbered(values):
        numbers = {}
        return np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=int)

    def _strata(self, *uncounted):
        """The stratum of each row, by its size without these items."""
        left_out = set(self.members).union(*(self.members.get(item, [item]) for item in uncounted))
        return self._numbered((row.group, self.by_size and size_class(len(row.items - left_out))) for row in self.rows)

    def _with(self, items, consequent):
        return np.logical_and.reduce([self.known[consequent], *(self.has[item] for item in items)])

    def p_within(self, rows, x, y, uncounted, most=1.0):
        """The larger of Fisher's p and the stratified test's, among `rows`."""
        strata, x, y = self.strata(uncounted)[rows], x[rows], y[rows]
        count = int((x & y).sum())
        p = tail([(len(strata), int(x.sum()), int(y.sum()))], count)
        if p > most:
            return p
        q = tail(margins_of(strata, x, y), count, 1.15 if self.by_size else 1)
        return max(p, q ** (1 / design_effect(residuals(strata, x, y), self.customer[rows])))

    def test(self, antecedent, consequent, negated, most=1.0):
        """The rule's counts and p-value; None if that is over `most`."""
        x, y, p = self._with(antecedent, consequent), self.has[consequent] != negated, 0.0
        generals = [self._with(items, consequent) for items in subsets(antecedent, range(len(antecedent)))]
        is_known = np.logical_and.reduce([self.known[item] for item in antecedent])
        complete = [] if is_known.all() else [rows & is_known for rows in generals]
        own_strata = [(self._with(set(antecedent) - {item}, consequent), item) for item in antecedent]
        for rows, uncounted in [(rows, consequent) for rows in [*complete, *reversed(generals)]] + own_strata:
            if (p := max(p, self.p_within(rows, x, y, uncounted, most))) > most:
                return None
        rows = self.known[consequent]
        expected = sum(
            Fraction(x_s * y_s, n) for n, x_s, y_s in margins_of(self.strata(consequent)[rows], x[rows], y[rows])
        )
        counts = int((x & y).sum()), int(x.sum()), int(y[rows].sum()), int(rows.sum())
        effect = design_effect(residuals(np.zeros(rows.sum(), int), x[rows], y[rows]), self.customer[rows])
        customers, value = len(set(self.customer[x & y])), self._value(x, consequent)
        return Tested(antecedent, consequent, negated, *counts, expected, p, customers, effect, value)

    def _value(self, x, item):
        if self.rows[0].values is None:
            return None
        overall = [row.values[item] for row in self.rows if item in row.items]
        beside = [row.values[item] for row, has_x in zip(self.rows, x, strict=True) if has_x and item in row.items]
        return min(Fraction(sum(values), len(values)) for values in (overall, beside) if values)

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
    fillers = [100 + place if seed % 2 else f"~{place:02}" for place in range(14)]
    shares = {store: [rng.uniform(0.15, 0.75) for _ in labels] for store in ("north", "south", None)}
    has_customers, by_store, by_size = rng.random() < 0.5, rng.random() < 0.4, rng.random() < 0.8
    heaviest, adjust_time = rng.choice([1, 1, 3]), rng.choice([None, None, False])
    # Items that no rule may name still count in the size, and take some baskets past the classes of one size.
    padding = rng.choice([0, 0, 14])
    lines, last = [], {}
    for number in range(rows):
        store, customer = rng.choice(list(shares)), rng.choice([None, *range(rows // 3)])
        basket = _basket(rng, labels, shares[store], rng.choice([0.4, 1, 1.3]))
        basket = last[customer] = last.get(customer, basket) if rng.random() < 0.3 else basket
        basket = sorted(basket) + fillers[: rng.choice([0, padding - 4, padding]) if padding else 0]
        values = [rng.choice([1, 2, 3, 40]) for _ in basket]
        day = date(2024, rng.choice([3, 4]), rng.randint(1, 30))
        lines.append((number, basket, values, store, customer, day, rng.randint(1, heaviest)))
    schema = ["id", "items", "price", "store", "who", "day", "times"]
    frame = pl.DataFrame(lines, schema=schema, orient="row", infer_schema_length=None)
    tx = bk.Transactions.from_long(
        frame.explode("items", "price", empty_as_null=True),
        transaction="id",
        item="items",
        value="price",
        attributes="store",
        frequency="times",
        customer="who" if has_customers else None,
        time="day",
    )
    by_month = adjust_time is None and tx.total >= 2 * 500
    spelt_out = [
        Row(
            frozenset(basket),
            (by_store and store, by_month and day.month),
            who if has_customers else None,
            values=dict(zip(basket, values, strict=True)),
        )
        for _, basket, values, store, who, day, times in lines
        for _ in range(times)
    ]
    data = Data(spelt_out, by_size=by_size, fillers=fillers)
    return tx, {"adjust_size": by_size, "adjust_for": ["store"] * by_store, "adjust_time": adjust_time}, data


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
    return (
        bk.Transactions.from_table(pl.DataFrame(cells)),
        {"adjust_for": ["site"] * by_site},
        Data(spelt_out, by_size=False),
    )
