"""Synthetic baskets in the style of IBM's Quest generator (Agrawal and Srikant 1994), from a seed."""

import numpy as np
import polars as pl


def quest_lines(baskets, *, items=10_000, patterns=2_000, basket_size=10, pattern_size=4, seed=0):
    """A row per line item. A basket is a few weighted patterns, each with some items left out."""
    rng = np.random.default_rng(seed)
    pool = []
    for size in rng.poisson(pattern_size - 1, patterns) + 1:
        shared = rng.permutation(pool[-1])[: round(size * min(rng.exponential(0.5), 1))] if pool else []
        pool.append(np.union1d(shared, rng.integers(items, size=size - len(shared))).astype(np.uint32))
    sizes, flat = np.array([len(pattern) for pattern in pool]), np.concatenate(pool)
    starts = np.cumsum(sizes) - sizes
    weights = rng.exponential(size=patterns)
    weights /= weights.sum()
    kept = np.clip(1 - rng.normal(0.5, 0.1**0.5, patterns) / 2, 0.3, 1)
    per_basket = basket_size / (weights * sizes * kept).sum()

    def chunk(first, count):
        basket = np.repeat(np.arange(first, first + count, dtype=np.uint32), rng.poisson(per_basket - 1, count) + 1)
        chosen = rng.choice(patterns, len(basket), p=weights)
        lengths = sizes[chosen]
        position = np.arange(lengths.sum()) + np.repeat(starts[chosen] - (np.cumsum(lengths) - lengths), lengths)
        stays = rng.random(len(position)) < np.repeat(kept[chosen], lengths)
        return pl.DataFrame({"basket": np.repeat(basket, lengths)[stays], "item": flat[position[stays]]})

    step = 250_000
    return pl.concat([chunk(first, min(step, baskets - first)) for first in range(0, baskets, step)]).rechunk()
