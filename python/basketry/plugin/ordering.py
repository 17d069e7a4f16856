"""Sorting patterns. NaN and null rank last, and every tie is broken, so the order is deterministic."""

import polars as pl

from basketry import _core
from basketry.control import Control


def comparable(values: pl.Series) -> pl.Series:
    """`values` with a null for each NaN, which Polars takes to be above every number."""
    return values.fill_nan(None) if values.dtype.is_float() else values


def best_first(patterns: pl.DataFrame, values: pl.Series, *ties: pl.Expr, higher: bool = True) -> pl.DataFrame:
    """The patterns by their `values`, then by ascending `ties`, and then in their original order."""
    descending = [higher, *[False] * len(ties)]
    return patterns.sort(pl.lit(comparable(values)), *ties, descending=descending, nulls_last=True, maintain_order=True)


def by_evidence() -> list[pl.Expr]:
    """Of equally good rules, the one with the larger count comes first, and then the shorter."""
    return [-pl.col("count"), pl.col("antecedent").list.len()]


def confidences(rules: pl.DataFrame, control: Control) -> pl.Series:
    """`count / antecedent_count`, correctly rounded, which Polars' division does not guarantee."""
    return _core.quotients(rules["count"], rules["antecedent_count"], control)


def sort_rules(rules: pl.DataFrame, control: Control) -> pl.DataFrame:
    """Rules, as ids, in canonical order: by confidence, then as their itemsets, then by the consequent."""
    whole, consequent = pl.lit(_core.unite([rules["antecedent"], rules["consequent"]], control)), pl.col("consequent")
    sign = [pl.col("negated")] if "negated" in rules.columns else []
    ties = [-pl.col("count"), whole.list.len(), whole, consequent.list.len(), consequent, *sign]
    return best_first(rules, confidences(rules, control), *ties)
