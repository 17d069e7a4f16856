"""The count that a rule would have if its sides were independent among similar transactions."""

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter, in_memory, require_in_memory
from basketry.data.adjustment import Adjustment
from basketry.plugin import engine
from basketry.plugin.measures import Expectation
from basketry.results.counting import Matched
from basketry.results.stratified import design_of
from basketry.results.stratified_parts import expectations_in_parts

ADJUSTED_MEASURES = ("expected_count", "adjusted_lift", "adjusted_leverage")


def expectation_of(
    rules: Matched, counts: pl.DataFrame, adjustment: Adjustment, control: Control, *, with_value: bool = False
) -> Expectation:
    """What the adjusted measures are made from, for `rules` that have these standard `counts`."""
    ids = rules.ids
    if (tx := in_memory(rules.source)) is not None:
        design = design_of(tx, adjustment, control)
        expected, excess = _core.expectations((tx.native, design, ids["antecedent"], ids["consequent"]), control)
    else:
        expected, excess = expectations_in_parts(rules.source, ids, adjustment, control)
    expected, excess = expected * rules.is_known, excess * rules.is_known
    if (negated := ids.get_column("negated", default=None)) is not None:
        expected = (counts["antecedent_count"] - expected).zip_with(negated, expected)
        excess = (-excess).zip_with(negated, excess)
    value = rule_values(rules.source, ids, control) if with_value else None
    return Expectation.from_columns(counts["count"], expected, excess, counts["total"], value)


def mean_values(source: Counter, itemsets: pl.Series, control: Control) -> pl.Series:
    """What each list of ids is worth on average in a transaction that has it; 0 if none does."""
    return _mean_values(source, itemsets, itemsets, control).fill_nan(0.0)


def rule_values(source: Counter, ids: pl.DataFrame, control: Control) -> pl.Series:
    """The mean value of each rule's consequent, overall or beside the antecedent, whichever is smaller.

    One large order inflates the first if it lacks the antecedent, and the second much more if it has it.
    """
    return smaller_mean(*consequent_means(source, ids, control))


def consequent_means(source: Counter, ids: pl.DataFrame, control: Control) -> tuple[pl.Series, pl.Series]:
    """The mean value of each rule's consequent overall, or 0; and beside the antecedent, or NaN."""
    consequents = ids["consequent"]
    distinct, both = consequents.unique(), engine.unite([ids["antecedent"], consequents], control)
    means = _mean_values(source, pl.concat([distinct, consequents]), pl.concat([distinct, both]), control)
    by_consequent = pl.DataFrame({"consequent": distinct, "mean": means.head(len(distinct)).fill_nan(0.0)})
    overall = consequents.to_frame().join(by_consequent, on="consequent", maintain_order="left")["mean"]
    return overall, means.slice(len(distinct))


def smaller_mean(overall: pl.Series, together: pl.Series) -> pl.Series:
    """The smaller of the `consequent_means`."""
    # Where the sides never meet it is NaN, which Polars takes to be above every number.
    return together.zip_with(together < overall, overall)


def _mean_values(source: Counter, parts: pl.Series, wholes: pl.Series, control: Control) -> pl.Series:
    tx = require_in_memory(source, "A value")
    return _core.mean_values(tx.native, tx.flat_values("A value").cast(pl.Float64), parts, wholes, control)
