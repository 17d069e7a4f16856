"""Synthetic baskets in the shape of real ones, in which no item has anything to do with another.

Each null model takes `Lines` and a random generator, and returns `Lines`. In all but the first, big baskets
make everything go together; in the last three, so do stores, customers or seasons.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

TRADES = 30
STORES = 5
VISITS = 10
DAYS = 364


@dataclass(frozen=True)
class Lines:
    """The basket and the item of each line, both numbered from 0, and perhaps the group of each basket."""

    basket: np.ndarray
    item: np.ndarray
    baskets: int
    group: np.ndarray | None = None

    @classmethod
    def from_series(cls, baskets):
        lines = baskets.list.unique(maintain_order=True).alias("item").to_frame().with_row_index("basket")
        lines = lines.explode("item", empty_as_null=False).with_columns(pl.col("item").rank("dense") - 1)
        return cls(*(column.cast(pl.Int64).to_numpy() for column in lines), len(baskets))

    @classmethod
    def from_matrix(cls, is_there, group=None):
        return cls(*np.nonzero(is_there), len(is_there), group)

    @property
    def sizes(self):
        return np.bincount(self.basket, minlength=self.baskets)

    @property
    def counts(self):
        return np.bincount(self.item)

    def matrix(self):
        is_there = np.zeros((self.baskets, len(self.counts)), bool)
        is_there[self.basket, self.item] = True
        return is_there

    def series(self):
        """A list of items for each basket, the empty ones too."""
        lists = (
            pl.DataFrame({"basket": self.basket, "item": self.item.astype(np.uint32)}).group_by("basket").agg("item")
        )
        every = pl.DataFrame({"basket": np.arange(self.baskets)})
        return every.join(lists, on="basket", how="left", maintain_order="left")["item"].fill_null([])


def dealt(real, rng):
    """Each item goes to as many baskets as before, chosen at random. The sizes of the baskets are not kept."""
    baskets = [rng.choice(real.baskets, count, replace=False) for count in real.counts]
    return Lines(np.concatenate(baskets), np.repeat(np.arange(len(baskets)), real.counts), real.baskets)


def curveball(real, rng, *, within_sizes=False):
    """Baskets pair off, and deal out again the items that they do not share. Sizes and item counts are both kept.

    If only baskets of one size pair off, an item that is mostly bought alone still is.
    """
    basket, item, items = real.basket.copy(), real.item.copy(), len(real.counts)
    for _ in range(TRADES):
        pair = (_places_by_size(real.sizes, rng) if within_sizes else rng.permutation(real.baskets))[basket] // 2
        order = np.argsort(pair * items + item)
        basket, item, pair = basket[order], item[order], pair[order]
        is_repeat = (pair[1:] == pair[:-1]) & (item[1:] == item[:-1])
        free = np.flatnonzero(~np.append(is_repeat, False) & ~np.insert(is_repeat, 0, False))
        basket[free] = basket[free[np.argsort(pair[free] + rng.random(len(free)))]]
    return replace(real, basket=basket, item=item)


def _places_by_size(sizes, rng):
    """A random place for each basket. The places 2k and 2k + 1 never go to baskets of two sizes."""
    places = np.argsort(np.argsort(sizes + rng.random(len(sizes))))
    return places - np.searchsorted(np.sort(sizes), sizes) + 2 * len(sizes) * sizes


def _fitted(chance, counts):
    """The chances of each basket and item, from `chance(a number for each item)`, with the items' counts expected."""
    low, high = np.full(len(counts), -20.0), np.full(len(counts), 10.0)
    for _ in range(16):
        middle = (low + high) / 2
        is_high = chance(middle.astype(np.float32)).sum(axis=0) > counts
        low, high = np.where(is_high, low, middle), np.where(is_high, middle, high)
    return chance((low + high) / 2)


def rasch(real, rng):
    """The log-odds of an item are its own number plus the basket's, which is standard normal."""
    appetite = rng.standard_normal((real.baskets, 1), np.float32)
    chances = _fitted(lambda ease: 1 / (1 + np.exp(-appetite - ease)), real.counts)
    return Lines.from_matrix(rng.random(chances.shape) < chances)


def exposure(real, rng):
    """The chance of an item is 1 − exp(−s·w), with a weight w for the item and a lognormal s for the basket."""
    log_exposure = rng.standard_normal((real.baskets, 1), np.float32)
    chances = _fitted(lambda log_weight: -np.expm1(-np.exp(log_exposure + log_weight)), real.counts)
    return Lines.from_matrix(rng.random(chances.shape) < chances)


def _drawn(sizes, weights, rng, group=None):
    """Baskets of these sizes, filled without replacement in proportion to `weights`."""
    arrivals = rng.exponential(size=(len(sizes), weights.shape[-1])) / weights
    return Lines.from_matrix(arrivals.argsort(axis=1).argsort(axis=1) < sizes[:, None], group)


def by_popularity(real, rng):
    """Each basket has its size first, and then draws its items by their popularity."""
    return _drawn(real.sizes, real.counts, rng)


def _with_tastes(real, groups, rng):
    group = rng.integers(groups, size=real.baskets)
    tastes = real.counts * rng.lognormal(size=(groups, len(real.counts)))
    return _drawn(real.sizes, tastes[group], rng, group)


def stores(real, rng):
    """The same, in five stores. Each multiplies the popularity of each item by its own lognormal number."""
    return _with_tastes(real, STORES, rng)


def customers(real, rng):
    """The same, with such numbers for each customer, who comes about ten times."""
    return _with_tastes(real, real.baskets // VISITS, rng)


def seasons(real, rng):
    """The same, on the days of a year. Each item has a peak of its own, seven times as high as its trough."""
    day = rng.integers(DAYS, size=real.baskets)
    swing = np.cos(2 * np.pi * (day[:, None] / DAYS - rng.random(len(real.counts))))
    return _drawn(real.sizes, real.counts * np.exp(swing), rng, day)
