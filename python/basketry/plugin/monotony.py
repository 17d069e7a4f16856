"""Test whether a measure can guide discovery, by looking for counterexamples among random tables.

A measure is *monotone* if a positively associated rule never gets worse by gaining hits or losing misses (for an
adjusted measure, by gaining hits or having a lower expected count). It is *pointwise* if a rule's value does not depend
on the other rules, unlike a rank.
"""

import random
from dataclasses import replace
from functools import lru_cache

import polars as pl

from basketry.control import Control
from basketry.plugin.measures import Contingency, Expectation, Measure
from basketry.plugin.schema import DESIGN_EFFECTS

_TOTALS = (8, 40, 1000, 100_000)
_DRAWS = 120
_TOLERANCE = 1e-9


def is_pointwise(measure: Measure, total: int = 0) -> bool:
    """Whether some rules got the same values alone as among others. The measure must be `of_counts`."""
    worse, _ = _pairs(total)
    among_all = _merits(measure, worse)
    # Use a few rules of the smallest total, then a single rule, so that their range differs from the full set's.
    for rows in (slice(0, 100, 2 * len(_TOTALS) + 2), slice(-1, None)):
        pairs = zip(among_all, _merits(measure, worse[rows]), strict=True)
        if not all(whole[rows].is_close(part, nans_equal=True).all() for whole, part in pairs):
            return False
    return True


def is_monotone(measure: Measure, total: int = 0) -> bool:
    """What the measure declares, or else whether it was monotone on every table, some of them of size `total`."""
    if measure.monotone is not None:
        return measure.monotone
    worse, better = (_merits(measure, rules) for rules in _pairs(total))
    if len(worse) != 1 or not is_pointwise(measure, total):
        return False
    # An undefined value ranks last, and bounds nothing.
    before, after = worse[0].fill_nan(None), better[0].fill_nan(None)
    has_fallen = (after < before) & ~after.is_close(before, rel_tol=_TOLERANCE)
    return not has_fallen.any() and before.count() > 0


def has_best_case(measure: Measure, total: int = 0) -> bool:
    """Whether no rule got better when its value was lowered and its design effects raised."""
    rules, _ = _pairs(total)
    rules = rules.filter(pl.col("hits") > (pl.col("misses") + 1) * pl.col("y") / pl.col("n"))
    pairs = zip(_merits(measure, rules), _merits(measure, rules, discount=2), strict=True)
    return not any((discounted.fill_nan(None) > best.fill_nan(None)).any() for best, discounted in pairs)


def _merits(measure: Measure, rules: pl.DataFrame, discount: float = 1) -> list[pl.Series]:
    """The measure's columns as numbers, of which higher ones are better."""
    hits, misses, y, n = rules
    ones = pl.ones(len(n), eager=True)
    effects = [(ones * discount).alias(name) for name in DESIGN_EFFECTS]
    tables = Contingency.from_counts(hits, hits + misses, y, n, Control(threads=1))
    batch: Contingency | Expectation = replace(tables, effects=effects)
    if measure.adjusted:
        # Any cost works, as long as it rises with the misses and not with the hits.
        expected = (misses + 1) * (y / n)
        batch = Expectation.from_columns(hits, expected, hits - expected, n, ones / discount)
    sign = 1 if measure.direction == "higher" else -1
    return [column.cast(pl.Float64, strict=False) * sign for column in measure.columns(batch)]


@lru_cache(maxsize=16)
def _pairs(total: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Positively associated rules, and a copy of each with more hits or fewer misses."""
    chance = random.Random(0)

    def between(low: int, high: int) -> int:
        """A random integer that is often near a bound, and spread evenly over orders of magnitude."""
        offset = min(int((high - low + 1) ** chance.random()) - 1, high - low)
        return chance.choice([low + offset, high - offset, chance.randint(low, high)])

    worse, better = [], []
    for n in (*_TOTALS, max(total, 2)) * _DRAWS:
        y = between(1, n - 1)
        hits = between(1, y)
        misses = between(0, (hits * (n - y) - 1) // y)
        worse += [(hits, misses, y, n)] * 2
        better += [(between(hits, y), misses, y, n), (hits, between(0, misses), y, n)]
    schema = dict.fromkeys(["hits", "misses", "y", "n"], pl.Int64)
    return pl.DataFrame(worse, schema, orient="row"), pl.DataFrame(better, schema, orient="row")
