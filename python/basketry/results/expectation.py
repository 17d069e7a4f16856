"""The count that a rule would have if its sides were independent among similar transactions."""

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import in_memory
from basketry.data.adjustment import Adjustment
from basketry.plugin.measures import Expectation
from basketry.results.counting import Matched
from basketry.results.sales import RuleSales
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
    value = RuleSales.of(rules.source, ids, control).value() if with_value else None
    return Expectation.from_columns(counts["count"], expected, excess, counts["total"], value)
