"""Measures in money, or in whatever else the data's `value` is."""

import polars as pl

from basketry import Expectation, Patterns, engine, measure


@measure(
    of="itemsets",
    needs_data=True,
    needs_value=True,
    formula="Σ of its lines' values",
    range="(−∞, ∞)",
    source="Yao, Hamilton and Butz 2004",
)
def value(itemsets: Patterns) -> pl.Series:
    """What the items are worth, summed over the transactions that have all of them; also called utility."""
    return engine.values(itemsets.source, itemsets.frame["itemset"], itemsets.control)


@measure(
    adjusted=True,
    needs_value=True,
    formula="(f11 − e)·v",
    range="(−∞, ∞)",
    independence=0,
    source="Mantel and Haenszel 1959, for e",
)
def excess_value(t: Expectation) -> pl.Expr:
    """What Y sells with X beyond chance; v is the smaller of Y's mean value overall and its mean value beside X."""
    return t.excess * t.value
